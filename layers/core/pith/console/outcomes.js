// Shows what happened to the blocks in a reply of /v1/stats: totals, outcomes by kind and strategy, and failures.

import { sessionAddress } from "./address.js";
import { h } from "./dom.js";
import { duration, number, percent, time } from "./format.js";
import { explain, t } from "./language.js";
import { badge, button, card, disclosure, notice, numberCell, numberHead, table, tile, why } from "./widgets.js";

const STATUSES = ["replaced", "undelivered", "kept", "skipped", "failed"];
const LATEST_CAUSES = 3;

/** Warns of failures, and of anything that makes the figures misleading. */
export function caveats({ complete, unreadable, totals, causes }) {
  return [
    causes.length > 0 && failuresNotice(causes),
    !complete && notice("warn", t("stats.incomplete")),
    unreadable.length > 0 &&
      notice("warn", t("stats.unreadable", { count: unreadable.length }), h("code", null, unreadable[0])),
    totals.undelivered > 0 &&
      notice("warn", t("stats.undelivered", { count: totals.undelivered, chars: totals.charsUndelivered })),
  ];
}

function failuresNotice(causes) {
  const lines = causes.slice(0, LATEST_CAUSES).map(({ cause, detail, t: at }) => {
    const when = h("span.hint", null, time(at));
    return h("li", null, explain(cause, { detail }).what, " ", when);
  });
  function reveal() {
    const list = document.querySelector(".failures");
    list.closest("details")?.setAttribute("open", "");
    list.closest("section").scrollIntoView();
    list.focus({ preventScroll: true });
  }
  const count = causes.reduce((sum, cause) => sum + cause.count, 0);
  const content = h("div.line", null, h("ul", null, lines), button(t("failures.show"), reveal));
  return notice("bad", t("failures.count", { count }), content);
}

export function blockTiles(totals) {
  const { charsSaved, charsIn, blocks, replaced, failed, latencyMs, usage } = delivered(totals);
  const named = (name, figure, values, tone) => tile(t(`tile.${name}`), figure, t(`tile.${name}.hint`, values), tone);
  const rewriterTokens = usage.inputTokens + usage.outputTokens;
  return h(
    "dl.tiles",
    null,
    named("saved", number(charsSaved), { share: percent(charsSaved / charsIn), charsIn }, charsSaved < 0 && "bad"),
    named("replaced", number(replaced), { count: blocks }),
    named("failed", number(failed), totals, failed > 0 && "bad"),
    named("latency", duration(latencyMs?.p50), { p90: duration(latencyMs?.p90), p99: duration(latencyMs?.p99) }),
    rewriterTokens > 0 && named("tokens", number(rewriterTokens), usage),
  );
}

/** The service counts a rewrite that never reached the agent as replaced too. */
function delivered(figures) {
  return { ...figures, replaced: Math.max(0, figures.replaced - figures.undelivered) };
}

export function outcomesCard({ totals, strategies, explanations }) {
  const live = strategies.filter(({ blocks }) => blocks);
  const statuses = STATUSES.filter((status) => status !== "undelivered" || totals.undelivered);
  const figures = [
    ...statuses.map((one) => t(`status.${one}`)),
    t("outcomes.ratio"),
    t("tile.saved"),
    t("tile.latency"),
  ];
  const grid = table(
    t("outcomes.title"),
    [t("strategy"), t("outcomes.share"), ...figures.map(numberHead)],
    live.map((one) => outcomeRow(delivered(one), statuses)),
  );
  grid.classList.add("outcomes");
  const reasons = live.flatMap((one) => reasonRows(one, explanations));
  const columns = [t("strategy"), t("outcomes.outcome"), numberHead(t("blocks")), t("outcomes.reason")];
  const details = disclosure(t("outcomes.reasons"), table(t("outcomes.reasons"), columns, reasons));
  return card(t("outcomes.title"), t("outcomes.hint"), kindsTable(totals), grid, reasons.length > 0 && details);
}

function kindsTable({ thinking, results }) {
  const kinds = Object.entries({ tool_result: results, thinking }).filter(([, figures]) => figures?.blocks);
  const row = ([kind, { blocks, replaced, undelivered, folded, charsIn, charsSaved }]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, t(`kinds.${kind}`)),
      [blocks, Math.max(0, replaced - undelivered), kind === "thinking" ? null : folded, charsIn]
        .map(number)
        .map(numberCell),
      numberCell([number(charsSaved), h("small.share", null, percent(charsSaved / charsIn))]),
    );
  const figures = ["blocks", "status.replaced", "status.folded", "days.chars.whole", "tile.saved"];
  const grid = table(t("kinds"), [t("kinds"), ...figures.map((key) => numberHead(t(key)))], kinds.map(row));
  grid.classList.add("kinds");
  return grid;
}

function outcomeRow(one, statuses) {
  const parts = statuses
    .filter((status) => one[status])
    .map((status) =>
      h("span", { "data-status": status, title: t(`status.${status}`), style: { flexGrow: one[status] } }),
    );
  return h(
    "tr",
    null,
    h("th", { scope: "row" }, strategyName(one.strategy)),
    h("td", null, h("span.split", { "aria-hidden": "true" }, parts)),
    statuses.map((status) => h("td.number", { "data-status": one[status] > 0 && status }, number(one[status]))),
    [percent(one.ratio), number(one.charsSaved), duration(one.latencyMs?.p50)].map(numberCell),
  );
}

function reasonRows({ strategy, reasons }, explanations) {
  return Object.entries(reasons).flatMap(([status, counts]) =>
    Object.entries(counts).map(([reason, count]) =>
      h(
        "tr",
        null,
        h("td", null, strategyName(strategy)),
        h("td", null, badge(status)),
        numberCell(number(count)),
        h("td.prose", null, why({ status, reason, detail: explanations[reason] })),
      ),
    ),
  );
}

/** Each cause has one entry, so that a flood of one kind does not hide another. */
export function failuresCard({ causes }) {
  if (!causes.length) return card(t("failures.title"), t("failures.none"));
  return card(t("failures.title"), t("failures.hint"), h("ul.failures", { tabindex: -1 }, causes.map(failureEntry)));
}

function failureEntry({ t: at, sessionId, reason, cause, code, op, detail, fallback, count, strategies }) {
  const { what, fix } = explain(cause, { detail, fellBack: fallback });
  const names = new Set([reason, code, op, ...strategies].filter(Boolean));
  const when = h("span.hint", null, count > 1 && `${t("failures.times", { count })} `, time(at));
  return h(
    "li",
    { "data-status": fallback ? "fallback" : "failed" },
    h("div.line", null, h("strong", null, what), when),
    fix && h("p", null, fix),
    h(
      "div.row.hint",
      null,
      [...names].map((name) => h("code.tag", null, name)),
      sessionId && h("a", { href: sessionAddress(sessionId) }, sessionId),
    ),
  );
}

function strategyName(strategy) {
  return strategy ? h("code", null, strategy) : t("strategy.none");
}
