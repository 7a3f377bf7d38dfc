// The self-test: whether live traffic would be rewritten, and whether the store and the rewriter answer.

import { post } from "./api.js";
import { sizes } from "./comparison.js";
import { fill, h } from "./dom.js";
import { explain, t } from "./language.js";
import { errorText } from "./messages.js";
import { strategyOptions } from "./strategies.js";
import { badge, button, card, labelled, notice, select, show, verdictLabels, why } from "./widgets.js";

export function selfTestCard(strategies, readText) {
  const choice = select([["", t("selftest.default")], ...strategyOptions(strategies)], "");
  const result = h("div.stack", { "aria-live": "polite" });

  function run() {
    const body = { strategy: choice.value || undefined, text: readText().trim() ? readText() : undefined };
    fill(result, h("p.hint", null, t("play.running")));
    return show(result, async () => report(await post("self-test", body)));
  }

  const tools = h("div.row", null, button(t("selftest.run"), run));
  return card(t("selftest.title"), t("selftest.hint"), labelled(t("selftest.strategy"), choice), tools, result);
}

function report(reply) {
  const checks = Object.entries(reply.checks);
  const kind = !reply.ok ? "bad" : checks.some(([, { ok }]) => ok === false) ? "warn" : "good";
  // A rewrite that fails the test must not wear the badge of a good one.
  const labels = verdictLabels(reply).filter(({ dataset }) => reply.ok || dataset.status !== "replaced");
  const outcome = h("div.row", null, labels, sizes(reply));
  return [notice(kind, t(`selftest.${kind}`), outcome, why(reply)), h("dl.checks", null, checks.map(checkLine))];
}

function checkLine([name, { ok, detail, cause }]) {
  const status = ok === null ? "unused" : ok ? "ok" : "failed";
  // With a cause, the detail is a sentence that names the rewriter and its error, and then the cause's explanation.
  const { what, fix } = cause ? explain(cause) : {};
  const text = errorText({ message: cause ? detail.split(/(?<=\.) /)[0] : detail, code: `${name}-check` });
  return [
    h("dt", null, t(`selftest.${name}`), " ", badge(status)),
    h("dd.hint", null, text, cause && ` ${what} ${fix}`),
  ];
}
