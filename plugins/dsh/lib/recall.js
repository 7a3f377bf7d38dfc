// The tools with which an agent fetches originals: pith_recall by a marker's id, and recall_thinking by searching.

/** @import { Agent, Plugin, Tool } from "./types.js" */

import { TEXT_OUTPUT, textArgument } from "./host.js";
import { safeId } from "./ids.js";

const TIMEOUT_MS = 20_000;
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
      return (await readPage(service, textArgument(args, "id"), args, agent, signal)).output;
    },
  };
}

/**
 * Defines recall_thinking. It reads only its own session.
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
        blockId: { type: "string", description: "The id of the block to read." },
        lines: { type: "string", description: "Lines of that block, such as 10-40." },
        offset: { type: "integer", description: "Where to go on in one very long line." },
      },
      additionalProperties: false,
    },
    output: TEXT_OUTPUT,
    async execute(args, { agent, signal }) {
      if (!agent) throw new Error("recall_thinking needs a session");
      const session = safeId(agent.session.id);
      const blockId = textArgument(args, "blockId");
      if (blockId) {
        const { output, sessionId } = await readPage(service, blockId, args, agent, signal);
        if (sessionId !== session) throw new Error("this session has no such block");
        return output.replace(/Next: pith_recall id=(?=[^\n]*$)/, `Next: ${RECALL_THINKING} blockId=`);
      }
      const [q = "", cursor = ""] = [textArgument(args, "query"), textArgument(args, "cursor")];
      const path = `/v1/recall?${new URLSearchParams({ session, kind: "thinking", q, cursor })}`;
      return (await service.callEvenIfPaused({ path, expect: hasText, timeoutMs: TIMEOUT_MS, signal })).text;
    },
  };
}

/**
 * @param {Plugin["service"]} service
 * @param {string | undefined} given The original's id.
 * @param {Record<string, unknown>} args
 * @param {Agent | undefined} agent
 * @param {AbortSignal} signal
 */
async function readPage(service, given, args, agent, signal) {
  const id = given?.trim() ?? "";
  // It goes into the path, where anything else could name another route.
  if (!/^[0-9a-f]{12,64}$/i.test(id)) throw new Error("id must be the 12 hex digits that a marker shows");
  const query = new URLSearchParams(agent ? { session: safeId(agent.session.id) } : {});
  for (const name of ["lines", "grep", "offset"]) if (args[name]) query.set(name, String(args[name]));
  const path = `/v1/recall/${id}?${query}`;
  const page = await service.callEvenIfPaused({ path, expect: hasText, timeoutMs: TIMEOUT_MS, signal });
  return { output: [page.text, page.note].filter(Boolean).join("\n\n"), sessionId: page.sessionId };
}

/** @param {any} reply */
function hasText(reply) {
  return typeof reply.text === "string";
}
