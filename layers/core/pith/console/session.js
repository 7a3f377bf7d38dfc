// One session: its figures, its context step by step, its overrides, and its originals.

import { sessionAddress } from "./address.js";
import { get, getAll, request, unlessMissing } from "./api.js";
import { fill, h } from "./dom.js";
import { time } from "./format.js";
import { t } from "./language.js";
import { moneySections, whyNotSaved } from "./money.js";
import { originalsSection } from "./originals.js";
import { blockTiles, caveats, failuresCard, outcomesCard } from "./outcomes.js";
import { overrideDropdown, readChoices } from "./overrides.js";
import { sessionFacts, sessionList } from "./sessions.js";
import { stepChartCard } from "./stepchart.js";
import { button, copyable, disclosure, heading, notice, show } from "./widgets.js";

// Any other name is stored under its hash.
const VALID_ID = /^\w[\w.:-]{0,127}$/;

export async function sessionPage({ argument: sessionId }) {
  const page = h("div.stack");
  const path = `sessions/${encodeURIComponent(sessionId)}`;
  const problem = h("div.stack");
  let title;

  async function load() {
    const [session, choices] = await Promise.all([
      VALID_ID.test(sessionId) && get(path).catch(unlessMissing),
      readChoices(),
    ]);
    if (!session) return unknownSession(sessionId, choices);
    const figures = h("div.stack");
    // The figures read the ledger, which can be slow. The originals do not wait for them.
    const steps = getAll(`${path}/steps`).then((newestFirst) => newestFirst.reverse());
    show(figures, () => loadFigures(sessionId, steps));
    title = session.name ?? sessionId;
    const started = session.firstAt && h("span", null, t("session.started"), " ", time(session.firstAt));
    const id = session.name && h("code", null, sessionId);
    return [
      heading(title, button(t("refresh"), refresh), button(t("forget"), askToForget, { kind: "danger" })),
      h("div.line", null, h("div.row.hint", null, sessionFacts(session), started, id), overrides(session, choices)),
      fill(problem),
      figures,
      await originalsSection(
        session,
        steps.catch(() => []),
      ),
    ];
  }

  async function refresh() {
    await show(problem, async () => {
      fill(page, await load());
      page.querySelector(".heading button")?.focus({ preventScroll: true });
    });
  }

  function askToForget() {
    if (!confirm(t("forget.confirm", { title }))) return;
    return show(problem, async () => {
      fill(page, forgotten(title, (await request("DELETE", path)).data));
      page.querySelector("h1").focus();
    });
  }

  return fill(page, await load());
}

function overrides(session, choices) {
  const labelled = (key, field) =>
    h("div.row", null, h("span.hint", null, t(key)), overrideDropdown(session, field, choices));
  return h("div.row.overrides", null, labelled("kinds.thinking", "strategy"), labelled("kinds.tool_result", "results"));
}

async function loadFigures(sessionId, stepsRead) {
  const [stats, steps] = await Promise.all([get("stats", { sessionId }), stepsRead]);
  const hasBlocks = stats.totals.blocks > 0;
  const hasFailures = stats.causes.length > 0;
  const tiles = hasBlocks && blockTiles(stats.totals);
  const cards = [steps.length > 0 && tiles, hasBlocks && outcomesCard(stats), hasFailures && failuresCard(stats)];
  const summary = t(hasFailures ? "session.failures" : "session.outcomes");
  return [
    caveats(stats),
    whyNotSaved(stats),
    steps.length ? [moneySections(stats), stepChartCard(steps)] : tiles,
    cards.some(Boolean) && disclosure(summary, h("div.stack", null, cards)),
  ];
}

/** The text may be part of an id, a name that the service hashed, or the id of a session that is gone or yet to come. */
async function unknownSession(text, choices) {
  const isId = VALID_ID.test(text);
  const q = text.slice(0, 500);
  if (!isId) {
    const { items } = await get("sessions", { q, limit: 2 });
    const named = items.find(({ name }) => name === text) ?? (items.length === 1 && items[0]);
    if (named) location.replace(sessionAddress(named.sessionId));
  }
  const [matches, stats] = await Promise.all([sessionList(q), isId && get("stats", { sessionId: text })]);
  const wasForgotten = stats && (stats.totals.blocks > 0 || stats.money || stats.dryRun);
  const inAdvance = [h("summary", null, t("session.inAdvance")), overrides({ sessionId: text }, choices)];
  return [
    heading(t(wasForgotten ? "forget.title" : "session.unknown"), allSessions()),
    h("p", null, t(wasForgotten ? "session.forgotten" : "session.unknown.hint", { text })),
    matches && h("div.card", null, h("h2", null, t("session.similar")), matches),
    isId && h("details", null, inAdvance),
  ];
}

function forgotten(title, { sessionId, originals, notDeleted }) {
  const copies = notDeleted.map(({ code, detail }) =>
    h("li", null, t(`copy.${code}`, {}, detail), code === "proxy" && copyable(`pith forget ${sessionId}`)),
  );
  return [
    heading(t("forget.title"), allSessions()),
    notice("good", t("forget.done", { title, count: originals })),
    h("div.card", null, h("h2", null, t("forget.left")), h("ul.plain", null, copies)),
  ];
}

function allSessions() {
  return h("a", { href: "#/sessions" }, t("session.all"));
}
