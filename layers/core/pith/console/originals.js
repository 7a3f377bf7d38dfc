// A session's originals, each beside what was sent in its place, with a search and a filter by kind or fold.

import { keepPlace, readAddress, setParameter } from "./address.js";
import { get, getAll } from "./api.js";
import { originalPane, pane, searchedPane, sizes } from "./comparison.js";
import { h } from "./dom.js";
import { time } from "./format.js";
import { t } from "./language.js";
import { badge, pager, searchBox, select, show, verdictLabels, why } from "./widgets.js";

const PAGE_SIZE = 10;
const KINDS = ["thinking", "tool_result"];

/** `stepsRead` is a promise of the session's requests, oldest first. */
export async function originalsSection(session, stepsRead) {
  const list = h("div.stack");
  const { sessionId } = session;
  const parameter = (name) => readAddress().query.get(name) ?? "";
  const kind = () => (KINDS.includes(parameter("kind")) ? parameter("kind") : "");
  // Only the ledger knows which rewrites never reached the agent.
  const undelivered = getAll("ledger", { sessionId, event: "block-undelivered" }).catch(() => []);

  async function load() {
    const [q, cards] = [parameter("q"), h("div.stack")];
    const fold = Number(parameter("fold"));
    const loadPage = fold
      ? await foldedIn(sessionId, await stepsRead, fold, q)
      : (paging) => get(`sessions/${sessionId}/originals`, { q, kind: kind(), ...paging });
    const more = await pager(cards, PAGE_SIZE, loadPage, (block) => blockCard(block, q, undelivered, stepsRead));
    const nothing = q
      ? "session.noMatch"
      : kind() || fold
        ? "session.noneOfKind"
        : session.replaced
          ? "session.expired"
          : "session.empty";
    return more ? [cards, more] : h("p.card.empty", null, t(nothing));
  }

  async function search(q) {
    if (!(await show(list, load)) || !q) return;
    // The box keeps the focus, and goes to the top of the window so that the first match is in view below it.
    bar.scrollIntoView();
  }

  function onchange({ target: { value } }) {
    setParameter("kind", KINDS.includes(value) && value);
    setParameter("fold", Number(value));
    keepPlace({ shown: 0 });
    show(list, load);
  }

  const kinds = [["", t("kinds.all")], ...KINDS.map((one) => [one, t(`kinds.${one}`)])];
  const filter = select(kinds, kind(), { "aria-label": t("kinds"), onchange });
  stepsRead.then((steps) => {
    for (const [at, { folded }] of steps.entries()) {
      const selected = Number(parameter("fold")) === at + 1;
      if (folded) filter.append(h("option", { value: at + 1, selected }, t("session.foldedIn", { step: at + 1 })));
    }
  });
  const tools = [filter, searchBox(t("session.search"), parameter("q"), search)];
  const bar = h("div.line", null, h("h2", null, t("session.blocks")), h("div.row", null, tools));
  await show(list, load);
  return h("div.stack.originals", null, bar, list);
}

/**
 * Returns the number of the request that first carried a form of a tool result, or 0 if none has yet. A request is
 * recorded when its answer ends, so it is the first one after the form was made.
 */
function stepOf(steps, { t: made, folded }) {
  return steps.findIndex((step) => step.t >= made && (step.folded || !folded)) + 1;
}

/** Returns a function that loads a page of the results that one request folded. */
async function foldedIn(sessionId, steps, step, q) {
  const [events, results] = await Promise.all([
    getAll("ledger", { sessionId, event: "block-replaced" }),
    getAll(`sessions/${sessionId}/originals`, { q, kind: "tool_result" }),
  ]);
  const ids = new Set(events.filter((one) => one.folded && stepOf(steps, one) === step).map((one) => one.blockId));
  const found = results.filter(({ blockId }) => ids.has(blockId));
  return ({ limit, cursor = 0 }) => ({
    items: found.slice(cursor, cursor + limit),
    next: cursor + limit < found.length && cursor + limit,
  });
}

function blockCard(block, query, undelivered, stepsRead) {
  const body = h("div", null, h("p.hint", null, block.excerpt));
  const outcome = h("span.row");
  show(body, async () => {
    const [verdict, lost, steps] = await Promise.all([
      get(`sessions/${block.sessionId}/originals/${block.blockId}`),
      undelivered,
      stepsRead,
    ]);
    const forms = (verdict.forms ?? [verdict]).map((form) => ({
      ...form,
      // Thinking has one form. An event about a tool result has the time of the form that it means.
      undelivered: lost.some(({ blockId, t: at }) => blockId === block.blockId && (!verdict.forms || at === form.t)),
    }));
    if (block.kind === "tool_result") return resultForms(verdict.original, forms, query, steps);
    outcome.append(...verdictLabels(forms[0]));
    const replaced = verdict.status === "replaced";
    const original = originalPane(verdict.original, replaced ? verdict.text : null, query);
    return replaced ? h("div.pair", null, original, searchedPane(t("block.rewrite"), verdict.text, query)) : original;
  });
  const head = h(
    "header.line",
    null,
    h("h3", null, t(`kind.${block.kind}`), block.tool && [" ", h("code.tag", null, block.tool)]),
    h("span.hint", null, time(block.t)),
    outcome,
    h("code.hint", { title: t("block.id") }, block.id),
    block.kind === "thinking" ? sizes(block) : h("span.sizes", null, t("block.chars", { count: block.charsIn })),
  );
  return h("article.card", null, head, block.kind === "thinking" && why(block), body);
}

/** One tool result may be sent in several forms: tidied at first, again after a repeated call, and folded. */
function resultForms(original, forms, query, steps) {
  const charsIn = [...original].length;
  const panes = forms.map((form) => {
    const label = t(form.status !== "replaced" ? "form.whole" : form.folded ? "form.folded" : "form.tidied");
    const step = stepOf(steps, form);
    const facts = [
      step > 0 && h("strong", null, t("form.from", { step })),
      form.undelivered && badge("undelivered"),
      form.strategy.startsWith("chain:") && h("code", null, form.strategy),
    ];
    const legend = h(
      "span.row",
      null,
      facts,
      time(form.t),
      sizes({ ...form, charsIn, charsOut: [...form.text].length }),
    );
    const shown =
      form.status === "replaced" ? searchedPane(label, form.text, query, legend) : pane(label, why(form), legend);
    // A result that goes on unchanged is not archived, so its note is the first form of its call.
    const wasWhole = form.folded && forms.find(({ callId }) => callId === form.callId) === form;
    return [wasWhole && h("p.caption.whole", null, t("form.wasWhole")), shown];
  });
  const first = forms.find(({ status }) => status === "replaced");
  return h("div.pair.output", null, originalPane(original, first?.text, query), h("div.stack", null, panes));
}
