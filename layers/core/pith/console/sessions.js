// The list of sessions, and its search.

import { sessionAddress } from "./address.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { dollars, number, percent, time } from "./format.js";
import { t } from "./language.js";
import { savingCell } from "./money.js";
import { overrideDropdown, readChoices } from "./overrides.js";
import { button, heading, numberCell, numberHead, pager, searchBox, show, stackedRow, table } from "./widgets.js";

const PAGE_SIZE = 25;

export async function sessionsPage({ query }) {
  const body = h("div.card");
  let words = query.get("q") ?? "";
  function load(asked = words) {
    words = asked;
    const nothing = h("p.empty", null, t(asked ? "sessions.noMatch" : "sessions.empty"));
    return show(body, async () => (await sessionList(asked)) ?? nothing);
  }
  await load();
  const search = searchBox(t("sessions.search"), words, load);
  return [heading(t("page.sessions"), search, button(t("refresh"), load)), body];
}

/** Returns the table of the sessions that match `q`, or null if there are none. */
export async function sessionList(q) {
  const choices = await readChoices();
  const loadPage = (paging) => get("sessions", { q, ...paging });
  const figures = ["money.spent", "saved.estimate", "blocks", "status.failed"].map((key) => t(key));
  const others = [t("sessions.last"), t("sessions.thinking")];
  const grid = table(t("page.sessions"), [t("sessions.session"), ...figures.map(numberHead), ...others], []);
  grid.classList.add("stacked");
  const render = (session) => row([...figures, ...others], session, choices);
  const more = await pager(grid.querySelector("tbody"), PAGE_SIZE, loadPage, render);
  return more && [grid, more];
}

/** Says which agent ran the session, in which folder, and what is unusual about it. */
export function sessionFacts({ agent, folder, refused, dryRun }) {
  return [
    agent && h("span.tag", null, agent),
    folder && h("code", null, folder),
    dryRun && h("span.badge", { "data-status": "kept" }, t("sessions.dryRun")),
    refused && h("span.badge", { "data-status": "failed" }, t("sessions.refused")),
  ].filter(Boolean);
}

function row(labels, session, choices) {
  const { sessionId, name, lastBlockAt, lastAt, blocks, failed, charsIn, charsSaved, resultsOverride } = session;
  const money = session.money ?? session.dryRun;
  const costs = [session.money?.cost, session.dryRun?.cost].filter(Number.isFinite);
  const results = resultsOverride && h("span", null, t("sessions.resultsOverride", { resultsOverride }));
  const link = h("a", { href: sessionAddress(sessionId) }, name ?? sessionId);
  const chars = [t("block.chars", { count: charsSaved }), h("small.share", null, percent(charsSaved / charsIn))];
  const saving = money ? savingCell(money) : numberCell(chars);
  if (money && !session.money) saving.append(h("small.aside", null, t("sessions.ifLive")));
  const head = h("th.name", { scope: "row" }, link, h("div.row.hint", null, sessionFacts(session), results));
  return stackedRow(labels, head, [
    // A dry run's requests are paid for too.
    numberCell(dollars(costs.length ? costs.reduce((sum, cost) => sum + cost) : null)),
    saving,
    numberCell(number(blocks)),
    h("td.number", { "data-status": failed > 0 && "failed" }, number(failed)),
    h("td", null, time(lastBlockAt ?? (blocks || money ? lastAt : null))),
    h("td", null, overrideDropdown(session, "strategy", choices)),
  ]);
}
