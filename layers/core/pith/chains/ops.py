"""The ops that are plain functions of the text."""

from typing import Annotated

from pydantic import Field, StrictBool

from pith.base.deadline import Deadline
from pith.chains import utf16
from pith.chains.extract import extract
from pith.chains.leads import VARIANTS, diversify, strip_leads
from pith.chains.op import Op, Size
from pith.thinking.distill.distill import distill
from pith.thinking.strategies import DEFAULT_KEEP


class Keep(Op):
    def apply(self, text: str, seconds: float) -> str:
        return text


class Drop(Op):
    def apply(self, text: str, seconds: float) -> None:
        return None


class Stub(Op):
    cuts = True
    template: str = Field(default="[reasoning omitted: {chars} chars]", pattern=r"\S")

    def apply(self, text: str, seconds: float) -> str:
        return self.template.replace("{chars}", str(utf16.length(text)))


class HeadOp(Op):
    cuts = True
    chars: Size = 512

    def apply(self, text: str, seconds: float) -> str:
        return utf16.head(text, self.chars)


class Tail(Op):
    cuts = True
    chars: Size = 512

    def apply(self, text: str, seconds: float) -> str:
        return utf16.tail(text, self.chars)


class Truncate(Op):
    cuts = True
    max_chars: Size = 512

    def apply(self, text: str, seconds: float) -> str:
        omitted = utf16.length(text) - self.max_chars
        if omitted <= 0:
            return text
        half = self.max_chars // 2
        return f"{utf16.head(text, self.max_chars - half)}\n…（省略 {omitted} 字符）…\n{utf16.tail(text, half)}"


class Extract(Op):
    cuts = True
    max_chars: Size = 240
    marker: StrictBool = False

    def apply(self, text: str, seconds: float) -> str:
        return extract(text, self.max_chars, self.marker)


class Distill(Op):
    cuts = True
    keep: float = Field(default=DEFAULT_KEEP, strict=True, ge=0.05, le=0.9)

    def apply(self, text: str, seconds: float) -> str:
        return distill(text, self.keep, deadline=Deadline(seconds))


class StripNarration(Op):
    cuts = True

    def apply(self, text: str, seconds: float) -> str:
        return strip_leads(text)


class Diversify(Op):
    variants: list[Annotated[str, Field(pattern=r"\S", max_length=64)]] = Field(default=[*VARIANTS], min_length=1)

    def apply(self, text: str, seconds: float) -> str:
        return diversify(text, self.variants)
