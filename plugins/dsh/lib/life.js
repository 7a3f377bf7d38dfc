// The simulated life: a turn's notice, the world's new day, and the tool life_react. They need a .life/ folder.

/** @import { Agent, Attempt, Plugin, Tool } from "./types.js" */

import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { directoryOf, SOURCE, TEXT_OUTPUT, textArgument, userMessage } from "./host.js";
import { LifeSync } from "./life-sync.js";
import { describe } from "./notices.js";
import { waitAtMost } from "./waiting.js";

// The share of contextWaitMs for syncing and for making the day. What is left of either goes on in the background.
const SYNC_SHARE = 0.6;
const TOOL_TIMEOUT_MS = 30_000;
const MAX_SUMMARY_CHARS = 120;
const MAX_RECEIPTS = 10_000;
// No turn waits for the model that tells a day, so it may take long.
const TELLING_MS = 120_000;
const MAX_CALLS = 4;
const CLOSE_MS = 1000;

export class Life {
  #plugin;
  /** @type {Map<string, LifeSync>} */
  #syncs = new Map();
  /** @type {Map<LifeSync, Promise<unknown>>} The days that are being made. */
  #advancing = new Map();
  #closing = new AbortController();

  /** @param {Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
    // When the harness exits, the deck finishes a day that the model is still telling. Else short runs would get none.
    plugin.ctx.effect(() => () => {
      this.#closing.abort();
      return waitAtMost(Promise.all(this.#advancing.values()), CLOSE_MS);
    });
  }

  /** Gives each new agent life_react. The pre-step hook would be too late, as the step's tools are listed by then. */
  offerTool() {
    const { ctx, notices, tools } = this.#plugin;
    ctx.on("agent/created", ({ agent }) => {
      try {
        if (this.#syncOf(agent)) tools.offer(agent, this.#tool());
      } catch (error) {
        notices.failed(error);
      }
    });
  }

  /**
   * @param {Agent} agent
   * @param {AbortSignal} signal
   */
  async notice(agent, signal) {
    const { config, notices, service } = this.#plugin;
    const sync = this.#syncOf(agent);
    if (!sync) return undefined;
    this.#plugin.tools.offer(agent, this.#tool());
    service.checkPause();
    const until = performance.now() + config.contextWaitMs;
    const synced = sync.run().then(
      ({ due }) => due && this.#advanceOnce(sync, agent),
      (error) => notices.failed(error),
    );
    await waitAtMost(synced, config.contextWaitMs * SYNC_SHARE, signal);
    // Receipts live in the history, so they outlast a restart and go when compaction drops their notice.
    const receipts = agent.session
      .deriveMessages()
      .flatMap(({ source }) => (source?.kind === SOURCE && source.receipt ? [source.receipt] : []));
    const { inject, text, summary, receipt, problems } = await service.call({
      path: `${sync.route}/context?advance=false`,
      body: { receipts: receipts.slice(-MAX_RECEIPTS), now: localTime() },
      expect: (reply) => typeof reply.text === "string" && typeof reply.summary === "string",
      timeoutMs: until - performance.now(),
      signal,
    });
    for (const { day, message } of problems ?? []) notices.failed(`${sync.file(day)}: ${message}`);
    if (!inject) return undefined;
    return userMessage(text, { form: "notice", summary: summary.slice(0, MAX_SUMMARY_CHARS), receipt });
  }

  /**
   * Starts to make the world's day, unless another turn has.
   *
   * @param {LifeSync} sync
   * @param {Agent} agent
   */
  #advanceOnce(sync, agent) {
    if (!this.#advancing.has(sync)) {
      const work = this.#advance(sync, agent).catch((error) => this.#plugin.notices.failed(error));
      this.#advancing.set(
        sync,
        work.finally(() => this.#advancing.delete(sync)),
      );
    }
    return this.#advancing.get(sync);
  }

  /**
   * Has the service make the world's day, and makes its model calls through the harness.
   *
   * @param {LifeSync} sync
   * @param {Agent} agent
   */
  async #advance(sync, agent) {
    const { config, model, notices, service } = this.#plugin;
    const own = agent.session.requestHeader?.()?.config ?? agent.options ?? {};
    const route = { provider: config.provider || own.provider || "", model: config.model || own.model || "" };
    /** @type {Attempt[]} */
    const attempts = [];
    const post = () =>
      service.call({
        path: `${sync.route}/advance`,
        body: { rewriter: route.provider && route.model ? "caller" : "service", attempts },
        expect: (reply) => typeof reply.day === "string" && (reply.status !== "needs-model" || reply.call),
        timeoutMs: TOOL_TIMEOUT_MS,
      });
    let reply = await post();
    while (reply.status === "needs-model" && attempts.length < MAX_CALLS) {
      const job = { route, sessionId: agent.session.id, timeoutMs: TELLING_MS, signal: this.#closing.signal };
      attempts.push(await model.answer(reply.call, job));
      reply = await post();
    }
    // Another engine may have been first. Its day comes down all the same.
    if (reply.document?.engine !== "pith") return;
    const fault = reply.status === "made" && reply.document.teller?.fault;
    if (fault && !this.#closing.signal.aborted) notices.failed(`the deck told day ${reply.day}, because ${fault}`);
    sync.run().catch((error) => notices.failed(error));
  }

  /** @param {Agent} agent */
  #syncOf(agent) {
    const directory = directoryOf(this.#plugin.ctx, agent.session);
    if (!directory || !statSync(join(directory, ".life"), { throwIfNoEntry: false })?.isDirectory()) return undefined;
    const root = realpathSync.native(directory);
    if (!this.#syncs.has(root)) this.#syncs.set(root, new LifeSync(this.#plugin, root));
    return this.#syncs.get(root);
  }

  /** @returns {Tool} */
  #tool() {
    return {
      name: "life_react",
      description:
        "Record how you feel, what you think or what you do about an event of your simulated life. Give at least one " +
        "of them, or a choice. A part that you leave out stays as it is, and an empty one is cleared.",
      parameters: {
        type: "object",
        properties: {
          eventId: { type: "string", description: "The id that the life notice shows." },
          feeling: { type: "string", description: "How the event makes you feel." },
          thought: { type: "string", description: "What you make of it." },
          choice: { type: "string", description: "One of the event's choices, or its number." },
          action: { type: "string", description: "What you did, or have decided to do." },
        },
        required: ["eventId"],
        additionalProperties: false,
      },
      output: TEXT_OUTPUT,
      execute: (args, { agent, signal }) => this.#react(args, agent, signal),
    };
  }

  /**
   * @param {Record<string, unknown>} args
   * @param {Agent | undefined} agent
   * @param {AbortSignal} signal
   */
  async #react(args, agent, signal) {
    const { config, notices, service } = this.#plugin;
    const sync = agent && this.#syncOf(agent);
    if (!sync) throw new Error("life_react: the working directory has no .life folder");
    const [eventId = "", feeling, thought, choice, action] = ["eventId", "feeling", "thought", "choice", "action"].map(
      (name) => textArgument(args, name),
    );
    const synced = sync.run().catch((error) => notices.failed(error));
    await waitAtMost(synced, config.contextWaitMs, signal);
    const { day, message } = await service.callEvenIfPaused({
      path: `${sync.route}/react`,
      body: { eventId, feeling, thought, choice, action },
      expect: (reply) => typeof reply.message === "string",
      timeoutMs: TOOL_TIMEOUT_MS,
      signal,
    });
    const written = sync.run().then(({ skipped }) => skipped.find((problem) => problem.day === day)?.message, describe);
    const fault = await waitAtMost(written, 2 * TOOL_TIMEOUT_MS, signal);
    return fault ? `${message}\nThe reaction is kept, but the file does not have it yet: ${fault}` : message;
  }
}

/** Gives the time with this machine's UTC offset, which the service uses for events that name no zone. */
function localTime() {
  const now = new Date();
  const east = -now.getTimezoneOffset();
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${new Date(now.getTime() + east * 60_000).toISOString().slice(0, 19)}${east < 0 ? "-" : "+"}${offset}`;
}
