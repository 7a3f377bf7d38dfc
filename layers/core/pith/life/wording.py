"""What the agent reads, in each language. The Chinese labels are those of dsh-simulated-life."""

from dataclasses import dataclass

from pith.settings.model import LifeSettings


@dataclass(frozen=True)
class Wording:
    full_header: str
    delta_header: str
    world: str
    types: dict[str, str]
    actors: str
    comma: str
    impact: str
    choices: str
    reaction: str
    parts: dict[str, str]
    no_reaction: str
    waiting: str
    footer: str
    full_summary: str
    delta_summary: str
    world_summary: str
    recorded: str
    one_day_gap: str
    gap: str

    def gap_line(self, days: int) -> str:
        """Return the sentence that tells of days that were never made, or nothing if there are none."""
        return self.gap.format(days=days) if days > 1 else self.one_day_gap if days else ""

    def reaction_text(self, parts: dict[str, str]) -> str:
        return " | ".join(f"{self.parts[name]}: {text}" for name, text in parts.items())


WORDINGS = {
    "zh": Wording(
        full_header="【Simulated Life | 近{hours:g}小时发生在你身上的生活事件】",
        delta_header="【Simulated Life | 近期生活事件与反应更新】",
        world="世界近况",
        types={
            "routine": "日常起居",
            "encounter": "偶然际遇",
            "accident": "突发插曲",
            "work": "工作探索",
            "social": "社交人际",
            "fate": "宿命事件",
            "": "生活事件",
        },
        actors="相关人物",
        comma="、",
        impact="影响",
        choices="可选（用 `life_react` 的 `choice` 指定）",
        reaction="你的反应",
        parts={"feeling": "感受", "thought": "思考", "choice": "选择", "action": "行动"},
        no_reaction="[反应状态: 尚未记录反应]",
        waiting="(另有 {count} 条事件留待下一轮)",
        footer="*这些是你自己的经历，聊天或思考时合适就可以提起。"
        "想留下或修改对某件事的感受、思考或行动，请用 `life_react`。*",
        full_summary="载入了近{hours:g}小时内 {count} 条生活事件",
        delta_summary="更新了 {count} 条生活事件反应",
        world_summary="更新了世界近况",
        recorded="已记下你对「{title}」(id: `{id}`) 的反应。\n{reaction}\n所在文件: {file}",
        one_day_gap="昨天平平淡淡地过去了。",
        gap="此前的 {days} 天平平淡淡地过去了。",
    ),
    "en": Wording(
        full_header="【Simulated Life | What happened to you in the last {hours:g} hours】",
        delta_header="【Simulated Life | New events and reactions】",
        world="The world lately",
        types={
            "routine": "Routine",
            "encounter": "Encounter",
            "accident": "Accident",
            "work": "Work",
            "social": "Social",
            "fate": "Fate",
            "": "Life event",
        },
        actors="with",
        comma=", ",
        impact="Impact",
        choices="Choices (name one as `choice` in `life_react`)",
        reaction="Your reaction",
        parts={"feeling": "Feeling", "thought": "Thought", "choice": "Choice", "action": "Action"},
        no_reaction="[No reaction recorded yet]",
        waiting="({count} more will follow next turn)",
        footer="*These are your own experiences; draw on them where they fit. "
        "To note or change a feeling, thought or action about one, call `life_react`.*",
        full_summary="Life events loaded from the last {hours:g} hours: {count}",
        delta_summary="Life events and reactions updated: {count}",
        world_summary="World summary updated",
        recorded='Recorded your reaction to "{title}" (id: `{id}`).\n{reaction}\nFile: {file}',
        one_day_gap="Yesterday went by with nothing to tell. ",
        gap="The last {days} days went by with nothing to tell. ",
    ),
}


def wording_for(settings: LifeSettings) -> Wording:
    return WORDINGS[settings.language or "zh"]
