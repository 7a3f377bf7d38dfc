// The bar under the settings. It says what is unsaved, has Save and Discard, and explains a refused save.

import { conflictTable } from "./conflict.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { adopt, Conflict, edits, read, save } from "./saving.js";
import { isUnsaved } from "./unsaved.js";
import { button, failure, notice, onSaveKey, show } from "./widgets.js";

/** `redraw` draws the form again from the edits. */
export function saveBar(form, redraw) {
  const status = h("span.status", { role: "status", tabindex: -1 });
  const message = h("div.message");
  const saveButton = button(t("save"), () => show(message, trySave), { kind: "primary", title: "Ctrl+S" });
  const discardButton = button(t("discard"), () => show(message, discard));
  const actions = h("div.row", null, discardButton, saveButton);
  const bar = h("div.savebar", null, message, h("div.line", null, status, actions));

  function update(whenClean = "") {
    const count = edits.changes.length;
    const unsaved = [count > 0 && t("save.count", { count }), isUnsaved("preset") && t("save.preset")].filter(Boolean);
    status.textContent = unsaved.join(" · ") || whenClean;
    actions.hidden = !count;
    bar.classList.toggle("dirty", unsaved.length > 0);
  }

  async function finish(text) {
    update(text);
    // The button that was pressed may be hidden now.
    if (!form.contains(document.activeElement)) (edits.changes.length ? saveButton : status).focus();
    await redraw();
  }

  async function trySave() {
    const faulty = edits.changes.find(({ fault }) => fault);
    if (faulty) {
      focusInvalid();
      return notice("bad", t("save.refused"), h("p", null, `${faulty.path.join(".")}: ${faulty.fault}`));
    }
    const count = edits.changes.length;
    try {
      await save();
    } catch (error) {
      const outcome = edits.sent.length ? "unknown" : edits.changes.length < count ? "partly" : "refused";
      const title = t(`save.${outcome}`);
      if (error instanceof Conflict) return conflict(title, error);
      edits.markRefused(error.message);
      focusInvalid();
      return failure(error, title);
    }
    await finish(t("save.done"));
  }

  function focusInvalid() {
    form.querySelector("[aria-invalid=true]")?.focus();
  }

  async function discard() {
    const discarded = edits.changes;
    const current = await read();
    edits.drop(discarded);
    adopt(current);
    await finish(t("save.discarded"));
  }

  function conflict(title, error) {
    async function keepMine() {
      adopt(error.current);
      await finish();
    }
    const keep = button(t("conflict.rebase"), () => show(message, keepMine));
    const choices = h("div.row", null, keep, h("span.hint", null, t("conflict.hint")));
    return notice("bad", `${title} ${error.message}`, conflictTable(error), choices);
  }

  // The bar is many presses of Tab away.
  onSaveKey(form, () => edits.changes.length && saveButton.click());
  form.addEventListener("edited", () => {
    update();
    // A refusal goes with its cause. A conflict lasts while there are edits, and a lost reply until the next save.
    const hasCause = edits.changes.some(({ fault, refused }) => fault || refused || message.querySelector(".conflict"));
    if (!hasCause && !edits.sent.length) fill(message);
  });
  update();
  return bar;
}
