// The overview's chart of savings per day. Its bars are plain boxes, so that it fits any width.

import { asTable, plot, scaleFor } from "./chart.js";
import { fill, h } from "./dom.js";
import { compact, dollars, number, shortDollars } from "./format.js";
import { language, t } from "./language.js";
import { card, select } from "./widgets.js";

const DATE_LABELS = 3;
// `whole` and `saved` name a day's fields. A day has no figure for all its tokens.
const UNITS = {
  money: { whole: "cost", saved: "saved", text: dollars, tickText: shortDollars, smallest: 0.0001 },
  tokens: { saved: "tokensSaved", text: number, tickText: compact, smallest: 5 },
  chars: { whole: "charsIn", saved: "charsSaved", text: number, tickText: compact, smallest: 5 },
};

// The user's choice outlasts a refresh and a change of period.
let chosen;

/** `days` has no gaps. `money` is the period's, and decides which units are offered. */
export function dayChartCard(days, money) {
  const units = [Number.isFinite(money?.cost) && "money", money && "tokens", "chars"].filter(Boolean);
  const body = h("div.stack");
  const hint = h("span");
  function draw(unit) {
    hint.textContent = t(`days.${unit}.hint`);
    fill(body, dayChart(days, unit));
  }
  const first = units.includes(chosen) ? chosen : units[0];
  draw(first);
  const section = card(t("days.title"), hint, body);
  const options = units.map((unit) => [unit, t(`days.${unit}`)]);
  function onchange(event) {
    chosen = event.target.value;
    draw(chosen);
  }
  if (units.length > 1) section.firstChild.append(select(options, first, { "aria-label": t("days.unit"), onchange }));
  return section;
}

function dayChart(days, unit) {
  const { text, tickText, smallest, ...fields } = UNITS[unit];
  const points = days.map((day) => ({ day: day.day, whole: day[fields.whole] ?? 0, saved: day[fields.saved] ?? 0 }));
  // Characters saved are part of those seen. Money saved comes on top of what was spent.
  const baseOf = (whole) => (unit === "money" ? whole : 0);
  const scale = scaleFor(
    points.flatMap(({ whole, saved }) => [whole, saved, baseOf(whole) + saved]),
    smallest,
  );
  function bar(kind, value, base = 0) {
    const style = {
      bottom: scale.share((value < 0 ? value : base) - scale.least),
      height: scale.share(Math.abs(value)),
    };
    return value !== 0 && h(`span.${kind}`, { style });
  }
  const every = Math.ceil(days.length / DATE_LABELS);
  const columns = points.map(({ day, whole, saved }, at) =>
    h(
      "div.day",
      null,
      bar("seen", whole),
      bar(saved < 0 ? "lost" : "saved", saved, baseOf(whole)),
      (days.length - 1 - at) % every === 0 && h("small", null, dayName(day)),
    ),
  );
  function describe(at) {
    const { day, whole, saved } = points[at];
    const values = { day: dayName(day), whole: text(whole), saved: text(Math.abs(saved)) };
    return t(`days.${unit}.${saved < 0 ? "loss" : "saving"}`, values);
  }
  const isActive = ({ whole, saved }) => whole || saved;
  const wholeName = fields.whole && t(`days.${unit}.whole`);
  const savedName = t(unit === "chars" ? "saved" : "saved.estimate");
  const keys = [
    wholeName && ["seen", wholeName],
    ["saved", savedName],
    points.some(({ saved }) => saved < 0) && ["lost", t(unit === "chars" ? "lost" : "lost.estimate")],
  ].filter(Boolean);
  const start = points.findLastIndex(isActive);
  const row = ({ day, whole, saved }) => [day, wholeName && text(whole), text(saved)].filter(Boolean);
  return [
    plot({ label: t("days.label"), scale, tickText, count: days.length, start, describe, keys }, columns),
    asTable(t("days.title"), [t("days.day"), wholeName, savedName].filter(Boolean), () =>
      points.filter(isActive).map(row).reverse(),
    ),
  ];
}

function dayName(day) {
  return new Date(day).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });
}
