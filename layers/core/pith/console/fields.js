// Controls that are tied to one setting each.

import { h } from "./dom.js";
import { keyOf } from "./edits.js";
import { purposeOf, t } from "./language.js";
import { edits } from "./saving.js";
import { findStrategy, strategyFault, strategyOptions } from "./strategies.js";
import { labelled, select } from "./widgets.js";

/** With its label and hint, which are the words at `setting.<path>` and `setting.<path>.hint`. */
export function field(path, makeControl, ...options) {
  const name = `setting.${path.join(".")}`;
  return labelled(t(name), makeControl(path, ...options), t(`${name}.hint`));
}

export function toggle(path) {
  const oninput = (event) => edits.set(path, event.target.checked);
  return tied(path, h("input", { type: "checkbox", role: "switch", checked: edits.value(path), oninput }));
}

export function choice(path, options, attributes) {
  const oninput = (event) => edits.set(path, event.target.value || null);
  return tied(path, select(options, edits.value(path) ?? "", { oninput, ...attributes }));
}

/** Returns a dropdown of strategies, and a note that says if the chosen one cannot run, or else what it does. */
export function strategyChoice(path, strategies, attributes) {
  const dropdown = choice(path, strategyOptions(strategies, edits.value(path)), attributes);
  const note = h("span");
  function describe() {
    const fault = strategyFault(strategies, dropdown.value);
    note.className = fault ? "fault" : "purpose";
    note.textContent = fault || purposeOf(findStrategy(strategies, dropdown.value));
  }
  dropdown.addEventListener("input", describe);
  describe();
  return [dropdown, note];
}

export function text(path, tag, attributes) {
  const oninput = (event) => edits.set(path, event.target.value);
  return tied(path, h(tag, { value: edits.value(path), spellcheck: "false", oninput, ...attributes }));
}

/** A list of strings, one on each line. */
export function lines(path) {
  const oninput = ({ target: { value: typed } }) =>
    edits.set(
      path,
      typed.split("\n").filter((line) => line.trim()),
      { text: typed },
    );
  const value = edits.change(path)?.text ?? edits.value(path).join("\n");
  return tied(path, h("textarea.code", { rows: 3, spellcheck: "false", value, oninput }));
}

/** Left blank, it goes back to its default. The service judges the range, and names it. */
export function numeric(path, attributes) {
  function oninput({ target: { value: typed } }) {
    const value = typed.trim() ? Number(typed.normalize("NFKC")) : null;
    edits.set(path, value, { text: typed, fault: value !== null && !Number.isFinite(value) && t("save.notNumber") });
  }
  const value = edits.change(path)?.text ?? edits.value(path) ?? "";
  return tied(path, h("input.numeric", { inputmode: "decimal", autocomplete: "off", value, oninput, ...attributes }));
}

/** A box for the name of something new. `key` names its label, and lets a redraw find it again. */
export function nameInput(key, maxlength) {
  return h("input", { name: key, "aria-label": t(key), placeholder: t(key), autocomplete: "off", maxlength });
}

/** Lets `markEdited` find the element. */
export function tied(path, element) {
  element.dataset.path = keyOf(path);
  return element;
}

export function markEdited(form) {
  for (const element of form.querySelectorAll("[data-path]")) {
    const change = edits.change(JSON.parse(element.dataset.path));
    element.classList.toggle("edited", Boolean(change));
    element.ariaInvalid = change?.fault || change?.refused ? "true" : null;
  }
}
