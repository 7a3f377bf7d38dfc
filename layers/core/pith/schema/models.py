"""Which models bind their history, as one table.

A model that binds its history checks its earlier reasoning against all that came before it. If any of that has changed,
the provider refuses the request or drops the reasoning. This is a fact about the model, behind any host or wire format.
"""

import re

Version = tuple[int, int]

# The first version of each family that binds. Every later one counts as bound, and so does an unknown Claude family.
# https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks
# https://developers.openai.com/api/docs/guides/preserved-reasoning
BOUND_FROM: dict[str, Version] = {
    "opus": (5, 5),
    "sonnet": (5, 5),
    "haiku": (5, 5),
    "fable": (5, 1),
    "mythos": (5, 1),
    "gpt": (6, 2),
}
# From this version on, GPT's cache has breakpoints and a shorter life.
GPT_BREAKPOINTS_FROM: Version = (5, 6)

BOUND_NOTICE = (
    "The model binds its history, and this agent has no extension, so pith wrap changes nothing by default. To tidy "
    "new tool results all the same, add --results tidy."
)

_FAMILY = re.compile(rf"(?<![a-z])(?:chat)?({'|'.join(BOUND_FROM)})(?![a-z]|-oss|-j|-neo)")
_VERSION = re.compile(r"(?<![\d.])(\d\d?)(?:[.-](\d\d?))?(?![\dbm])")
# Open models that are named after the model that they learnt from.
_OTHER_MAKERS = re.compile("qwen|llama|gemma|mistral|deepseek|glm|kimi|distill")
_NEWEST: Version = (99, 0)


def model_version(model: str) -> tuple[str, Version] | None:
    """Give the family and version of a Claude or GPT model. A name with no version stands for the newest."""
    name = model.lower().rpartition("/")[2].replace("gpt-35", "gpt-3.5")
    family, claude = _FAMILY.search(name), name.find("claude")
    if not (family or claude >= 0) or _OTHER_MAKERS.search(name):
        return None
    version = _VERSION.search(name, claude if claude >= 0 or not family else family.end())
    return family[1] if family else "claude", (int(version[1]), int(version[2] or 0)) if version else _NEWEST


def binds_history(model: str) -> bool | None:
    """Say whether a model binds its history. None means that it is no Claude or GPT model by its name."""
    found = model_version(model)
    return found[1] >= BOUND_FROM.get(found[0], (0, 0)) if found else None
