// The simulated life: a workspace's world, and a timeline of its days.

import { readAddress, setParameter } from "./address.js";
import { get, getAll, post, unlessMissing } from "./api.js";
import { fill, h } from "./dom.js";
import { time } from "./format.js";
import { t } from "./language.js";
import { dayCard, lifeAddress } from "./lifeday.js";
import { ownTab } from "./storage.js";
import { button, card, copyable, heading, notice, pager, select, show } from "./widgets.js";

const PAGE_SIZE = 7;
const MOST_DAYS = 100;
// As long as `pith life advance` gives the model.
const TELLING_MS = 120_000;

export async function lifePage({ argument }) {
  const workspaces = await getAll("life");
  const isKnown = (name) => workspaces.some((one) => one.workspace === name);
  const usual = [ownTab.get("workspace"), workspaces.find(({ who }) => who)?.workspace, workspaces[0]?.workspace];
  const workspace = argument || usual.find(isKnown);
  if (!workspace) return [heading(t("page.life")), invitation()];
  if (!isKnown(workspace)) {
    const others = workspaces.length > 0 && chooser(workspaces, workspace);
    return [heading(t("page.life"), others), h("p.card.empty", null, t("world.unknown", { workspace }))];
  }
  ownTab.set("workspace", workspace);
  const [route, body, outcome] = [`life/${encodeURIComponent(workspace)}`, h("div.stack"), h("div.stack")];
  const load = () => show(body, () => timeline(workspace, route));
  async function advance() {
    fill(outcome, h("p.hint", { role: "status" }, t("world.making")));
    await show(outcome, async () => {
      const { status } = await post(`${route}/advance`, { sync: true, deadlineMs: TELLING_MS }).catch(namingTheSwitch);
      for (const name of ["until", "event"]) setParameter(name, "");
      await load();
      return h("p.hint", { role: "status" }, t(`world.${status}`));
    });
  }
  await load();
  const hasWorld = workspaces.some((one) => one.workspace === workspace && one.who);
  const tools = [
    chooser(workspaces, workspace),
    hasWorld && button(t("world.advance"), advance, { kind: "primary" }),
    button(t("refresh"), load),
  ];
  return [heading(t("page.life"), tools), outcome, body];
}

function namingTheSwitch(error) {
  throw error.code === "life-disabled" ? new Error(t("world.off", { name: t("setting.life.enabled") })) : error;
}

function chooser(workspaces, current) {
  const label = ({ workspace, who }) =>
    who ? `${[...who].slice(0, 40).join("")} · ${workspace.slice(0, 12)}` : workspace;
  function onchange(event) {
    location.hash = lifeAddress(event.target.value);
  }
  const options = workspaces.map((one) => [one.workspace, label(one)]);
  return select(options, current, { "aria-label": t("world.workspace"), onchange });
}

/** The address's `until` names the newest day to show, if that is not the latest. */
async function timeline(workspace, route) {
  const until = readAddress()
    .query.get("until")
    ?.match(/^\d{6}$/)?.[0];
  const [days, faults] = [h("div.stack"), h("ul.plain")];
  const problems = notice("warn", t("world.problems"), faults);
  let state;
  async function loadPage({ limit, cursor = until && String(Number(until) + 1).padStart(6, "0") }) {
    const page = await get(`${route}/timeline`, { limit: Math.min(limit, MOST_DAYS), cursor });
    state ??= page.state;
    faults.append(...page.problems.map(({ day, message }) => h("li", null, `${day}: ${message}`)));
    problems.hidden = !faults.childElementCount;
    return page;
  }
  const [stored, more] = await Promise.all([
    get(`${route}/world`).catch(unlessMissing),
    pager(days, PAGE_SIZE, loadPage, (day) => dayCard(day, workspace)),
  ]);
  if (!stored && !more) return invitation();
  return [
    stored && worldCard(stored, state),
    until && h("a", { href: lifeAddress(workspace) }, t("world.latest")),
    problems,
    more ? [days, more] : h("p.card.empty", null, t("world.noDays")),
  ];
}

function worldCard({ world: { who, timezone }, copiedAt }, state) {
  const list = (title, items) =>
    h(
      "div",
      null,
      h("h3", null, title),
      items.length ? h("ul.memory", null, items) : h("p.hint", null, t("world.none")),
    );
  const thread = ({ title, note }) => h("li", null, title, " ", h("span.hint", null, note));
  const relation = ({ name, standing }) => h("li", null, name, " ", standingBadge(standing));
  const memory = state && [
    list(t("world.threads"), state.threads.filter(({ steps }) => steps).map(thread)),
    list(t("world.closed"), state.closed.map(thread)),
    list(t("world.relations"), state.relations.map(relation)),
  ];
  const copy = copiedAt && h("p.hint", null, t("world.copy", { time: time(copiedAt) }));
  return card(who, [timezone, state && ` · ${t("world.asOf")}`], copy, memory && h("div.fields", null, memory));
}

function standingBadge(standing) {
  const status = standing > 0 ? "ok" : standing < 0 ? "failed" : "even";
  return h("span.badge", { "data-status": status }, standing > 0 ? `+${standing}` : String(standing));
}

function invitation() {
  const words = [h("h2", null, t("world.empty")), h("p", null, t("world.start"))];
  return h("div.card.empty", null, words, copyable(t("world.command")));
}
