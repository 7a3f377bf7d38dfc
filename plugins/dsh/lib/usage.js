// Reports each request's usage, and the sizes of its messages. The service works out the saving from them.

/** @import { TidyLog } from "./tidy-log.js" */
/** @import { Block, Chunks, Message, Plugin, Session, StreamOptions, Usage } from "./types.js" */

import { randomUUID } from "node:crypto";
import { directoryOf, textBytes, totalUsage } from "./host.js";
import { safeId } from "./ids.js";
import { isRecallTool } from "./recall.js";
import { originalsReader } from "./session-log.js";
import { providerOf } from "./signatures.js";

// Only the ratios matter, because the service scales these estimates to the input that the provider reported.
const BYTES_PER_TOKEN = 4;
const MAX_LABEL_CHARS = 1024;

/**
 * @typedef {{ sent: number, unshortened: number, isAnswer?: boolean, isRecall?: boolean }} Row A message's bytes.
 * @typedef {{ usage?: Usage, bytes: number, blocks: Block[] }} Answer
 */

export class UsageReporter {
  #plugin;
  #log;
  #isOnOriginals;
  /** @type {WeakSet<Session>} */
  #named = new WeakSet();
  /** @type {WeakMap<Message, number>} The bytes of each assistant message as the model wrote it. */
  #originalBytes = new WeakMap();

  /**
   * @param {Plugin} plugin
   * @param {TidyLog} log
   * @param {(session: Session) => boolean} isOnOriginals
   */
  constructor(plugin, log, isOnOriginals) {
    this.#plugin = plugin;
    this.#log = log;
    this.#isOnOriginals = isOnOriginals;
  }

  /**
   * Passes the provider's stream on unchanged, and reports the request when the stream ends or is cancelled.
   *
   * @param {Session} session
   * @param {StreamOptions} options
   * @param {Chunks} chunks
   * @returns {Chunks}
   */
  async *watch(session, options, chunks) {
    /** @type {Answer} */
    const answer = { bytes: 0, blocks: [] };
    try {
      for await (const chunk of chunks) {
        if (chunk.type === "usage") answer.usage = chunk.usage;
        else if (chunk.type === "block-end") answer.blocks.push(chunk.block);
        else if (chunk.type === "tool-call-delta") answer.bytes += Buffer.byteLength(chunk.argumentsDelta ?? "");
        else if ("text" in chunk) answer.bytes += Buffer.byteLength(chunk.text);
        yield chunk;
      }
    } finally {
      try {
        this.#report(session, options, answer);
      } catch (error) {
        this.#plugin.notices.failed(error);
      }
    }
  }

  /**
   * @param {Session} session
   * @param {StreamOptions} options
   * @param {Answer} answer
   */
  #report(session, options, answer) {
    const { ctx, service } = this.#plugin;
    const reported = totalUsage(answer.usage ?? {});
    // A request that the provider refused costs nothing.
    if (!reported.input && !answer.bytes) return;
    const sessionId = safeId(session.id);
    if (!this.#named.has(session)) {
      this.#named.add(session);
      const folder = directoryOf(ctx, session)?.slice(0, MAX_LABEL_CHARS).toWellFormed();
      const name = sessionId === session.id ? undefined : session.id.slice(0, MAX_LABEL_CHARS).toWellFormed();
      service.record({ code: "session", sessionId, agent: "dsh", folder, name });
    }
    const rows = this.#rows(session, options).map(({ sent, unshortened, ...kind }) => ({
      sent: toTokens(sent),
      unshortened: toTokens(unshortened),
      ...kind,
    }));
    const moved = !options.purpose && this.#log.compacted.delete(session);
    service.record({
      code: "request",
      id: randomUUID(),
      t: new Date().toISOString(),
      sessionId,
      provider: providerOf(options),
      model: options.model,
      providerUsage: reported.input ? reported : { output: toTokens(answer.bytes) },
      estimated: !reported.input,
      rows,
      folded: moved,
      tokens: { recallAnswer: onlyRecalls(answer.blocks), moved },
      // The service knows which providers discard earlier thinking, and counts no saving for them.
      countsAllThinking: true,
    });
  }

  /**
   * @param {Session} session
   * @param {StreamOptions} options
   * @returns {Row[]}
   */
  #rows(session, { system = "", tools = [], messages }) {
    const unchanged = (/** @type {number} */ bytes) => ({ sent: bytes, unshortened: bytes });
    const withOriginals = originalsReader(session);
    const recalls = new Set();
    return [
      unchanged(Buffer.byteLength(system)),
      ...tools.map((tool) => ({
        ...unchanged(Buffer.byteLength(JSON.stringify(tool))),
        isRecall: isRecallTool(tool.name),
      })),
      ...messages.map((message) => {
        const { role, content, source } = message;
        const sent = textBytes(content);
        if (source?.callId !== undefined) {
          const unshortened = this.#log.originalBytes(session, source.callId, sent);
          return { sent, unshortened, isRecall: recalls.has(source.callId) };
        }
        if (role !== "assistant") return unchanged(sent);
        recalls.clear();
        for (const { type, id, name } of content) if (type === "tool-call" && isRecallTool(name)) recalls.add(id);
        const unshortened = this.#originalBytes.get(message) ?? textBytes(withOriginals(message).content);
        this.#originalBytes.set(message, unshortened);
        const row = this.#isOnOriginals(session) ? unchanged(unshortened) : { sent, unshortened };
        return { ...row, isAnswer: true, isRecall: onlyRecalls(content) };
      }),
    ];
  }
}

/** @param {readonly Block[]} blocks */
function onlyRecalls(blocks) {
  const calls = blocks.filter(({ type }) => type === "tool-call");
  return calls.length > 0 && calls.every(({ name }) => isRecallTool(name));
}

/** @param {number} bytes */
function toTokens(bytes) {
  return Math.round(bytes / BYTES_PER_TOKEN);
}
