// Replaces old tool results by notes, between turns and before the harness would pay for a summary.
// `pith dsh compact` decides, and archives the originals.

/** @import { TidyLog } from "./tidy-log.js" */
/** @import { Block, Message, Plugin, Session } from "./types.js" */

import { eventsOf, textBytes } from "./host.js";
import { runPith } from "./pith-command.js";
import { RECALL_RESULT } from "./recall.js";
import { isSigned, providerOf } from "./signatures.js";

const TIMEOUT_MS = 20_000;
// Fewer results than this are not worth starting Python for.
const MIN_BYTES = 8000;
// The harness summarises at about four fifths of its room, so Pith asks before that.
const NEARLY_FULL = 0.7;

export class Compaction {
  #plugin;
  #log;
  /** @type {WeakSet<Session>} The sessions that were nearly full at their last step. Each is asked about once. */
  #full = new WeakSet();

  /**
   * @param {Plugin} plugin
   * @param {TidyLog} log
   */
  constructor(plugin, log) {
    this.#plugin = plugin;
    this.#log = log;
  }

  /**
   * @param {Session} session
   * @param {number} step
   * @param {AbortSignal} signal
   */
  async beforeStep(session, step, signal) {
    const { config: route, tools = [] } = session.requestHeader?.() ?? {};
    if (!route || !tools.some(({ name }) => name === RECALL_RESULT)) return;
    const { context, defaultMaxTokens = 0 } = await this.#plugin.ctx.llm.resolveModelInfo(
      route.provider,
      route.model,
      signal,
    );
    const window = context?.contextWindow ?? Infinity;
    const room = Math.max(window - (route.maxTokens ?? defaultMaxTokens), window / 2);
    const isFull = (this.#plugin.ctx.get("tokenMeter")?.measure(session).totalTokens ?? 0) > NEARLY_FULL * room;
    const hasFilled = isFull && !this.#full.has(session);
    this.#full[isFull ? "add" : "delete"](session);
    if (step !== 1 && !hasFilled) return;

    const messages = session.deriveMessages();
    const results = messages.filter(({ source }) => source?.callId !== undefined);
    // A signature may cover all that comes before it, and this plugin takes no thinking out of a history.
    if (messages.some(({ source }) => isSigned(source?.replayState))) return;
    if (textBytes(results.flatMap(({ content }) => content)) < MIN_BYTES) return;
    const answeredAt = eventsOf(session).findLast(({ type }) => type === "assistant/message")?.time ?? Date.now();
    const input = {
      agent: "dsh",
      session: session.id,
      provider: providerOf(route),
      model: route.model,
      recall: "tool",
      trigger: isFull ? "full" : "turn",
      idleSeconds: (Date.now() - answeredAt) / 1000,
      removesCalls: false,
      messages: messages.map(asChat),
      pinned: results.filter((one) => blocksOf(one).length !== 1).map(({ source }) => source.callId),
    };
    const { edit } = await runPith(this.#plugin, ["dsh", "compact"], { input, signal, timeout: TIMEOUT_MS });
    if (edit) this.#apply(session, new Map(Object.entries(edit.results)), isFull);
  }

  /**
   * Appends a replacement for each result, as the harness's own pruner does. The session's log keeps the old one.
   *
   * @param {Session} session
   * @param {Map<string | undefined, string>} notes By the id of their call.
   * @param {boolean} replacesSummary Then the history would have shrunk anyway, so no saving is counted.
   */
  #apply(session, notes, replacesSummary) {
    const events = eventsOf(session);
    for (const seq of [...session.surface.nodes]) {
      const { type, data } = events[seq];
      const callId = data.message?.source?.callId;
      const text = notes.get(callId);
      if (type !== "tool/result" || !data.message || callId === undefined || text === undefined) continue;
      const [first] = data.message.content;
      const note = [{ type: "text", text }];
      const message = { ...data.message, content: first.content ? [{ ...first, content: note }] : note };
      // Harness 0.1.0 has other names for the ends of a range.
      const range = session.snapshotEvents ? { startSeq: seq, endSeq: seq } : { start: seq, end: seq };
      session.append("compaction/prune", {
        shadowedRange: { start: seq, end: seq },
        shadowedSeqs: [seq],
        shadowedTokenCount: this.#plugin.ctx.get("tokenMeter")?.estimateMessage(data.message) ?? 0,
      });
      const replacing = { surfaceOp: { op: "replace", ...range }, sourceEventSeqs: [seq] };
      session.append("tool/result", { ...data, message }, replacing);
      if (replacesSummary) continue;
      const originalBytes = this.#log.originalBytes(session, callId, textBytes(data.message.content));
      this.#log.add(session, callId, textBytes(note), originalBytes);
      this.#log.compacted.add(session);
    }
  }
}

/**
 * Gives a message's blocks. Harness 0.1 nests those of a tool result in one more block.
 *
 * @param {Message} message
 * @returns {Block[]}
 */
function blocksOf({ content }) {
  return content.flatMap((block) => block.content ?? [block]);
}

/**
 * Gives a message in OpenAI's chat form.
 *
 * @param {Message} message
 */
function asChat(message) {
  const ofType = (/** @type {string} */ type) => blocksOf(message).filter((block) => block.type === type);
  const [content, thinking] = ["text", "reasoning"].map((type) =>
    ofType(type)
      .map(({ text }) => text)
      .join("\n"),
  );
  const callId = message.source?.callId;
  if (callId !== undefined) return { role: "tool", tool_call_id: callId, content };
  const calls = ofType("tool-call").map(({ id, name, arguments: given }) => ({
    id,
    function: { name, arguments: given },
  }));
  return { role: message.role, content, reasoning_content: thinking, tool_calls: calls };
}
