// The /iot command. The service handles the choice of a strategy; `results`, `test` and `stats` are worded here.

/** @import { Originals } from "./originals.js" */
/** @import { Agent, Attempt, CommandResult, Context, Plugin } from "./types.js" */

import { agentPresetOf } from "./host.js";
import { safeId } from "./ids.js";
import { describe, printable } from "./notices.js";
import { ON_ORIGINALS } from "./originals.js";
import { isResultsSetting } from "./results.js";
import { isRewrite, MAX_ATTEMPTS, modelShare } from "./rewriting.js";

const TIMEOUT_MS = 30_000;
const CLEARING = ["auto", "reset", "默认"];
const MORE_COMMANDS = "/iot test tries it on a sample; /iot results is for tool results; /iot stats shows the saving.";

/**
 * @param {Context} ctx
 * @param {Plugin} plugin
 * @param {Originals} originals
 */
export function registerCommand(ctx, plugin, originals) {
  ctx.commands.register({
    name: "iot",
    description: "Choose how Pith shortens this session's thinking and tool results",
    input: { hint: "[<strategy> | auto | results [<strategy>] | test [<strategy>] | stats]" },
    async handler({ agent, rawInput, signal }) {
      if (!agent) return { kind: "error", text: "/iot needs a session." };
      const result = await run(plugin, agent, rawInput.trim(), signal).catch(
        (error) => /** @type {CommandResult} */ ({ kind: "error", text: `Pith: ${describe(error)}` }),
      );
      const standing = [
        ...(plugin.config.rewrite ? [] : ["The plugin's option rewrite is false, so nothing is rewritten."]),
        ...(originals.areSentFor(agent.session) ? [ON_ORIGINALS] : []),
        ...plugin.notices.latest,
      ];
      const lines = standing.filter((line) => !line.startsWith(result.text.replace(/^Pith: /, "")));
      return { kind: result.kind, text: printable([result.text, ...lines.map((line) => `Note: ${line}`)].join("\n")) };
    },
  });
}

/**
 * @param {Plugin} plugin
 * @param {Agent} agent
 * @param {string} input
 * @param {AbortSignal} signal
 * @returns {Promise<CommandResult>}
 */
async function run(plugin, agent, input, signal) {
  const about = { sessionId: safeId(agent.session.id), agentPreset: agentPresetOf(plugin.ctx, agent.session) };
  const [word] = input.split(/\s/);
  const strategy = input.slice(word.length).trim() || undefined;
  if (word === "stats") return stats(plugin, about.sessionId, signal);
  if (word === "results") return results(plugin, about.sessionId, strategy, signal);
  if (word === "test") return selfTest(plugin, agent, { ...about, strategy }, signal);
  const { kind, text } = await plugin.service.callEvenIfPaused({
    path: "/v1/command",
    body: { ...about, input },
    expect: (reply) => ["success", "error"].includes(reply.kind) && typeof reply.text === "string",
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  return { kind, text: input ? text : `${text}\n${MORE_COMMANDS}` };
}

/**
 * Shows or changes the session's strategy for tool results.
 *
 * @param {Plugin} plugin
 * @param {string} sessionId
 * @param {string | undefined} choice
 * @param {AbortSignal} signal
 * @returns {Promise<CommandResult>}
 */
async function results({ service }, sessionId, choice, signal) {
  const change = CLEARING.includes(choice ?? "") ? { method: "DELETE" } : { method: "PUT", body: { results: choice } };
  const reply = await service.callEvenIfPaused({
    ...(choice && change),
    path: `/v1/sessions/${sessionId}/results`,
    expect: isResultsSetting,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  const strategy = reply.results ?? reply.setting;
  const lines = [
    `Tool results: ${strategy} (${reply.results ? "chosen for this session" : "the default"}).`,
    !reply.enabled && "Pith is switched off, so nothing is rewritten. Turn it on with: pith config set enabled true",
    !choice && "/iot results off, tidy, fold or chain:<name> chooses for this session; /iot results auto goes back.",
  ];
  return { kind: "success", text: lines.filter(Boolean).join("\n") };
}

/**
 * Rewrites a sample. A strategy that needs a model gets the same route and time limit as for real thinking.
 *
 * @param {Plugin} plugin
 * @param {Agent} agent
 * @param {{ sessionId: string, agentPreset?: string, strategy?: string }} about
 * @param {AbortSignal} signal
 * @returns {Promise<CommandResult>}
 */
async function selfTest({ config, model, service }, agent, about, signal) {
  const { provider = "", model: name = "" } = agent.session.requestHeader?.()?.config ?? agent.options ?? {};
  const started = performance.now();
  const elapsed = () => Math.round(performance.now() - started);
  /** @type {Attempt[]} */
  const attempts = [];
  const body = { ...about, rewriter: "caller", attempts };
  const post = () =>
    service.callEvenIfPaused({ path: "/v1/self-test", body, expect: isRewrite, timeoutMs: TIMEOUT_MS, signal });

  let reply = await post();
  while (reply.status === "needs-model" && attempts.length < MAX_ATTEMPTS) {
    if (!(config.provider || provider)) throw new Error("this session has no model yet; send it a message first.");
    const timeoutMs = Math.max(0, Math.floor(modelShare(config.modelWaitMs) - elapsed()));
    const route = { provider, model: name };
    attempts.push(await model.answer(reply.call, { route, sessionId: about.sessionId, timeoutMs, signal }));
    reply = await post();
  }

  const last = attempts.at(-1);
  const by = last ? `, with ${last.model} on ${last.provider} (effort ${last.effort})` : "";
  if (!reply.ok) {
    const code = last?.errorCode === "timeout" ? "the model took longer than modelWaitMs allows" : last?.errorCode;
    const why = reply.checks?.store?.ok === false ? reply.checks.store.detail : (code ?? reply.detail ?? reply.reason);
    return { kind: "error", text: `${reply.strategy} did not pass${by}: ${why ?? "an op of the chain was skipped."}` };
  }
  const lines = [`${reply.strategy} works${by}: ${reply.charsIn} → ${reply.charsOut} characters in ${elapsed()} ms.`];
  if (!last && elapsed() > config.waitMs) lines.push(`That is over waitMs (${config.waitMs}); consider raising it.`);
  return { kind: "success", text: [...lines, "", reply.text].join("\n") };
}

/**
 * @param {Plugin} plugin
 * @param {string} sessionId
 * @param {AbortSignal} signal
 * @returns {Promise<CommandResult>}
 */
async function stats({ service }, sessionId, signal) {
  const { totals, complete, money, summary } = await service.callEvenIfPaused({
    path: `/v1/stats?${new URLSearchParams({ sessionId })}`,
    expect: (reply) => typeof reply.totals?.blocks === "number",
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  const lead = money ? [...summary, ""] : [];
  if (!totals.blocks) {
    return { kind: "success", text: [...lead, "No thinking block of this session has reached Pith yet."].join("\n") };
  }
  const { blocks, replaced, kept, skipped, failed, charsIn, charsSaved, latencyMs, usage } = totals;
  const share = charsIn ? Math.round((100 * charsSaved) / charsIn) : 0;
  const reasons = Object.entries(totals.reasons).flatMap(([status, counts]) =>
    Object.entries(counts).map(([reason, count]) => `${count} ${status}: ${reason}`),
  );
  const lines = [
    `Blocks in this session: ${blocks} (${replaced} replaced, ${kept} kept, ${skipped} skipped, ${failed} failed).`,
    `Saved: ${charsSaved} of ${charsIn} characters (${share}%).`,
    totals.results?.blocks &&
      `Of these, tool results: ${totals.results.replaced} shortened, by ${totals.results.charsSaved} characters.`,
    reasons.length && `Reasons: ${reasons.join("; ")}.`,
    latencyMs && `Time: median ${latencyMs.p50} ms, 90th percentile ${latencyMs.p90} ms.`,
    usage.inputTokens && `Rewriter tokens: ${usage.inputTokens} in, ${usage.outputTokens} out.`,
    complete === false && "The ledger was not read to its end, so these figures are too low.",
  ];
  return { kind: "success", text: [...lead, ...lines.filter(Boolean)].join("\n") };
}
