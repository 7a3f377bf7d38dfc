// One day of a simulated life: its events, dice and reactions, and what caused what.

import { keepPlace, place, readAddress } from "./address.js";
import { h } from "./dom.js";
import { language, t } from "./language.js";
import { card } from "./widgets.js";

const LUCK_STATUS = { terrible: "failed", bad: "kept", even: "even", good: "ok", wonderful: "ok" };

export function lifeAddress(workspace) {
  return `#/life/${encodeURIComponent(workspace)}`;
}

export function dayCard({ day, summary, events, dice, teller }, workspace) {
  const date = new Date(`20${day.replace(/(..)(..)(..)/, "$1-$2-$3")}T12:00Z`);
  const title = date.toLocaleDateString(language, { dateStyle: "full", timeZone: "UTC" });
  const items = events.map((event) => eventItem(event, day, workspace));
  return card(title, making(dice, teller), summary && h("p", null, summary), h("ol.timeline", null, items));
}

/** Says how a day came about. */
function making(dice, teller) {
  if (!dice || !teller) return t("world.written");
  const told = teller.by === "deck" ? t("world.byDeck") : t("world.byModel", { model: teller.model ?? "?" });
  const seed = dice.seed !== undefined && t("world.seed", { seed: String(dice.seed) });
  return [t("world.count", { count: dice.count }), seed, told, faultText(teller)].filter(Boolean).join(" · ");
}

/** Says why the deck stood in for a model, and what to do about it. */
function faultText({ fault }) {
  if (!fault) return null;
  const code = fault.match(/^the model call failed: (.+)/)?.[1];
  return code ? t("world.fault.call", { code }) : t("world.fault.answer");
}

function eventItem(event, day, workspace) {
  const { id, time, type, title, description, luck, roll, thread, step } = event;
  const links = (others) => others.map((other) => eventLink(other, workspace));
  const details = [
    [t("world.with"), event.actors.length > 0 && event.actors.join(t("world.comma"))],
    [t("world.at"), event.location],
    [t("world.impact"), event.impact],
    [t("world.choices"), event.choices.map((choice, at) => `${at + 1}. ${choice}`).join(" · ")],
    [t("world.dice"), roll && t("world.roll", roll)],
    [t("world.thread"), step && t(`world.step.${step}`, { thread })],
    ...links(event.causes).map((link) => [t("world.cause"), link]),
    ...Object.entries(event.react).map(([part, text]) => [t(`world.${part}`), h("mark", null, text)]),
    ...links(event.effects).map((link) => [t("world.effect"), link]),
  ].filter(([, value]) => value);
  const tags = [
    type && h("span.tag.hint", null, t(`world.type.${type}`, {}, type)),
    luck && h("span.badge", { "data-status": LUCK_STATUS[luck] }, t(`world.luck.${luck}`)),
    event.upcoming && h("span.hint", null, t("world.upcoming")),
  ];
  const isLinked = readAddress().query.get("event") === `${day}/${id}`;
  const terms = details.map(([label, value]) => [h("dt", null, label), h("dd", null, value)]);
  return h(
    "li",
    { "data-event": `${day}/${id}`, "data-upcoming": event.upcoming, "data-linked": isLinked, tabindex: -1 },
    h("time", { datetime: time, title: time }, time.slice(11, 16)),
    h(
      "div",
      null,
      h("div.row", null, h("h3", null, title), tags, h("code.hint", null, id)),
      description && h("p", null, description),
      terms.length > 0 && h("dl", null, terms),
    ),
  );
}

/** Leads to an event on the page, or else to the part of the timeline that starts with its day. */
function eventLink({ id, day, title }, workspace) {
  if (!day) return h("code", null, id);
  function onclick(click) {
    const target = document.querySelector(`[data-event="${CSS.escape(`${day}/${id}`)}"]`);
    if (!target) return;
    click.preventDefault();
    // An entry of its own, so that Back returns to the link.
    keepPlace({ scroll: scrollY });
    history.pushState(place(), "");
    target.focus();
  }
  const href = `${lifeAddress(workspace)}?until=${day}&event=${encodeURIComponent(`${day}/${id}`)}`;
  const link = h("a", { href, onclick }, title);
  return [link, " ", h("code.hint", null, id)];
}
