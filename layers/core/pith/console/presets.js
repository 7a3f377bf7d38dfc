// The preset editor. A preset is a file of its own, so it has its own Save, conditional on the text that was opened.

import { getAll, request, unlessMissing } from "./api.js";
import { differencePane } from "./conflict.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { usersWarning } from "./strategies.js";
import { setUnsaved } from "./unsaved.js";
import { button, card, failure, labelled, notice, onSaveKey, show } from "./widgets.js";

const BLANK = { name: "", text: "", etag: null };

// The preset as it was read, and as it stands in the editor. Both survive a change of page.
let opened = null;
let typed = null;
// The saves of the open preset that have had no answer. The service may or may not hold them.
let unanswered = [];

/** `onchange` is awaited after a preset is saved, or with its name after it is deleted. */
export async function presetsCard(onchange) {
  const list = h("div.files");
  const message = h("div", { "aria-live": "polite" });
  const marker = h("span.badge", { "data-status": "kept" }, t("unsaved"));
  const name = h("input", { placeholder: "my-style.md", spellcheck: "false", oninput });
  const nameHint = h("span");
  const text = h("textarea", { rows: 9, spellcheck: "false", oninput });
  const saveButton = button(t("presets.save"), () => show(message, save), { kind: "primary", title: "Ctrl+S" });
  const revertButton = button(t("presets.revert"), () => show(message, () => open(opened.name)));
  const deleteButton = button(t("presets.delete"), () => show(message, remove), { kind: "danger" });
  const editor = h(
    "div.stack",
    null,
    labelled(t("presets.name"), name, nameHint),
    labelled(t("presets.text"), text),
    h("div.row", null, saveButton, revertButton, deleteButton, marker),
  );
  onSaveKey(editor, () => saveButton.click());
  let presets = await getAll("presets");

  function oninput({ target }) {
    take(opened, { name: name.value, text: text.value });
    marker.hidden = !isEdited();
    target.ariaInvalid = null;
    // A conflict stays until one of its buttons settles it, and a save with no reply until the next save.
    if (!unanswered.length && !message.querySelector("button")) fill(message);
  }

  /** The boxes are updated in place, so that typing is never interrupted. */
  function draw() {
    const entry = (preset) =>
      button(
        [preset.name, preset.shipped && h("small", null, t("shipped"))],
        () => show(message, () => open(preset.name)),
        { kind: "quiet", "aria-current": preset.name === opened.name && "true" },
      );
    const create = button(t("presets.new"), () => show(message, () => open(null)));
    fill(list, presets.map(entry), create);
    [name.value, text.value] = [typed.name, typed.text];
    [name.ariaInvalid, text.ariaInvalid] = [null, null];
    nameHint.textContent = t(opened.shipped ? "presets.name.shipped" : "presets.name.hint");
    deleteButton.hidden = !opened.etag || opened.shipped;
    marker.hidden = !isEdited();
  }

  async function open(wanted) {
    const preset = wanted ? await read(wanted) : BLANK;
    if (isEdited() && !confirm(t("unsaved.confirm"))) return;
    takeAnew(preset);
    draw();
    (wanted ? text : name).focus();
  }

  async function changed(describe, deleted) {
    draw();
    presets = await getAll("presets");
    draw();
    await onchange(deleted);
    return describe();
  }

  async function save() {
    const [before, sent] = [opened, typed];
    const body = { name: sent.name.trim(), text: sent.text };
    // Under another name it is a new preset, which must not replace one that has that name.
    const isNew = !before.etag || body.name !== before.name;
    let saved;
    try {
      saved = await put(body, isNew ? { "If-None-Match": "*" } : { "If-Match": before.etag });
    } catch (error) {
      if (error.status === 412) return isNew ? notice("bad", t("presets.exists", body)) : conflict(t("save.refused"));
      for (const [field, box] of Object.entries({ name, text })) {
        box.ariaInvalid = error.message.startsWith(`${field}: `) ? "true" : null;
      }
      return failure(error, t(unanswered.length ? "save.unknown" : "save.refused"));
    }
    // The user may have typed on, or opened another preset, while the reply was on its way.
    const latest = (field) => (typed[field] === sent[field] ? saved[field] : typed[field]);
    if (opened === before) takeAnew(saved, { name: latest("name"), text: latest("text") });
    const isBehind = () => opened === saved && isEdited();
    return changed(() =>
      notice(isBehind() ? "warn" : "good", t(isBehind() ? "presets.behind" : "presets.saved", saved)),
    );
  }

  async function remove() {
    const before = opened;
    const warning = await usersWarning(`custom:${before.name}`);
    const question = t(warning ? "presets.confirm.used" : "presets.confirm", before);
    if (!confirm(`${warning}\n\n${question}`.trim())) return;
    try {
      await request("DELETE", "presets", { query: { name: before.name }, headers: { "If-Match": before.etag } });
    } catch (error) {
      if (error.status === 412) return conflict(t("presets.notDeleted"));
      const left = error.uncertain ? await read(before.name) : before;
      if (left.etag && !left.shipped) throw error;
    }
    if (opened === before) takeAnew(BLANK);
    name.focus();
    return changed(() => notice("good", t("presets.deleted", before)), before.name);
  }

  async function conflict(title) {
    const theirs = await read(opened.name);
    function resolve(mine) {
      takeAnew(theirs, mine);
      fill(message);
      draw();
      text.focus();
    }
    const choices = [
      button(t("presets.keepMine"), () => resolve(typed)),
      button(t("presets.takeTheirs"), () => resolve()),
    ];
    return notice(
      "bad",
      `${title} ${t(theirs.etag ? "presets.conflict" : "presets.gone")}`,
      theirs.etag && differencePane(t("conflict.theirs"), theirs.text, typed.text),
      h("div.row", null, choices),
    );
  }

  if (!isEdited()) {
    const first = (presets.find((preset) => preset.name === opened?.name) ?? presets[0])?.name;
    // One unreadable file must not take the whole page with it.
    takeAnew(BLANK);
    if (first) await show(message, async () => takeAnew(await read(first)));
  }
  draw();
  const layout = h("div.editor", null, list, h("div.stack", null, editor, message));
  return card(t("presets.title"), t("presets.hint"), layout);
}

/** Saves the preset and returns it as stored. If a reply was lost, now or earlier, what the service holds decides. */
async function put(body, headers) {
  const earlier = unanswered;
  unanswered = [...earlier, body];
  try {
    const { data, etag } = await request("PUT", "presets", { body, headers });
    return { ...data, etag };
  } catch (error) {
    if (!error.uncertain) unanswered = earlier;
    if (!error.uncertain && error.status !== 412) throw error;
    const stored = await read(body.name).catch(() => Promise.reject(error));
    const holds = ({ name, text }) => name === body.name && !stored.shipped && stored.etag && text === stored.text;
    if (holds(body)) return stored;
    const isMine = earlier.some(holds);
    unanswered = isMine && error.uncertain ? earlier : [];
    if (!isMine || error.uncertain) throw error;
    return put(body, { "If-Match": stored.etag });
  }
}

function take(preset, edited) {
  [opened, typed] = [preset, edited];
  setUnsaved("preset", isEdited());
}

function takeAnew(preset, edited = preset) {
  unanswered = [];
  take(preset, edited);
}

function isEdited() {
  return opened !== null && (typed.name !== opened.name || typed.text !== opened.text || unanswered.length > 0);
}

/** A preset that no longer exists is returned as blank. */
async function read(name) {
  const reply = await request("GET", "presets", { query: { name } }).catch(unlessMissing);
  return reply ? { ...reply.data.items[0], etag: reply.etag } : BLANK;
}
