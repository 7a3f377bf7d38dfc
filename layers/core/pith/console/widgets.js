// The parts that several pages share.

import { keepPlace, place, setParameter } from "./address.js";
import { fill, h, uniqueId } from "./dom.js";
import { explain, t } from "./language.js";
import { errorText } from "./messages.js";

const MOST_ITEMS = 1000;

// The labels of the open disclosures, so that Refresh leaves them open.
const disclosed = new Set();
addEventListener("hashchange", () => disclosed.clear());

export function heading(title, ...tools) {
  return h("div.heading", null, h("h1", { tabindex: -1 }, title), h("div.row", null, tools));
}

export function card(title, hint, ...content) {
  const id = uniqueId();
  const head = h("header", null, h("h2", { id }, title), hint && h("p.hint", null, hint));
  return h("section.card", { "aria-labelledby": id }, head, content);
}

export function disclosure(label, ...content) {
  const ontoggle = ({ target }) => (target.open ? disclosed.add(label) : disclosed.delete(label));
  return h("details", { open: disclosed.has(label), ontoggle }, h("summary", null, label), content);
}

/** `kind` is "good", "warn" or "bad". */
export function notice(kind, title, ...content) {
  return h(`div.notice.${kind}`, { role: kind === "bad" && "alert" }, h("strong", null, title), content);
}

export function failure(error, title = t("error.title")) {
  return notice("bad", title, h("div", null, errorText(error)));
}

export function badge(status) {
  return h("span.badge", { "data-status": status }, t(`status.${status}`));
}

/** Names the strategy that made a verdict, and says how it ended. Only a whole, delivered rewrite reads "Replaced". */
export function verdictLabels({ status, reason, cause, strategy, skippedOps, undelivered }) {
  const fellBack = status === "replaced" && reason;
  const replaced = skippedOps ? "partial" : cause === "completed" ? cause : status;
  const outcome = fellBack ? "fallback" : status === "replaced" ? replaced : status;
  const name = fellBack ? t("fallback.strategy", { strategy }) : strategy;
  return [name && h("code", null, name), badge(undelivered ? "undelivered" : outcome)].filter(Boolean);
}

/** Says why a block was not simply replaced, and which ops of its chain were skipped. */
export function why({ status, reason, cause, detail, skippedOps = [] }) {
  const ops = skippedOps.map(({ op, position, reason, code, detail }) => {
    const { what, fix } = explain(reason);
    const thrown = detail && [" ", h("code", null, detail)];
    return h(
      "p.hint",
      null,
      h("code.tag", null, code),
      " ",
      t("chains.skipped", { op, place: position + 1 }),
      ` ${what} ${fix}`,
      thrown,
    );
  });
  if (!reason && (!cause || skippedOps.some((op) => op.reason === cause))) return ops;
  const fellBack = Boolean(reason) && ["replaced", "fallback"].includes(status);
  const { what, fix, addsToIt } = explain(cause ?? reason, { detail, fellBack });
  const code = detail?.match(/ Code: (\S+)\.$/)?.[1];
  const tags = [reason ?? cause, code].filter(Boolean).map((name) => [h("code.tag", null, name), " "]);
  const more = addsToIt && [" ", errorText({ message: detail, code: reason ?? cause })];
  return [h("div.hint", null, tags, `${what} ${fix}`.trim(), more), ops];
}

/** One figure of a `dl.tiles`. `tone` is "good" or "bad". */
export function tile(label, figure, hint, tone) {
  const parts = [h("dt", null, label), h("dd.figure", null, figure), h("dd.hint", null, hint)];
  return h("div.tile", { "data-tone": tone }, parts);
}

/** Shows a command with a button that copies it. */
export function copyable(command) {
  const text = h("code", null, command);
  async function copy() {
    // If the browser refuses, the selection is ready for Ctrl+C.
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(command).then(
      () => fill(press, t("copy.done")),
      () => null,
    );
  }
  const press = button(t("copy"), copy, { kind: "quiet" });
  return h("div.command", null, text, press);
}

/** A button that ignores presses while its work runs. It is never `disabled`, which would drop the keyboard's focus. */
export function button(label, work, { kind = "plain", ...attributes } = {}) {
  async function onclick(event) {
    const element = event.currentTarget;
    if (element.ariaDisabled === "true") return;
    element.ariaDisabled = "true";
    try {
      await work();
    } finally {
      element.ariaDisabled = null;
    }
  }
  return h(`button.${kind}`, { type: "button", onclick, ...attributes }, label);
}

/** A form whose Enter key presses `press`, and which goes nowhere by itself. */
export function form(selector, press, ...content) {
  function onkeydown(event) {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    press.click();
  }
  return h(`form.${selector}`, { onkeydown, onsubmit: (event) => event.preventDefault() }, content);
}

/** Ctrl+S or ⌘S, with the focus inside `element`. The innermost such element takes it. */
export function onSaveKey(element, save) {
  element.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
    event.preventDefault();
    save();
  });
}

/** Puts what `load` gives into `slot`, or its error. Of loads that overlap, the last one wins and returns true. */
export async function show(slot, load) {
  const turn = uniqueId();
  slot.dataset.turn = turn;
  slot.ariaBusy = "true";
  const content = await load().catch(failure);
  if (slot.dataset.turn !== turn) return false;
  slot.ariaBusy = null;
  fill(slot, content);
  return true;
}

export function labelled(label, control, hint) {
  control.id ||= uniqueId();
  const note = hint && h("p.hint", { id: uniqueId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  const text = h("label", { for: control.id }, label);
  return control.type === "checkbox"
    ? h("div.field.check", null, control, text, note)
    : h("div.field", null, text, control, note);
}

/** `options` are `[value, label]`. A value that is not among them is shown all the same. */
export function select(options, value, attributes) {
  const all = options.some(([one]) => one === value) ? options : [...options, [value, value]];
  return h(
    "select",
    { value, ...attributes },
    all.map(([one, label]) => h("option", { value: one }, label)),
  );
}

/** A column is a name or a `th`. On a narrow screen the table scrolls, by keyboard too, and says so. */
export function table(label, columns, rows) {
  const heads = columns.map((column) => (column instanceof Node ? column : h("th", { scope: "col" }, column)));
  const body = h("tbody", null, rows);
  const grid = h("table", null, h("thead", null, h("tr", null, heads)), body);
  const scroller = h("div.scroll", { role: "group", "aria-label": label, tabindex: 0 }, grid);
  const hint = h("p.hint.sideways", { "aria-hidden": "true", hidden: true }, t("table.scrolls"));
  const observer = new ResizeObserver(() => {
    hint.hidden = scroller.scrollWidth <= scroller.clientWidth + 1;
  });
  for (const element of [scroller, grid]) observer.observe(element);
  return h("div", null, hint, scroller);
}

/** A row that a phone shows as a list, with each cell under its label. Its table needs the class `stacked`. */
export function stackedRow(labels, head, cells) {
  for (const [at, cell] of cells.entries()) cell.dataset.label = labels[at];
  return h("tr", null, head, cells);
}

export function numberHead(label) {
  return h("th.number", { scope: "col" }, label);
}

export function numberCell(text) {
  return h("td.number", null, text);
}

/**
 * Loads a list into `container`, and returns the button that adds each further page, or null if the list is empty.
 * After Back or a reload it loads as many items as were shown before.
 */
export async function pager(container, pageSize, loadPage, render) {
  const problem = h("div");
  const more = button(t("more"), () => show(problem, showMore));
  let cursor;
  async function add(limit) {
    const page = await loadPage({ limit, cursor });
    const added = page.items.map(render);
    container.append(...added);
    cursor = page.next;
    more.hidden = !cursor;
    return added[0];
  }
  async function showMore() {
    const first = await add(pageSize);
    if (!first?.isConnected) return;
    keepPlace({ shown: container.childElementCount });
    first.tabIndex = -1;
    first.focus();
  }
  const first = await add(Math.min(MOST_ITEMS, Math.max(pageSize, place().shown ?? 0)));
  return first || cursor ? h("div.pager", null, problem, more) : null;
}

/** A search box whose query is kept in the address. It calls `search` on Enter, and when the box is emptied. */
export function searchBox(label, query, search) {
  const attributes = { type: "search", "aria-label": label, placeholder: label, maxlength: 500, spellcheck: "false" };
  const input = h("input", { ...attributes, value: query, oninput: () => input.value.trim() || run() });
  function run() {
    setParameter("q", input.value.trim());
    keepPlace({ shown: 0 });
    search(input.value.trim());
  }
  // `run` does not wait for the search, so the button takes a second press while the first is still unanswered.
  const submit = button(t("search"), run);
  return form("row.search", submit, input, submit);
}
