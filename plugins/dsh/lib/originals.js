// Handles a provider that refuses rewritten thinking: the request is sent again with the originals, and if that works
// the session stays on them. They come from the session's own log, so this needs no service and still works after
// `pith forget`.

/** @import { Chunk, Chunks, Failure, Message, Plugin, Session, StreamOptions } from "./types.js" */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { writePrivate } from "./files.js";
import { digest, safeId } from "./ids.js";
import { describe, say } from "./notices.js";
import { originalsReader } from "./session-log.js";

const ABOUT_THINKING = /reasoning|thinking|thought|signature|思考|推理/i;
export const ON_ORIGINALS =
  "The provider refused a history with rewritten thinking and accepted the originals, so this session stays on them.";

export class Originals {
  #plugin;
  /** @type {WeakSet<StreamOptions>} */
  #resent = new WeakSet();
  /** @type {WeakMap<Session, boolean>} */
  #held = new WeakMap();

  /** @param {Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
  }

  /** @param {StreamOptions} options */
  isResent(options) {
    return this.#resent.has(options);
  }

  /**
   * Says whether the session has gone back to its originals.
   *
   * @param {Session} session
   */
  areSentFor(session) {
    if (!this.#held.has(session)) this.#held.set(session, existsSync(this.#marker(session)));
    return this.#held.get(session) === true;
  }

  /**
   * @param {Session} session
   * @param {StreamOptions} options
   * @param {() => Chunks} next
   * @returns {Chunks}
   */
  async *send(session, options, next) {
    if (this.areSentFor(session)) {
      const messages = restore(session, options.messages);
      yield* messages ? this.#resend({ ...options, messages }) : next();
      return;
    }
    /** @param {Failure} failure @param {Chunk[]} refusal */
    const fallBack = (failure, refusal) => {
      const messages = judge(failure, options.model) !== "unrelated" && restore(session, options.messages);
      if (!messages) return refusal;
      return onFailure(
        this.#resend({ ...options, messages }),
        // A second 400 shows that the rewrites were not the cause. The harness may retry any other failure.
        (again, second) => (judge(again, options.model) === "unrelated" ? second : refusal),
        () => this.#hold(session, options),
      );
    };
    yield* onFailure(next(), (failure, refusal) =>
      judge(failure, options.model) === "unexplained" && restore(session, options.messages)
        ? onFailure(this.#resend({ ...options }), fallBack)
        : fallBack(failure, refusal),
    );
  }

  /**
   * Sends a changed request as a new call, because the harness ignores options that are passed to `next`.
   *
   * @param {StreamOptions} options
   */
  #resend(options) {
    this.#resent.add(options);
    return this.#plugin.ctx.llm.stream(options);
  }

  /**
   * @param {Session} session
   * @param {StreamOptions} options
   */
  async #hold(session, { provider, model }) {
    const { notices, service } = this.#plugin;
    const about = { sessionId: safeId(session.id), provider, model };
    this.#held.set(session, true);
    say(`session ${session.id}: ${ON_ORIGINALS}`);
    service.record({ code: "provider-refused", ...about });
    await writePrivate(this.#marker(session), { v: 1, ...about }).catch((error) =>
      notices.failed(`after a restart, the provider will be sent the rewrites once more: ${describe(error)}`),
    );
  }

  /** @param {Session} session */
  #marker(session) {
    return join(this.#plugin.config.dataFolder, "on-originals", `${digest(session.id).slice(0, 32)}.json`);
  }
}

/**
 * Passes a stream on. If it fails before it has any content, passes on what `instead` gives.
 *
 * @param {Chunks} chunks
 * @param {(failure: Failure, chunks: Chunk[]) => Chunks | Chunk[]} instead
 * @param {() => Promise<void>} [accepted]
 * @returns {Chunks}
 */
async function* onFailure(chunks, instead, accepted) {
  /** @type {Chunk[] | undefined} */
  let opening = [];
  for await (const chunk of chunks) {
    if (!opening) {
      yield chunk;
      continue;
    }
    opening.push(chunk);
    // pi-ai reports usage even for a request that was refused.
    if (chunk.type === "usage") continue;
    if (chunk.type === "finish" && ["error", "aborted"].includes(chunk.reason.kind)) {
      yield* instead(chunk.reason.failure ?? {}, opening);
      return;
    }
    await accepted?.();
    yield* opening;
    opening = undefined;
  }
  yield* opening ?? [];
}

/**
 * Judges a failure as the proxy does. A refusal names the thinking. An unexplained error may be a stray one, so the same
 * request is tried again first. A full context window has another code, and pi-ai gives no status.
 *
 * @param {Failure} failure
 * @param {string} model
 */
export function judge({ code, status = 400, message = "" }, model) {
  if (code !== "INVALID_REQUEST" || status !== 400) return "unrelated";
  const said = ABOUT_THINKING.test(model) ? message.replaceAll(model, "") : message;
  return ABOUT_THINKING.test(said) ? "refusal" : "unexplained";
}

/**
 * @param {Session} session
 * @param {readonly Message[]} history
 * @returns The history with its originals, or undefined if it holds no rewrite.
 */
function restore(session, history) {
  const messages = history.map(originalsReader(session));
  return messages.some((message, place) => message !== history[place]) ? messages : undefined;
}
