// Remembers how much was taken out of each tool result, since the harness stores only the shortened text.
// A session's file has one line for each result, with a hash of its call id, its sizes and none of its text.

/** @import { Plugin, Session } from "./types.js" */

import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "./ids.js";
import { describe } from "./notices.js";

export class TidyLog {
  #plugin;
  /** @type {WeakMap<Session, Map<string, number>>} */
  #sessions = new WeakMap();
  /** @type {WeakSet<Session>} The sessions whose next request loses its cache to a compaction of Pith's. */
  compacted = new WeakSet();

  /** @param {Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
  }

  /**
   * @param {Session} session
   * @param {string} callId
   * @param {number} sentBytes
   * @param {number} originalBytes
   */
  add(session, callId, sentBytes, originalBytes) {
    const key = keyOf(callId, sentBytes);
    this.#entries(session).set(key, originalBytes);
    try {
      const file = this.#file(session.id);
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      appendFileSync(file, `${key} ${originalBytes}\n`, { mode: 0o600 });
    } catch (error) {
      const text = `after a restart, the savings on earlier tool results will not be counted: ${describe(error)}`;
      this.#plugin.notices.tell("tidy-log", text);
    }
  }

  /**
   * Gives the size of a result's original. A result that the harness has changed since then counts as not shortened.
   *
   * @param {Session} session
   * @param {string} callId
   * @param {number} sentBytes
   */
  originalBytes(session, callId, sentBytes) {
    return this.#entries(session).get(keyOf(callId, sentBytes)) ?? sentBytes;
  }

  /** @param {Session} session */
  hasAny(session) {
    return this.#entries(session).size > 0;
  }

  /** @param {Session} session */
  #entries(session) {
    let entries = this.#sessions.get(session);
    if (!entries) {
      // A forked session starts with its parent's history.
      const lines = [session.header.parentSession, session.id].flatMap((id) => (id ? this.#lines(id) : []));
      entries = new Map(lines.map(([, key, bytes]) => [key, Number(bytes)]));
      this.#sessions.set(session, entries);
    }
    return entries;
  }

  /** @param {string} sessionId */
  #lines(sessionId) {
    try {
      return [...readFileSync(this.#file(sessionId), "utf8").matchAll(/^(\S+ \d+) (\d+)\n/gm)];
    } catch {
      return [];
    }
  }

  /** @param {string} sessionId */
  #file(sessionId) {
    return join(this.#plugin.config.dataFolder, "tidied", `${digest(sessionId).slice(0, 32)}.txt`);
  }
}

/**
 * @param {string} callId
 * @param {number} sentBytes
 */
function keyOf(callId, sentBytes) {
  return `${digest(callId).slice(0, 16)} ${sentBytes}`;
}
