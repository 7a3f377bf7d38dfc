// Runs the rewrite of one thinking block or tool result.

/** @import { Attempt, Plugin, Rewrite, Route, Session } from "./types.js" */

import { agentPresetOf } from "./host.js";
import { exchange, Outage } from "./http.js";
import { countChars, digest, safeId } from "./ids.js";
import { waitAtMost } from "./waiting.js";

const MAX_TEXT_BYTES = 1024 * 1024;
export const MAX_ATTEMPTS = 8;
// A request outlives the turn's wait, so that a late answer can still be used.
const REQUEST_TIMEOUT_MS = 31_000;
const STATUSES = ["replaced", "kept", "skipped", "failed", "needs-model"];

/** @param {any} reply */
export function isRewrite(reply) {
  if (!STATUSES.includes(reply.status) || typeof reply.text !== "string") return false;
  if (reply.status === "replaced") return reply.text.trim() !== "";
  return reply.status !== "needs-model" || ["id", "system", "prompt"].every((f) => typeof reply.call?.[f] === "string");
}

/**
 * Gives the part of the wait that a model may use. The service needs the rest to check and archive the answer.
 *
 * @param {number} waitMs
 */
export function modelShare(waitMs) {
  return waitMs - Math.min(2000, waitMs / 4);
}

export class Rewriting {
  #plugin;
  #step;
  #sessionId;
  #blockId;
  #started = performance.now();
  #waitMs;
  #abandoned = new AbortController();
  #usedModel = false;
  /** @type {Promise<string | undefined>} */
  #result;

  /**
   * Starts the rewrite at once.
   *
   * @param {Plugin} plugin
   * @param {{ session: Session, options: Route & { signal?: AbortSignal } }} step
   * @param {string} text
   * @param {{ index?: number, kind?: string, callId?: string, tool?: string, arguments?: unknown }} fields More fields
   *   for the request.
   */
  constructor(plugin, step, text, fields) {
    this.fields = fields;
    this.text = text;
    this.#plugin = plugin;
    this.#step = step;
    this.#sessionId = safeId(step.session.id);
    this.#blockId = digest(text);
    this.#waitMs = plugin.config.waitMs;
    this.#result = this.#run().catch((error) => {
      if (error instanceof Outage && !this.#abandoned.signal.aborted) plugin.service.failed(error, { rewrite: true });
      return plugin.notices.failed(error);
    });
  }

  /**
   * Waits for the answer, the time limit or Esc. A late answer is still used if it is there when this is called.
   *
   * @returns {Promise<string | undefined>} The rewrite, if there is one.
   */
  async wait() {
    const { signal } = this.#step.options;
    const answer = this.#result.then((text) => ({ text }));
    // The wait grows once the service has asked for a model.
    do {
      const answered = await waitAtMost(answer, this.#left(this.#waitMs), signal);
      if (answered || signal?.aborted) return answered?.text;
    } while (this.#left(this.#waitMs) > 0);
    const option = this.#usedModel ? "modelWaitMs" : "waitMs";
    const late = new Outage(`the service did not answer within ${this.#waitMs} ms (${option})`);
    this.#plugin.service.failed(late, { rewrite: true });
    this.abandon();
    return undefined;
  }

  /** Stops the model. */
  abandon() {
    this.#abandoned.abort();
  }

  /** @param {number} ms Counted from the block's end. */
  #left(ms) {
    return Math.max(0, Math.floor(this.#started + ms - performance.now()));
  }

  async #run() {
    const { config, model, secrets, service } = this.#plugin;
    if (Buffer.byteLength(this.text) > MAX_TEXT_BYTES) throw new Error("a block of over 1 MiB was left as it is.");
    if (/\p{Surrogate}/u.test(this.text)) throw new Error("a block that is not valid Unicode was left as it is.");
    service.checkPause();
    const { index, kind, tool } = this.fields;
    if (await secrets.areIn(this.text, tool, this.fields.arguments)) {
      const block = { sessionId: this.#sessionId, blockId: this.#blockId, chars: countChars(this.text) };
      return void service.record({ code: "secret", ...block, index, kind, tool });
    }
    /** @type {Attempt[]} */
    const attempts = [];
    let reply = await this.#post(attempts);
    while (reply.status === "needs-model" && reply.call && attempts.length < MAX_ATTEMPTS) {
      if (this.#abandoned.signal.aborted) return undefined;
      this.#usedModel = true;
      this.#waitMs = config.modelWaitMs;
      const attempt = await model.answer(reply.call, {
        route: this.#step.options,
        sessionId: this.#sessionId,
        timeoutMs: this.#left(modelShare(this.#waitMs)),
        signal: this.#abandoned.signal,
      });
      if (this.#abandoned.signal.aborted) return undefined;
      attempts.push(attempt);
      reply = await this.#post(attempts);
    }
    if (!this.#abandoned.signal.aborted) this.#note(reply, attempts.at(-1));
    return reply.status === "replaced" ? reply.text : undefined;
  }

  /**
   * @param {Attempt[]} attempts
   * @returns {Promise<Rewrite>}
   */
  async #post(attempts) {
    const body = {
      sessionId: this.#sessionId,
      text: this.text,
      ...this.fields,
      agentPreset: agentPresetOf(this.#plugin.ctx, this.#step.session),
      deadlineMs: this.#left(this.#waitMs),
      rewriter: "caller",
      attempts,
    };
    const expect = (/** @type {Rewrite} */ reply) => isRewrite(reply) && reply.blockId === this.#blockId;
    return exchange(this.#plugin.config, { path: "/v1/rewrite", body, expect, timeoutMs: REQUEST_TIMEOUT_MS });
  }

  /**
   * @param {Rewrite} reply
   * @param {Attempt | undefined} attempt
   */
  #note(reply, attempt) {
    const { notices, service } = this.#plugin;
    const topic = this.fields.kind ?? "thinking";
    const why = (reply.detail ?? String(reply.reason)).replace(/\.$/, "");
    // Count this as an outage: a store that is slow or down would cost every block the whole wait.
    if (reply.status === "failed" && !attempt?.errorCode) throw new Outage(`the service cannot rewrite: ${why}`);
    service.answered({ rewrite: true });
    // After a failed retry, the service may still have completed the first answer.
    if (attempt?.errorCode && reply.status !== "replaced") {
      const failed = `${attempt.model} on ${attempt.provider} failed with ${attempt.errorCode}`;
      const advice = this.fields.kind ? "Run /iot results tidy" : "Run /iot test, or /iot distill";
      notices.tell(topic, `${reply.strategy} shortened nothing: ${failed}. ${advice}.`);
    } else if (reply.reason === "strategy-unusable") {
      notices.tell(topic, `${reply.strategy} cannot run: ${why}.`);
    } else if (reply.status === "replaced") {
      notices.clear(topic);
    }
  }
}
