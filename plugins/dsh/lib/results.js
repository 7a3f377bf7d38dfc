// Shortens a tool result before the harness stores it, and gives the agent pith_recall to fetch what was cut.
// A result is sent only after the service has said that its session wants this.

/** @import { TidyLog } from "./tidy-log.js" */
/** @import { Agent, Block, Execution, Plugin, Session, StreamOptions } from "./types.js" */

import { Compaction } from "./compaction.js";
import { textBytes } from "./host.js";
import { exchange } from "./http.js";
import { digest, safeId } from "./ids.js";
import { isRecallTool, RECALL_RESULT, resultRecallTool } from "./recall.js";
import { Rewriting } from "./rewriting.js";
import { waitAtMost } from "./waiting.js";

const OFF = "off";
const SETTING_TIMEOUT_MS = 31_000;
// Tidying less than two markers' worth of text is not worth a request.
const MIN_TIDY_BYTES = 200;
// A call that is repeated within this many steps of a cut asks for what was cut.
const REPEAT_STEPS = 2;
// Arguments with one of these words in their name do not change what a call returns.
const REMARKS = /(?:^|_)(?:description|explanation|justification|reason|timeout|yield|tokens)(?:_|$)/i;

/**
 * @typedef {object} State
 * @property {string} strategy What the service last said.
 * @property {Promise<unknown>} [checking] The check at the start of the turn.
 * @property {number} step
 * @property {StreamOptions} [request] The request that led to the tool calls that are running.
 * @property {Map<string, number>} cuts The step at which each call's result was last cut.
 */

/** @param {any} reply From /v1/sessions/{id}/results. */
export function isResultsSetting(reply) {
  return typeof reply.setting === "string";
}

export class Results {
  #plugin;
  #log;
  #isWanted;
  /** @type {WeakMap<Session, State>} */
  #states = new WeakMap();

  /**
   * @param {Plugin} plugin
   * @param {TidyLog} log
   * @param {(session: Session) => boolean} isWanted
   */
  constructor(plugin, log, isWanted) {
    this.#plugin = plugin;
    this.#log = log;
    this.#isWanted = isWanted;
  }

  listen() {
    const { ctx, config, notices, tools } = this.#plugin;
    ctx.on("session/event", (session, { type }) => {
      if (type !== "turn/start" || !this.#isWanted(session)) return;
      this.#state(session).checking = waitAtMost(this.#check(session), config.waitMs);
    });

    ctx.on(
      "system-prompt/assemble",
      async (_, context, next) => {
        const { agent, signal } = context;
        if (!agent || tools.has(agent, RECALL_RESULT)) return next();
        const state = this.#state(agent.session);
        await waitAtMost(state.checking, config.waitMs, signal);
        // The markers of earlier cuts stay in the context after the setting is switched off.
        if (state.strategy === OFF && !this.#log.hasAny(agent.session)) return next();
        tools.offer(agent, resultRecallTool(this.#plugin));
        // The harness listed the tools before this hook. To add one a step later would cost a cache miss.
        return ctx.get("systemPrompt")?.assemble(context) ?? next();
      },
      { prepend: true },
    );

    const compaction = new Compaction(this.#plugin, this.#log);
    ctx.on(
      "agent/pre-step",
      async ({ agent: { session }, step, signal }, next) => {
        const state = this.#state(session);
        await waitAtMost(state.checking, config.waitMs, signal);
        if (state.strategy === "fold" && this.#isWanted(session)) {
          await compaction.beforeStep(session, step, signal).catch((error) => signal.aborted || notices.failed(error));
        }
        return next();
      },
      { prepend: true },
    );

    ctx.on(
      "tools/post-execute",
      async (execution, result, next) => {
        const decision = await next();
        // The result of a nested call goes to a program, and not to the model.
        if (decision.kind !== "accept" || "value" in decision || execution.parent || !execution.agent) return decision;
        const content = await this.#shorten(execution.agent, execution, decision.content ?? result.content).catch(
          (error) => notices.failed(error),
        );
        return content ? { ...decision, content } : decision;
      },
      { prepend: true },
    );
  }

  /**
   * Notes a step's request, whose tools and route decide what may be done with its tool results.
   *
   * @param {Session} session
   * @param {StreamOptions} request
   */
  beginStep(session, request) {
    const state = this.#state(session);
    if (!state.request && session.header.parentSession) this.#inherit(session, request);
    state.request = request;
    state.step++;
    for (const [call, step] of state.cuts) if (state.step - step > REPEAT_STEPS) state.cuts.delete(call);
  }

  /**
   * Has the service copy the originals that a fork's markers name, so that they stay if its parent is forgotten.
   *
   * @param {Session} session
   * @param {StreamOptions} request
   */
  #inherit(session, { messages }) {
    const ids = [...new Set(JSON.stringify(messages).match(/(?<=pith_recall id=)[0-9a-f]{12}/g))];
    while (ids.length) {
      this.#plugin.service.record({ code: "inherited", sessionId: safeId(session.id), ids: ids.splice(0, 100) });
    }
  }

  /**
   * @param {Agent} agent
   * @param {Execution} execution
   * @param {readonly Block[]} content
   * @returns {Promise<Block[] | undefined>} Undefined if nothing has changed.
   */
  async #shorten({ session }, execution, content) {
    const { name, callId, signal } = execution;
    const state = this.#state(session);
    const { request, cuts } = state;
    if (state.strategy === OFF || isRecallTool(name) || !request?.tools?.some((tool) => tool.name === RECALL_RESULT))
      return;
    if (!state.strategy.startsWith("chain:") && textBytes(content) < MIN_TIDY_BYTES) return;
    const call = identityOf(execution);
    if ((cuts.get(call) ?? Infinity) < state.step || !this.#isWanted(session)) return;
    // The setting may have been switched off while the tool ran.
    if (!(await waitAtMost(this.#check(session), this.#plugin.config.waitMs, signal))) return;

    const fields = { kind: "tool_result", tool: name, callId, arguments: execution.arguments, recall: "tool" };
    const job = { session, options: { provider: request.provider, model: request.model, signal } };
    const shortened = await Promise.all(
      content.map(async (block) => {
        if (block.type !== "text" || !block.text?.trim()) return block;
        const text = await new Rewriting(this.#plugin, job, block.text, fields).wait();
        return text ? { ...block, text } : block;
      }),
    );
    if (shortened.every((block, place) => block === content[place])) return;
    cuts.set(call, state.step);
    this.#log.add(session, callId, textBytes(shortened), textBytes(content));
    return shortened;
  }

  /**
   * Asks whether the session's tool results are to be shortened. A failure means no. It does not pause the rewriting
   * of thinking, which another function serves on Lambda.
   *
   * @param {Session} session
   */
  async #check(session) {
    const { config, service } = this.#plugin;
    try {
      service.checkPause();
      const path = `/v1/sessions/${safeId(session.id)}/results`;
      const reply = await exchange(config, { path, expect: isResultsSetting, timeoutMs: SETTING_TIMEOUT_MS });
      this.#plugin.secrets.learn(reply);
      const strategy = reply.enabled ? String(reply.results ?? reply.setting) : OFF;
      this.#state(session).strategy = strategy;
      return strategy !== OFF;
    } catch {
      return false;
    }
  }

  /** @param {Session} session */
  #state(session) {
    /** @type {State} */
    const state = this.#states.get(session) ?? { strategy: OFF, step: 0, cuts: new Map() };
    this.#states.set(session, state);
    return state;
  }
}

/**
 * Gives the same value for two calls that do the same. The model words a command's `description` anew each time.
 *
 * @param {Execution} execution
 */
export function identityOf({ name, arguments: given }) {
  const entries = Object.entries(given ?? {}).filter(
    ([key]) => !REMARKS.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, "_")),
  );
  return digest(JSON.stringify([name, entries.sort(([one], [other]) => one.localeCompare(other))]));
}
