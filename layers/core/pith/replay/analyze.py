"""Works out the figures of `pith analyze`, in the form of its JSON output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pith.text.filler import Tally, combine, tally
from pith.text.sentences import spans
from pith.transcripts import Session, Transcript, other_text

TOP_OPENERS = 10


@dataclass(frozen=True)
class _Measured:
    blocks: int
    other_chars: int
    whole: Tally
    halves: tuple[Tally, Tally]


def analyze(transcripts: Sequence[Transcript], rewrites: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Measure each session and the total. With `rewrites`, a map from each original, it also gives `after`."""
    arms: dict[str, Mapping[str, str]] = {"before": {}} if rewrites is None else {"before": {}, "after": rewrites}
    measured: dict[str, list[_Measured]] = {arm: [] for arm in arms}
    rows = []
    for transcript in transcripts:
        for session in transcript.sessions:
            row: dict[str, Any] = {"file": transcript.file, "format": transcript.format, "id": session.id}
            row["steps"] = len(session.steps)
            row["signedBlocks"] = len(session.signed)
            for arm, texts in arms.items():
                measured[arm].append(_measure(session, texts))
                row[arm] = _figures(measured[arm][-1:])
            rows.append(row)
    counts = {name: sum(row[name] for row in rows) for name in ("steps", "signedBlocks")}
    total = {"sessions": len(rows), **counts, **{arm: _figures(measured[arm]) for arm in arms}}
    return {"total": total, "sessions": rows}


def _measure(session: Session, rewrites: Mapping[str, str]) -> _Measured:
    shortenable = set(map(id, session.shortenable))
    texts = [rewrites.get(one.text, one.text) if id(one) in shortenable else one.text for one in session.thinking]
    tallies = [tally(text) for text in texts]
    if len(texts) == 1:
        starts = [start for start, _ in spans(texts[0])]
        middle = starts[len(starts) // 2] if starts else 0
        halves = tally(texts[0][:middle]), tally(texts[0][middle:])
    else:
        halves = combine(tallies[: len(texts) // 2]), combine(tallies[len(texts) // 2 :])
    other_chars = sum(len(other_text(message)) for message in session.messages)
    return _Measured(len(texts), other_chars, combine(tallies), halves)


def _figures(sessions: Sequence[_Measured]) -> dict[str, Any]:
    whole = combine(session.whole for session in sessions)
    context = whole.chars + sum(session.other_chars for session in sessions)
    return {
        "blocks": sum(session.blocks for session in sessions),
        "contextChars": context,
        "thinkingShare": _rounded(whole.chars / context if context else None),
        **_rates(whole),
        "sentences": whole.sentences,
        "fillers": dict(whole.fillers.most_common()),
        "openers": [
            {"opener": opener, "count": count, "share": _rounded(count / whole.sentences)}
            for opener, count in whole.openers.most_common(TOP_OPENERS)
        ],
        "firstHalf": _rates(combine(session.halves[0] for session in sessions)),
        "secondHalf": _rates(combine(session.halves[1] for session in sessions)),
    }


def _rates(counted: Tally) -> dict[str, float | None]:
    return {
        "thinkingChars": counted.chars,
        "fillerPer1000": _rounded(counted.filler_density),
        "narrationShare": _rounded(counted.narration_share),
        "openerEntropy": _rounded(counted.opener_entropy),
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
