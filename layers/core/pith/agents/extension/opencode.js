// The hooks for OpenCode. A tool or a paragraph of Pith's would change the prompt once the plugin is gone, which costs a
// bound model its reasoning. So the agent recalls by its shell.

import { delimiter, join, dirname } from "node:path";
import { fileURLToPath } from "node:url";

export const Pith = async ({ client, directory }) => {
  if (process.env.PITH_SOCKET === "off") return {};
  const toast = (message, variant) => client.tui.showToast({ body: { message, variant } }).catch(() => {});
  const io = nodeIo((text) =>
    process.stdout.isTTY ? toast(text, "warning") : process.stderr.write(`pith: ${text}\n`),
  );
  const statuses = new Map();
  const compacting = new Set();
  const reports = new Set();
  let agents;
  let config;

  /** Says whether the last rule that names the whole shell allows it, or asks first. */
  function hasShell(rules) {
    const own = rules.filter(
      ({ permission, pattern }) => ["*", "bash"].includes(permission) && ["*", "pith *"].includes(pattern),
    );
    return own.length > 0 && own.at(-1).action !== "deny";
  }

  /** Asks about a session. With `before`, the history ends before the message with that id. */
  async function askAbout(id, route, more, before) {
    agents ??= client.app.agents();
    config ??= client.config.get();
    const [{ data: all }, { data: session }] = await Promise.all([
      client.session.messages({ path: { id } }),
      client.session.get({ path: { id } }),
    ]);
    const upTo = all.slice(0, before ? all.findIndex(({ info }) => info.id === before) : undefined);
    const summary = upTo.findLastIndex(({ info }) => info.summary === true && info.finish);
    const { agent, model, tools } = all.findLast(({ info }) => info.role === "user").info;
    const rules = (await agents).data.find(({ name }) => name === agent)?.permission ?? [];
    return ask(io, route, {
      agent: "opencode",
      session: session.parentID ?? id,
      subagent: session.parentID ? id : "",
      folder: directory,
      model: model.modelID,
      provider: model.providerID,
      baseUrl: (await config).data.provider?.[model.providerID]?.options?.baseURL ?? "",
      recall: tools?.bash !== false && hasShell([...rules, ...(session.permission ?? [])]) ? "shell" : null,
      messages: upTo.slice(Math.max(summary, 0)).flatMap(asMessages),
      ...more,
    });
  }

  /** Keeps a fault of the plugin's own away from the agent. */
  function guarded(hook) {
    return (...given) => hook(...given).catch(() => {});
  }

  async function report({ sessionID, messageID, tokens: { input, output, reasoning, cache } }) {
    const usage = {
      input: input + cache.read + cache.write,
      cached: cache.read,
      written: cache.write,
      output: output + reasoning,
    };
    const { status } = usage.input ? await askAbout(sessionID, "usage", { usage }, messageID) : {};
    if (status) statuses.set(sessionID, status);
  }

  return {
    "chat.message": guarded(async ({ sessionID }, { message: { model } }) => {
      ask(io, "start", { agent: "opencode", session: sessionID, model: model.modelID });
    }),
    "shell.env": guarded(async ({ sessionID }, { env }) => {
      const folder = join(dirname(fileURLToPath(import.meta.url)), "pith-bin");
      env.PATH = [folder, env.PATH ?? process.env.PATH].join(delimiter);
      if (sessionID)
        env.PITH_SESSION = (await client.session.get({ path: { id: sessionID } })).data.parentID ?? sessionID;
    }),
    "tool.execute.after": guarded(async ({ tool, sessionID, callID, args }, result) => {
      const text = onlyText(result.content ?? result.output);
      if (!text) return;
      const reply = await askAbout(sessionID, "tidy", { callId: callID, tool, arguments: args, text });
      if (reply.text && result.content) result.content = withText(result.content, reply.text);
      else if (reply.text) result.output = reply.text;
    }),
    "experimental.session.compacting": async ({ sessionID }) => void compacting.add(sessionID),
    "experimental.text.complete": guarded(async ({ sessionID }, summary) => {
      const { text } = compacting.delete(sessionID) ? await askAbout(sessionID, "index") : {};
      if (text) summary.text += `\n\n${text}`;
    }),
    event: guarded(async ({ event: { type, properties } }) => {
      if (type === "message.part.updated" && properties.part.type === "step-finish") {
        const sent = report(properties.part).finally(() => reports.delete(sent));
        reports.add(sent);
        await sent;
      } else if (type === "session.idle") {
        await Promise.allSettled(reports);
        if (statuses.has(properties.sessionID)) await toast(`pith: ${statuses.get(properties.sessionID)}`, "info");
      }
    }),
    dispose: () => Promise.allSettled(reports),
  };
};

/** Gives one of OpenCode's messages in the form of Anthropic's API, in which results are a message of their own. */
function asMessages({ info: { role }, parts }) {
  const calls = parts.filter(({ type }) => type === "tool");
  const content = [
    ...parts.filter(({ type }) => type === "text").map(({ text }) => ({ type: "text", text })),
    ...calls.map(({ callID, tool, state }) => ({ type: "tool_use", id: callID, name: tool, input: state.input })),
  ];
  // A result that OpenCode has pruned is no longer sent.
  const textOf = ({ output, error, time }) => (time?.compacted ? "" : (output ?? error));
  const results = calls
    .filter(({ state }) => ["completed", "error"].includes(state.status))
    .map(({ callID, state }) => ({ type: "tool_result", tool_use_id: callID, content: textOf(state) }));
  return [{ role, content }, ...results.map((result) => ({ role: "user", content: [result] }))];
}
