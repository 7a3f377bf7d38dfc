"""An audit as one page with charts. It needs no server, runs no script, and holds no text of any conversation."""

from collections.abc import Mapping
from html import escape

from pith.audit.report import ESTIMATES, LIST_PRICES, PARTS, Audit, Group
from pith.billing.prices import dollars

_ROWS = 12
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
main { display: grid; gap: 0 3rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
table { width: 100%; border-collapse: collapse; table-layout: fixed }
th { width: 45%; text-align: left; font-weight: normal; overflow-wrap: anywhere }
td:last-child { text-align: right; font-variant-numeric: tabular-nums }
svg { display: block; width: 100%; fill: #3b82c4 }
li { margin-bottom: .8rem }
"""


def page(audit: Audit, *, has_advice: bool) -> str:
    charts = {
        "The parts of the bill": {PARTS[name]: cost for name, cost in audit.parts.items()},
        "Reading history, by kind (estimate)": audit.history,
        "Reading tool results, by tool (estimate)": audit.tools,
        "Other misses, by cause": audit.misses,
        "By agent": _costs(audit.agents),
        "By model": _costs(audit.models),
        "By project": _costs(audit.projects),
    }
    items = (
        f"<li><b>{dollars(one.saves) if one.saves else ''}</b> {escape(one.what)}<br><code>{escape(one.how)}</code>"
        for one in audit.advice
    )
    advice = f"<ol>{''.join(items)}</ol>" if audit.advice else "<p>Nothing is worth changing.</p>"
    together = f"<p>Together, about {dollars(audit.saves_together)}.</p>" * bool(audit.saves_together)
    remedies = f"<h2>What would save money (estimates)</h2>{advice}{together}" * has_advice
    unpriced = "".join(
        f"<p>{escape(one.name)} has no known price: {one.input:,} tokens in, and {one.output:,} out.</p>"
        for one in audit.models
        if one.cost is None
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Pith audit</title><style>{_STYLE}</style>
<h1>{dollars(audit.cost)} for {audit.requests:,} requests since {audit.since[:10]}</h1>
<p>{LIST_PRICES}</p>{unpriced}
{remedies}
<h2>By day</h2>{_columns(audit.days)}
<main>{"".join(_bars(title, costs) for title, costs in charts.items() if costs)}</main>
<p>{ESTIMATES}</p></html>
"""


def _costs(groups: list[Group]) -> dict[str, float]:
    return {one.name: one.cost for one in groups if one.cost is not None}


def _bars(title: str, costs: Mapping[str, float]) -> str:
    most = max(costs.values()) or 1
    rows = (
        f'<tr><th scope="row">{escape(name)}</th><td><svg height="14" aria-hidden="true">'
        f'<rect height="14" width="{100 * cost / most:.1f}%"/></svg></td><td>{dollars(cost)}</td></tr>'
        for name, cost in list(costs.items())[:_ROWS]
    )
    return f"<section><h2>{title}</h2><table>{''.join(rows)}</table></section>"


def _columns(days: Mapping[str, float]) -> str:
    if not days:
        return ""
    most, width = max(days.values()), 100 / max(len(days), 14)
    bars = (
        f'<rect x="{at * width:.2f}%" width="{0.8 * width:.2f}%" y="{100 - 100 * cost / most:.1f}%" '
        f'height="{100 * cost / most:.1f}%"><title>{day}: {dollars(cost)}</title></rect>'
        for at, (day, cost) in enumerate(days.items())
    )
    about = f"The days with requests, from {min(days)} to {max(days)}. The highest cost {dollars(most)}."
    return f'<svg height="120" role="img" aria-label="{about}">{"".join(bars)}</svg><p>{about}</p>'
