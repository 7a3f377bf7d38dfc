// The overview: whether Pith is working, and what it has saved or lost.

import { setParameter } from "./address.js";
import { get } from "./api.js";
import { dayChartCard } from "./daychart.js";
import { h } from "./dom.js";
import { t } from "./language.js";
import { moneySections, projectsCard, whyNotSaved } from "./money.js";
import { blockTiles, caveats, failuresCard, outcomesCard } from "./outcomes.js";
import { button, copyable, failure, heading, notice, select, show } from "./widgets.js";

const DAY_MS = 86_400_000;
const PERIODS = [7, 30, 90];

// The top bar's link names no period, and leads back to the last one.
let period = 30;

export async function overviewPage({ query }) {
  const body = h("div.stack");
  const refresh = () => show(body, report);
  function choose(days) {
    if (PERIODS.includes(days)) period = days;
    setParameter("days", period === 30 ? "" : period);
    return refresh();
  }
  await choose(Number(query.get("days")));
  const options = PERIODS.map((count) => [count, t("overview.days", { count })]);
  const onchange = (event) => choose(Number(event.target.value));
  const periods = select(options, period, { "aria-label": t("overview.range"), onchange });
  return [heading(t("page.overview"), periods, button(t("refresh"), refresh)), body];
}

async function report() {
  // Seven days are 168 hours, as in `pith stats --since 7d`. They touch eight dates.
  const times = Array.from({ length: period + 1 }, (_, at) =>
    new Date(Date.now() - (period - at) * DAY_MS).toISOString(),
  );
  const [stats, projects, switchedOff] = await Promise.all([
    get("stats", { since: times[0] }),
    get("stats/projects", { since: times[0] }).then(projectsCard, failure),
    get("settings").then(offNotice, failure),
  ]);
  if (!stats.totals.blocks && !stats.money && !stats.dryRun) {
    return [switchedOff, caveats(stats), nothingYet(), stats.causes.length > 0 && failuresCard(stats)];
  }
  const byDate = new Map(stats.days.map((day) => [day.day, day]));
  const days = times.map((time) => time.slice(0, 10)).map((day) => byDate.get(day) ?? { day });
  const hasBlocks = stats.totals.blocks > 0;
  return [
    switchedOff,
    caveats(stats),
    whyNotSaved(stats),
    stats.money || stats.dryRun ? moneySections(stats) : [blockTiles(stats.totals), h("p.hint", null, t("money.none"))],
    (hasBlocks || stats.money) && dayChartCard(days, stats.money),
    projects,
    hasBlocks && (stats.money || stats.dryRun) && blockTiles(stats.totals),
    hasBlocks && outcomesCard(stats),
    failuresCard(stats),
  ];
}

function offNotice({ enabled }) {
  return !enabled && notice("warn", t("overview.off"), h("a", { href: "#/settings" }, t("page.settings")));
}

function nothingYet() {
  // Commands find a `pith serve` on their own machine by themselves.
  const isLocal = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const prefix = isLocal ? "" : `PITH_URL=${new URL("..", import.meta.url).href.replace(/\/$/, "")} `;
  return h(
    "div.card.empty",
    null,
    h("h2", null, t("overview.empty")),
    h("p", null, t("overview.empty.wrap")),
    copyable(`${prefix}pith wrap -- opencode`),
    h("p", null, t("overview.empty.proxy")),
    copyable(prefix + t("overview.empty.command")),
    h("p", null, t(isLocal ? "overview.empty.doctor" : "overview.empty.remote")),
    h("a", { href: "#/playground" }, t("overview.empty.link")),
  );
}
