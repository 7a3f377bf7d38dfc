// Shows the tokens and money in a reply of /v1/stats. It calls an estimate an estimate, and a loss a loss.

import { h } from "./dom.js";
import { dollars, number, percent } from "./format.js";
import { t } from "./language.js";
import { disclosure, notice, numberCell, numberHead, stackedRow, table, tile } from "./widgets.js";

// The parts that add up to `tokensSaved`.
const SIGNS = { resultsRemoved: 1, thinkingRemoved: 1, recalled: -1, resent: -1 };

/** Says why nothing was saved, if so, and what else kept Pith from shortening. */
export function whyNotSaved({ whyNoSaving, money, dryRun, explanations, secrets }) {
  const text = (reason, detail) => t(`why.${reason}`, {}, t(`reason.${reason}`, {}, detail));
  const isListed = (name) => whyNoSaving.some(({ reason }) => reason === name);
  const reasons = whyNoSaving.map(({ reason, detail }) => h("li", null, text(reason, detail)));
  const remarks = Object.entries((money ?? dryRun)?.unchanged ?? {})
    .filter(([reason]) => !isListed(reason))
    .map(([reason, count]) => t("money.unchanged", { count, why: text(reason, explanations[reason] ?? reason) }));
  if (secrets) remarks.push(t("money.secrets", { count: secrets }));
  return [
    reasons.length > 0 && notice("warn", t("money.noSaving"), h("ul.plain", null, reasons)),
    remarks.map((remark) => h("p.hint", null, remark)),
  ];
}

export function moneySections({ money, dryRun }) {
  const dryTitle = h("header", null, h("h2", null, t("money.dryRun")), h("p.hint", null, t("money.dryRun.hint")));
  return [
    money && h("section.money", null, figures(money, "money")),
    dryRun && h("section.money", null, dryTitle, figures(dryRun, "money.dry")),
  ];
}

/** A table cell with a saving or a loss: in money where the model has a price, and otherwise in tokens. */
export function savingCell({ saved, savedShare, tokensSaved, unshortened }) {
  const [amount, share] = saved === null ? [tokensSaved, tokensSaved / unshortened.input] : [saved, savedShare];
  const size = saved === null ? t("money.tokens", { count: Math.abs(amount) }) : dollars(Math.abs(amount));
  const text = amount < 0 ? t("money.loss", { size }) : size;
  return h(
    "td.number",
    { "data-status": amount < 0 && "failed" },
    text,
    h("small.share", null, absolutePercent(share)),
  );
}

/** `family` starts the keys of the words that differ in a dry run. */
function figures(money, family) {
  const { usage, unshortened, requests, estimatedRequests, cost, saved, tokensSaved } = money;
  const basis = t(estimatedRequests ? "money.basis.estimated" : "money.basis.measured");
  function outcome(name, amount, size, hint) {
    const tone = amount !== 0 && (amount < 0 ? "bad" : "good");
    return tile([t(`${family}.${name}`), tag(t("money.basis.estimated"))], `≈\u202f${size}`, hint, tone);
  }
  const priced = cost !== null && [
    tile(
      [t("money.spent"), tag(basis)],
      dollars(cost),
      t("money.spent.hint", { count: requests - money.unpricedRequests }),
    ),
    outcome(
      saved < 0 ? "lost" : "saved",
      saved,
      dollars(Math.abs(saved)),
      t("money.saved.hint", { share: absolutePercent(money.savedShare), whole: dollars(money.costUnshortened) }),
    ),
  ];
  const tokens = [
    tile(
      [t("money.input"), tag(basis)],
      number(usage.input),
      t("money.input.hint", { share: percent(usage.cached / usage.input), output: usage.output }),
    ),
    outcome(
      tokensSaved < 0 ? "tokensAdded" : "tokensSaved",
      tokensSaved,
      number(Math.abs(tokensSaved)),
      t("money.saved.hint", { share: absolutePercent(tokensSaved / unshortened.input), whole: unshortened.input }),
    ),
  ];
  const remarks = caveats(money).map((text) => h("p.hint", null, text));
  return [h("dl.tiles.lead", null, priced, tokens), remarks, breakdown(money)];
}

function caveats({ estimatedRequests, unpricedRequests, cost, models, rewriterCost, rewriterUnpricedTokens }) {
  const unpriced = models.filter((one) => one.cost === null).map(modelName);
  const values = { count: unpricedRequests, models: [...new Set(unpriced)].join(", ") };
  return [
    estimatedRequests > 0 && t("money.noUsage", { count: estimatedRequests }),
    unpricedRequests > 0 && t(cost === null ? "money.noPrice" : "money.somePrices", values),
    cost !== null && rewriterCost > 0 && t("money.rewriter", { cost: dollars(rewriterCost) }),
    cost !== null && rewriterUnpricedTokens > 0 && t("money.rewriter.noPrice", { count: rewriterUnpricedTokens }),
  ].filter(Boolean);
}

function breakdown(money) {
  const keys = ["money.requests", "money.input", "money.cached", "money.output", "money.spent", "saved.estimate"];
  const labels = keys.map((key) => t(key));
  const row = (one) =>
    stackedRow(labels, h("th", { scope: "row" }, h("code", null, modelName(one))), [
      ...[one.requests, one.usage.input, one.usage.cached, one.usage.output].map(number).map(numberCell),
      numberCell(one.cost === null ? t("money.unpriced") : dollars(one.cost)),
      savingCell(one),
    ]);
  const rewriter =
    money.cost !== null &&
    money.rewriterCost > 0 &&
    stackedRow(labels, h("th", { scope: "row" }, t("selftest.rewriter")), [
      ...labels.slice(1).map(() => numberCell()),
      savingCell({ saved: -money.rewriterCost, savedShare: money.rewriterCost / money.costUnshortened }),
    ]);
  const grid = table(
    t("money.model"),
    [t("money.model"), ...labels.map(numberHead)],
    [money.models.map(row), rewriter],
  );
  grid.classList.add("stacked");
  const part = (amount, words, total = "") => [
    h(`dt.number${total}`, null, number(amount || 0)),
    h(`dd${total}`, null, words),
  ];
  const sum = [
    Object.entries(SIGNS).map(([name, sign]) => part(sign * money[name], t(`money.${name}`, money))),
    part(money.tokensSaved, t(money.tokensSaved < 0 ? "money.sum.added" : "money.sum.saved"), ".total"),
  ];
  const cache = money.cacheLost > 0 && h("p.hint", null, t("money.cacheLost", { count: money.cacheLost }));
  return disclosure(t("money.breakdown"), h("div.card", null, grid, h("dl.legend.sum", null, sum), cache));
}

/** Returns the table of /v1/stats/projects, unless no session has named its agent or folder. */
export function projectsCard({ items }) {
  const labels = ["money.project", "money.requests", "money.spent", "saved.estimate"].map((key) => t(key));
  const row = ({ agent, folder, money }) =>
    stackedRow(labels, h("th", { scope: "row" }, agent ?? "-"), [
      h("td", null, folder ?? "-"),
      numberCell(number(money.requests)),
      numberCell(money.cost === null ? "-" : dollars(money.cost)),
      savingCell(money),
    ]);
  const heads = [t("money.agent"), labels[0], ...labels.slice(1).map(numberHead)];
  const grid = table(t("money.projects"), heads, items.map(row));
  grid.classList.add("stacked");
  return items.some((one) => one.agent || one.folder) && h("div.card", null, h("h2", null, t("money.projects")), grid);
}

function tag(text) {
  return h("span.basis", null, text);
}

function absolutePercent(share) {
  return percent(share === null ? null : Math.abs(share));
}

function modelName({ model }) {
  return model ?? t("money.unnamed");
}
