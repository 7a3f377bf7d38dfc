// The settings page. Saving belongs to saving.js and savebar.js, and the larger cards have modules of their own.

import { getAll } from "./api.js";
import { chainsCard } from "./chains.js";
import { fill, h } from "./dom.js";
import { choice, field, lines, markEdited, numeric, strategyChoice, text, tied, toggle } from "./fields.js";
import { t } from "./language.js";
import { limitsCard } from "./limits.js";
import { mappingCard } from "./mapping.js";
import { presetsCard } from "./presets.js";
import { saveBar } from "./savebar.js";
import { adopt, DEVICE_FIELDS, dropLimits, edits, read } from "./saving.js";
import { findStrategy, resultStrategies } from "./strategies.js";
import { card, heading, labelled } from "./widgets.js";

const EFFORTS = ["auto", "off", "none", "minimal", "low", "medium", "high", "xhigh", "max"];

export async function settingsPage() {
  const form = h("div.settings.stack");
  const [upper, lower] = [h("div.stack"), h("div.stack")];
  const bar = saveBar(form, redraw);

  async function redraw(deletedPreset) {
    const strategies = await getAll("strategies");
    if (deletedPreset) {
      const isOrphan = (id) => findStrategy([{ id: `custom:${deletedPreset}` }], id) && !findStrategy(strategies, id);
      dropLimits(edits.names("strategies").filter(isOrphan));
    }
    keepingInput(form, () => {
      const halves = (...cards) => h("div.halves", null, cards);
      fill(upper, generalCard(strategies), limitsCard(strategies), halves(mappingCard(strategies), customCard()));
      fill(lower, chainsCard(strategies, redraw), storeCard(), halves(deviceCard(), lifeCard()));
    });
    markEdited(form);
  }

  // Unsaved edits keep the state that they were made on, so that saving them still meets any conflict.
  if (!edits.changes.length) {
    const current = await read();
    if (!edits.changes.length) adopt(current);
  }
  const [presets] = await Promise.all([presetsCard(redraw), redraw()]);
  form.addEventListener("edited", () => markEdited(form));
  markEdited(fill(form, upper, presets, lower));
  return [heading(t("page.settings")), form, bar];
}

/** Runs `replace`, and puts back the focus, the caret and any half-typed name, as the user may be typing. */
function keepingInput(form, replace) {
  const twinOf = ({ dataset, name }) =>
    form.querySelector(dataset.path ? `[data-path=${CSS.escape(dataset.path)}]` : `[name=${CSS.escape(name)}]`);
  const named = [...form.querySelectorAll("input[name]")];
  const focused = document.activeElement.closest("[data-path], input[name]");
  const { selectionStart, selectionEnd, scrollTop } = focused ?? {};
  replace();
  for (const input of named) twinOf(input).value = input.value;
  const twin = focused && twinOf(focused);
  if (!twin) return;
  twin.focus({ preventScroll: true });
  if (Number.isInteger(selectionStart)) twin.setSelectionRange(selectionStart, selectionEnd);
  twin.scrollTop = scrollTop;
}

function generalCard(strategies) {
  const efforts = h(
    "datalist",
    { id: "efforts" },
    EFFORTS.map((value) => h("option", { value })),
  );
  return card(
    t("general.title"),
    t("general.hint"),
    field(["enabled"], toggle),
    h(
      "div.fields",
      null,
      defaultChoice("strategy", strategies),
      defaultChoice("results", resultStrategies(strategies)),
      field(["lineNumbers"], choice, named("lineNumbers", "thin", "keep")),
    ),
    h(
      "div.fields",
      null,
      field(["fallback"], choice, named("fallback", "original", "distill")),
      field(["reasoningEffort"], text, "input", { list: efforts.id }),
    ),
    h("p.hint", null, t("setting.results.hint")),
    efforts,
  );
}

function defaultChoice(key, strategies) {
  const unset = { id: "", label: t("setting.unset"), purpose: t(`setting.${key}.unset`), isTranslated: true };
  return labelled(t(`setting.${key}`), ...strategyChoice([key], [unset, ...strategies]));
}

function customCard() {
  return card(
    t("custom.title"),
    null,
    field(["customText"], text, "textarea", { rows: 3 }),
    field(["presetAccept"], choice, named("accept", "different", "shorter")),
  );
}

function storeCard() {
  return card(
    t("store.title"),
    t("store.hint"),
    h("div.halves", null, field(["secretPatterns"], lines), field(["retentionDays"], numeric)),
  );
}

function deviceCard() {
  return card(
    t("device.title"),
    null,
    field(["device", "enabled"], toggle),
    field(["device", "includeSubagents"], toggle),
    deviceFields(),
  );
}

/** The service reads an empty list as all fields, so the last box cannot be cleared. */
function deviceFields() {
  const pathOf = (name) => ["device", "fields", name];
  const boxes = DEVICE_FIELDS.map((value) =>
    tied(pathOf(value), h("input", { type: "checkbox", value, checked: edits.value(pathOf(value)), oninput })),
  );
  function oninput({ target }) {
    if (boxes.some((box) => box.checked)) edits.set(pathOf(target.value), target.checked);
    else target.checked = true;
  }
  const chips = h(
    "div.chips",
    null,
    boxes.map((box) => h("label.chip", null, box, box.value)),
  );
  const hint = h("p.hint", null, t("setting.device.fields.hint"));
  return h("fieldset", null, h("legend", null, t("setting.device.fields")), chips, hint);
}

function lifeCard() {
  return card(
    t("life.title"),
    null,
    field(["life", "enabled"], toggle),
    h(
      "div.fields",
      null,
      field(["life", "windowHours"], numeric),
      field(["life", "maxChars"], numeric),
      field(["life", "language"], choice, [["", t("world.language")], ...named("language", "zh", "en")]),
    ),
  );
}

function named(family, ...values) {
  return values.map((value) => [value, t(`${family}.${value}`)]);
}
