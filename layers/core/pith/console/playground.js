// The playground: what each strategy makes of a thinking block, and what it would ask a model. Every run is a dry run.

import { get, getAll, post, request } from "./api.js";
import { originalPane, pane, sizes } from "./comparison.js";
import { fill, h } from "./dom.js";
import { same } from "./edits.js";
import { duration } from "./format.js";
import { language, purposeOf, readFile, t } from "./language.js";
import { selfTestCard } from "./selftest.js";
import { button, card, failure, heading, labelled, notice, show, verdictLabels, why } from "./widgets.js";

const MAX_TEXT_BYTES = 1024 * 1024;

// This survives a change of page, so that a limit can be changed in Settings and the same text tried again.
// `replaced` is the text that the sample replaced.
const state = { text: "", replaced: "", chosen: new Set(["distill"]), runs: [] };

export async function playgroundPage() {
  const strategies = (await getAll("strategies")).filter(({ id }) => id !== "off");
  const results = h("div.results");
  const message = h("div", { "aria-live": "polite" });
  const box = h("textarea", { rows: 9, spellcheck: "false", value: state.text, placeholder: t("play.placeholder") });
  const undo = button(t("play.undo"), () => replaceText(state.replaced, ""), { hidden: !state.replaced });
  box.addEventListener("input", () => {
    state.text = box.value;
    message.querySelector(".bad")?.remove();
    markOtherText();
  });

  function drawResults() {
    fill(results, state.runs.map(resultCard));
    markOtherText();
  }

  function markOtherText() {
    for (const note of results.querySelectorAll(".other-text")) note.hidden = state.runs[0].text === state.text;
  }

  function replaceText(text, replaced) {
    Object.assign(state, { text, replaced });
    box.value = text;
    undo.hidden = !replaced;
    markOtherText();
    box.focus();
  }

  async function useSample() {
    const sample = await readFile(language === "zh" ? "sample.zh.txt" : "sample.txt");
    if (sample !== state.text) replaceText(sample, state.text.trim() ? state.text : state.replaced);
  }

  async function compare() {
    const chosen = strategies.filter(({ id, unusable }) => state.chosen.has(id) && !unusable);
    const fault = faultOf(state.text, chosen);
    if (fault) return fill(message, notice("bad", fault));
    fill(message, h("p.hint", null, t("play.running")));
    state.runs = chosen.map(({ id }) => ({ id, text: state.text, ended: dryRun(id, state.text) }));
    drawResults();
    await Promise.allSettled(state.runs.map(({ ended }) => ended));
    fill(message, h("p.hint", null, t("play.done", { count: chosen.length })));
  }

  const run = button(t("play.compare"), compare, { kind: "primary" });
  drawResults();
  box.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run.click());
  const inputs = card(
    t("play.title"),
    t("play.hint"),
    labelled(t("play.text"), box),
    h("fieldset", null, h("legend", null, t("play.strategies")), h("div.chips", null, strategies.map(chip))),
    h(
      "div.row",
      null,
      run,
      button(t("play.sample"), () => show(message, useSample)),
      undo,
      message,
    ),
  );
  return [
    heading(t("page.playground")),
    h(
      "div.bench",
      null,
      inputs,
      selfTestCard(strategies, () => state.text),
    ),
    results,
  ];
}

function faultOf(text, chosen) {
  if (!text.trim()) return t("play.noText");
  if (new Blob([text]).size > MAX_TEXT_BYTES) return t("play.tooLarge");
  return chosen.length ? null : t("play.noStrategy");
}

function chip(strategy) {
  const { id, unusable, needsModel } = strategy;
  const onchange = (event) => (event.target.checked ? state.chosen.add(id) : state.chosen.delete(id));
  const box = h("input", {
    type: "checkbox",
    checked: state.chosen.has(id) && !unusable,
    disabled: Boolean(unusable),
    onchange,
  });
  return h(
    "label.chip",
    { title: unusable ? t("strategy.notSetUp") : purposeOf(strategy) },
    box,
    id,
    needsModel && h("small", null, t("play.model")),
  );
}

/** The setup is read at the same time as the run, so that both come from the same settings. */
async function dryRun(strategy, text) {
  const [{ data: reply, ms }, setup] = await Promise.all([
    request("POST", "rewrite", { body: { sessionId: "playground", text, strategy, dryRun: true } }),
    readSetup(strategy, text),
  ]);
  return { reply, ms, setup };
}

/** Returns everything saved that decides what a strategy makes of a text. */
async function readSetup(strategy, text) {
  const [described, settings] = await Promise.all([post("strategies/prompt", { strategy, text }), get("settings")]);
  const { enabled, fallback, presetAccept, reasoningEffort, strategies } = settings;
  const forModels = described.needsModel && [fallback, presetAccept, reasoningEffort];
  return { described, others: [enabled, forModels, strategies.distill?.keep] };
}

function resultCard({ id, text, ended }, _, runs) {
  const head = h("header.line", null, h("h2", null, h("code", null, id)));
  const body = h("div.stack", null, h("p.hint", null, t("play.running")));
  const otherText = h("p.other-text.outdated", null, t("play.otherText"));
  const stale = h("p.stale.outdated", { hidden: true }, t("play.stale"));
  ended.then(
    ({ reply, ms, setup }) => {
      const cost = [duration(ms), reply.usage && t("play.tokens", reply.usage)].filter(Boolean).join(" · ");
      const texts = reply.status === "replaced" && compared(text, reply.text, runs.length > 1);
      head.append(verdictLabels(reply).at(-1));
      fill(
        body,
        h("div", null, sizes(reply), h("p.hint", null, cost)),
        why(reply),
        texts,
        promptDetails(setup.described),
      );
      async function check() {
        // A refusal means that the preset or chain is gone.
        const now = await readSetup(id, text).catch((error) => error.uncertain && setup);
        stale.hidden = same(now, setup);
      }
      stale.addEventListener("check", check);
      check();
    },
    (error) => fill(body, failure(error)),
  );
  return h("article.card", { "aria-label": id }, head, stale, otherText, body);
}

// The strategy may have been changed in another tab, or from a terminal.
addEventListener("focus", () => {
  for (const note of document.querySelectorAll(".results .stale")) note.dispatchEvent(new Event("check"));
});

/** When several results stand side by side, there is no room for the original next to each. */
function compared(original, rewrite, isNarrow) {
  const panes = [originalPane(original, rewrite), pane(t("block.rewrite"), rewrite)];
  if (!isNarrow) return h("div.pair", null, panes);
  return [panes[1], h("details", null, h("summary", null, t("play.kept")), panes[0])];
}

function promptDetails({ call, ops, limits }) {
  const numbers = Object.entries(limits).map(([name, value]) => `${name} ${value}`);
  const added = call?.answerSchema && h("div.code", null, pane(t("play.structured"), call.answerSchema.description));
  const content = call
    ? [h("div.pair.code", null, pane(t("play.system"), call.system), pane(t("play.user"), call.prompt)), added]
    : [h("p.hint", null, t("play.noPrompt")), ops && h("div.code", null, pane(t("chains.ops"), JSON.stringify(ops)))];
  const summary = h("summary", null, t(call ? "play.prompt" : "play.rules"));
  return h(
    "details",
    null,
    summary,
    h("div.stack", null, h("p.hint", null, h("code", null, numbers.join(" · "))), content),
  );
}
