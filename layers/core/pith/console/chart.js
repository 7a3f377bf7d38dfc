// What the charts share: the scale, the readout, and choosing a point with the pointer or the keyboard.

import { h } from "./dom.js";
import { t } from "./language.js";
import { disclosure, numberCell, numberHead, table } from "./widgets.js";

/** Returns round `ticks` that take in zero and every value, and `share`, which gives a distance as a CSS percentage. */
export function scaleFor(values, smallest) {
  const least = values.reduce((low, value) => Math.min(low, value), 0);
  const most = values.reduce((high, value) => Math.max(high, value), smallest);
  const rough = (most - least) / 6;
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const first = Math.floor(least / step);
  const ticks = Array.from({ length: Math.ceil(most / step) - first + 1 }, (_, at) => (first + at) * step);
  return { ticks, least: ticks[0], share: (distance) => `${(distance / (ticks.at(-1) - ticks[0])) * 100}%` };
}

/**
 * Returns a chart of `count` points, each in a column of equal width. `describe` words the point that is chosen,
 * which at first is `start`. `keys` are the legend's class names.
 */
export function plot({ label, scale, tickText, count, start, describe, keys }, ...content) {
  const lines = scale.ticks.map((tick) =>
    h("div.tick", { style: { bottom: scale.share(tick - scale.least) } }, h("small", null, tickText(tick))),
  );
  const readout = h("span.readout", { "aria-hidden": "true" });
  const cursor = h("div.cursor", { style: { width: `${100 / count}%` } });
  const slider = { role: "slider", tabindex: 0, "aria-label": label, "aria-valuemin": 0, "aria-valuemax": count - 1 };
  const area = h(
    "div.plot",
    { ...slider, onkeydown, onpointermove, onpointerdown: onpointermove },
    lines,
    cursor,
    content,
  );

  let chosen;
  function choose(at) {
    chosen = Math.max(0, Math.min(count - 1, at));
    cursor.style.left = `${(chosen / count) * 100}%`;
    readout.textContent = describe(chosen);
    area.ariaValueNow = chosen;
    area.ariaValueText = readout.textContent;
  }

  function onpointermove(event) {
    const { left, width } = area.getBoundingClientRect();
    choose(Math.floor(((event.clientX - left) / width) * count));
  }

  function onkeydown(event) {
    const to = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: count - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(to);
  }

  choose(start);
  const legend = keys.map(([kind, text]) => h("span.key", null, h(`span.${kind}`), text));
  return [h("div.row", null, legend), area, readout];
}

/** The same figures as a table, which is built when it is opened. The first cell of each row names it. */
export function asTable(label, [first, ...columns], makeRows) {
  const row = ([name, ...cells]) => h("tr", null, h("th", { scope: "row" }, name), cells.map(numberCell));
  const details = disclosure(t("chart.table"));
  const build = () => details.append(table(label, [first, ...columns.map(numberHead)], makeRows().map(row)));
  details.addEventListener("toggle", build, { once: true });
  return details;
}
