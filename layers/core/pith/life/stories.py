"""Chooses what the deck tells next of a thread, from the thread's events so far and what the agent decided."""

from dataclasses import dataclass, field
from typing import Any

from pith.life.dice import SWING
from pith.life.planning import Scene
from pith.life.settling import Past


@dataclass(frozen=True)
class Beat:
    """An event's words, with their slots unfilled. `decided` is the agent's decision that they answer."""

    title: str
    text: list[str]
    impact: str
    choices: list[str] = field(default_factory=list)
    decided: str = ""
    lucky: bool = True


def next_beat(deck: dict[str, Any], thread: str, scene: Scene, so_far: list[Past]) -> Beat:
    """Open, develop or close a thread. Only the end of a choice depends on luck."""
    story = _story(deck, thread, scene, so_far)
    choices = {choice["label"]: choice for choice in story["choices"]}
    if scene.step == "opens":
        return Beat(story["title"], [story["text"]], deck["to_decide"], list(choices), lucky=False)

    closes, titles = scene.step == "closes", [one.event.title for one in so_far]
    if not (last := next((one for one in reversed(so_far) if one.action), None)):
        if closes:
            return Beat(thread, story["lapses"][:1], story["lapses"][1], lucky=False)
        reminder = deck["last_call"] if thread in titles else story["waits"]
        return Beat(thread, [reminder], deck["to_decide"], list(choices), lucky=False)

    label, followed = last.event.choice, choices.keys() & titles
    if label not in choices or followed - {label}:
        # The agent went its own way, or changed its mind, and the story's cards may no longer be true.
        text, impact = deck["own_end" if closes else "own_way"]
        if not closes and last in scene.actions:
            return Beat(thread, [], deck["knows"], lucky=False)
        return Beat(thread, [text], impact, decided=last.action, lucky=False)

    choice = choices[label]
    then = [] if followed else [choice["then"]]
    if not closes:
        return Beat(label, then or deck["own_way"][:1], deck["chosen"], decided=label, lucky=False)
    text, impact = choice.get("ends_badly", choice["ends"]) if SWING[scene.luck] < 0 else choice["ends"]
    return Beat(thread, [*then, text], impact, decided=label, lucky="ends_badly" in choice)


def _story(deck: dict[str, Any], thread: str, scene: Scene, so_far: list[Past]) -> dict[str, Any]:
    """Find the thread's own cards. They hold only while the deck has told all of it, from its start."""
    for story in deck["stories"]:
        own_titles = {thread, story["title"], *(choice["label"] for choice in story["choices"])}
        told = {one.event.title for one in so_far}
        if story["thread"] == thread and (scene.step == "opens" or (story["title"] in told and told <= own_titles)):
            return dict(story)
    return dict(deck["any_story"])
