// The tools with which an agent fetches originals: pith_recall by a marker's id, and recall_thinking by searching.

/** @import { Plugin, Tool } from "./types.js" */

import { TEXT_OUTPUT, textArgument } from "./host.js";
import { safeId } from "./ids.js";

const TIMEOUT_MS = 20_000;
const LISTED = 10;
const PAGE_CHARS = 8000;
export const RECALL_RESULT = "pith_recall";
const RECALL_THINKING = "recall_thinking";

/**
 * An MCP server's copy of pith_recall has a prefix.
 *
 * @param {string} [name]
 */
export function isRecallTool(name = "") {
  return name.endsWith(RECALL_RESULT) || name === RECALL_THINKING;
}

/**
 * Defines pith_recall. The service does the paging and words the answer.
 *
 * @param {Plugin} plugin
 * @returns {Tool}
 */
export function resultRecallTool({ service }) {
  return {
    name: RECALL_RESULT,
    description: "Fetch what a [pith: …] marker says was cut from a tool result. Use it instead of repeating the call.",
    parameters: {
      type: "object",
      properties: {
        id: { type: "string", description: "The id in the marker." },
        lines: { type: "string", description: "Lines of the original result, such as 10-40." },
        grep: { type: "string", description: "Gives only the lines that hold this text." },
        offset: { type: "integer", description: "Where to go on in one very long line." },
      },
      required: ["id"],
      additionalProperties: false,
    },
    output: TEXT_OUTPUT,
    async execute(args, { agent, signal }) {
      const id = textArgument(args, "id")?.trim() ?? "";
      // It goes into the path, where anything else could name another route.
      if (!/^[0-9a-f]{12,64}$/i.test(id)) throw new Error("id must be the 12 hex digits that a marker shows");
      const query = new URLSearchParams(agent ? { session: safeId(agent.session.id) } : {});
      for (const name of ["lines", "grep", "offset"]) if (args[name]) query.set(name, String(args[name]));
      const { text, note } = await service.callEvenIfPaused({
        path: `/v1/recall/${id}?${query}`,
        expect: (reply) => typeof reply.text === "string",
        timeoutMs: TIMEOUT_MS,
        signal,
      });
      return [text, note].filter(Boolean).join("\n\n");
    },
  };
}

/**
 * Defines recall_thinking. It reads only its own session, pages by characters, and works with an older service.
 *
 * @param {Plugin} plugin
 * @returns {Tool}
 */
export function thinkingRecallTool({ service }) {
  return {
    name: RECALL_THINKING,
    description:
      "Your earlier thinking in this session was shortened, and the full text was kept. Search it with `query` when " +
      "you need a detail that you worked out before and can no longer see, then read a match with its `blockId`.",
    parameters: {
      type: "object",
      properties: {
        query: { type: "string", description: "Words that must all occur. Leave it out to list the newest blocks." },
        cursor: { type: "string", description: "Continues a search." },
        blockId: { type: "string", description: "The block to read in full." },
        offset: { type: "integer", description: "The character at which to go on reading a long block." },
      },
      additionalProperties: false,
    },
    output: TEXT_OUTPUT,
    async execute(args, { agent, signal }) {
      if (!agent) throw new Error("recall_thinking needs a session");
      const path = `/v1/sessions/${safeId(agent.session.id)}/originals`;
      const request = { timeoutMs: TIMEOUT_MS, signal };
      const blockId = textArgument(args, "blockId");
      if (blockId) {
        // It goes into the path, where anything else could name another session or route.
        if (!/^[0-9a-f]{64}$/.test(blockId)) throw new Error("blockId must be the 64 hex digits that a search gave");
        const expect = (/** @type {any} */ reply) => typeof reply.original === "string";
        const { original } = await service.callEvenIfPaused({ ...request, path: `${path}/${blockId}`, expect });
        return part(original, args.offset ?? 0);
      }
      const query = new URLSearchParams({
        q: textArgument(args, "query") ?? "",
        cursor: textArgument(args, "cursor") ?? "",
        limit: String(LISTED),
      });
      const expect = (/** @type {any} */ reply) => Array.isArray(reply.items);
      return listing(await service.callEvenIfPaused({ ...request, path: `${path}?${query}`, expect }));
    },
  };
}

/**
 * @param {string} original
 * @param {unknown} offset
 */
function part(original, offset) {
  const chars = [...original];
  if (typeof offset !== "number" || !Number.isInteger(offset) || offset < 0 || offset >= chars.length) {
    throw new Error(`offset must be a whole number from 0 to ${chars.length - 1}`);
  }
  const end = offset + PAGE_CHARS;
  const more = end < chars.length ? `\n\nThe block has ${chars.length} characters. Read on with offset ${end}.` : "";
  return chars.slice(offset, end).join("") + more;
}

/**
 * @param {{ items: { blockId: string, kind?: string, charsIn: number, excerpt: string }[],
 *   next: string | null }} page
 */
function listing({ items, next }) {
  const thinking = items.filter(({ kind = "thinking" }) => kind === "thinking");
  const lines = thinking.map((item) => `blockId ${item.blockId} (${item.charsIn} characters)\n${item.excerpt}`);
  if (next) lines.push(`Older blocks remain. Search on with cursor ${next}`);
  return lines.join("\n\n") || "No stored thinking of this session matches.";
}
