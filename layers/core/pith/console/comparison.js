// Shows an original and its rewrite.

import { h } from "./dom.js";
import { number, percent } from "./format.js";
import { t } from "./language.js";
import { keptSpans } from "./spans.js";

// A common word can match many thousands of times in one original.
const MOST_MATCHES = 1000;

/** Marks what `rewrite` kept, if there is one, and each word of a search's `query`. */
export function originalPane(original, rewrite, query = "") {
  if (!rewrite) return searchedPane(t("block.original"), original, query);
  const content = marked(original, keptSpans(original, rewrite), matchSpans(original, query));
  return pane(t("block.original"), h("span.marked", null, content), h("mark", null, t("block.marked")));
}

/** Shows a text with each word of a search's `query` marked. */
export function searchedPane(label, text, query, legend) {
  return pane(label, marked(text, [], matchSpans(text, query)), legend);
}

/** A long text scrolls inside its pane, by keyboard too. It starts at its first `mark.found`, if it has one. */
export function pane(label, content, legend) {
  const text = h("div.text", { tabindex: 0, role: "group", "aria-label": label }, content);
  const found = text.querySelector(".found");
  if (found) {
    // A pane can be scrolled only once it is on the page, which is when it gets a size.
    const observer = new ResizeObserver(() => {
      if (!text.clientHeight) return;
      text.scrollTop = found.offsetTop - text.clientHeight / 4;
      observer.disconnect();
    });
    observer.observe(text);
  }
  return h("div.pane", null, h("div.caption", null, label, legend), text);
}

export function sizes({ status, charsIn, charsOut }) {
  if (status !== "replaced") return h("span.sizes", null, t("block.chars", { count: charsIn }));
  const share = charsOut / charsIn;
  const meter = h("span.meter", null, h("span", { style: { width: `${Math.min(1, share) * 100}%` } }));
  const text = `${number(charsIn)} → ${t("block.chars", { count: charsOut })}`;
  return h("span.sizes", null, text, meter, h("strong", { title: t("outcomes.ratio") }, percent(share)));
}

/** Returns the `[start, end)` offsets of the query's words, in any case, as the service matches them. */
function matchSpans(text, query) {
  const words = query.split(/\s+/).filter(Boolean);
  if (!words.length) return [];
  const escaped = words.sort((a, b) => b.length - a.length).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const spans = [];
  for (const match of text.matchAll(new RegExp(escaped.join("|"), "giu"))) {
    if (spans.push([match.index, match.index + match[0].length]) === MOST_MATCHES) break;
  }
  return spans;
}

/** Both lists of spans are sorted. A match that crosses the edge of a kept span is marked in two pieces. */
function marked(text, kept, found) {
  let next = 0;
  function withMatches(from, to) {
    const parts = [];
    let done = from;
    for (; done < to && found[next]?.[0] < to; next++) {
      const [start, end] = [Math.max(done, found[next][0]), Math.min(to, found[next][1])];
      parts.push(text.slice(done, start), h("mark.found", null, text.slice(start, end)));
      done = end;
      if (found[next][1] > to) break;
    }
    return [parts, text.slice(done, to)];
  }
  const parts = [];
  let done = 0;
  for (const [start, end] of kept) {
    parts.push(withMatches(done, start), h("mark", null, withMatches(start, end)));
    done = end;
  }
  return [parts, withMatches(done, text.length)];
}
