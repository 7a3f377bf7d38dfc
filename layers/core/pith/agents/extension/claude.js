// The hooks for Claude Code.

const PREFIX = "mcp__pith__";
// By sub-agent, or "" for the main conversation: the names of its tools, and its model.
const offered = new Map();
const models = new Map();
const state = {
  isInteractive: false,
  isBusy: false,
  // An administrator's settings can skip this plugin's hooks for the prompt and for compaction alike. A compaction
  // would then be a paid summary, so Pith starts one only after it has seen the first of those hooks run.
  isHeard: false,
  // Why Pith is compacting, while it is.
  trigger: undefined,
  timer: undefined,
  hasExpired: false,
};

function ioOf($) {
  return {
    variable: (name) => (name === "PITH_SOCKET" ? $.env.get("PITH_SOCKET") : $.env.get("PITH_HOME")),
    tell: (text) => $.ui.log(text),
    start: async (command, env) => {
      const { exitCode, stdout, stderr } = await $.process.run(command, { env, timeoutMs: LONG_WAIT_MS });
      if (exitCode) throw new Error(stderr.trim().split("\n").at(-1));
      return stdout;
    },
    post: async (socketPath, route, body, timeoutMs) =>
      (await $.http.fetch(`http://localhost/${route}`, { method: "POST", body, socketPath, timeoutMs })).text,
  };
}

async function askAbout($, agentId, route, more) {
  const subagent = agentId ?? "";
  const hasRecall = offered.get(subagent)?.has(`${PREFIX}pith_recall`);
  const [session, folder, model, baseUrl] = await Promise.all([
    $.session.id(),
    $.session.cwd(),
    models.get(subagent) ?? $.session.model(),
    $.env.get("ANTHROPIC_BASE_URL"),
  ]);
  const asker = { agent: "claude", session, subagent, folder, model, baseUrl: baseUrl ?? "" };
  return ask(ioOf($), route, { ...asker, recall: hasRecall ? "tool" : null, ...more });
}

/** Gives rows as messages. A row with no text and no call is thinking, whose text is taken from `thinking`. */
function messagesOf(rows, thinking = []) {
  return rows.map(({ role, text, toolUses, toolResults = [] }) => {
    const content = [
      ...toolResults.map((one) => ({ type: "tool_result", tool_use_id: one.tool_use_id, content: one.text })),
      ...(text ? [{ type: "text", text }] : []),
      ...toolUses.map((one) => ({ type: "tool_use", id: one.tool_use_id, name: one.tool, input: one.input })),
    ];
    return { role, content: content.length || role !== "assistant" ? content : thinking.splice(0, 1) };
  });
}

/** Before a resumed session's first request, no tool has been offered yet. */
async function learnTools($) {
  if (!offered.has("")) offered.set("", new Set((await $.tool.list()).map((tool) => tool.name)));
}

/** Gives the rows that requests still carry, and those requests' messages. A terminal keeps the compacted rows too. */
async function liveRows($, agentId) {
  const whose = agentId ? { agentId } : {};
  const [rows, sent] = await Promise.all([$.session.messages(whose), $.session.messages({ as: "api", ...whose })]);
  const first = sent.flatMap(({ content }) => content).find(({ type }) => type === "tool_use")?.id;
  const end = first ? rows.findLastIndex((row) => row.toolUses.some((one) => one.tool_use_id === first)) : rows.length;
  return { rows: rows.slice(rows.findLastIndex((row, at) => at < end && row.toolResults?.length) + 1), sent };
}

/** Gives the history. A result that Claude Code has cleared from its requests is empty, so nothing refers to it. */
async function historyOf($, agentId) {
  const { rows, sent } = await liveRows($, agentId);
  const parts = sent.flatMap(({ content }) => content);
  const texts = new Map(parts.map(({ tool_use_id, content }) => [tool_use_id, content?.[0]?.text ?? content]));
  const shown = (one) =>
    String(texts.get(one.tool_use_id)).includes(one.text.trim().slice(0, 60)) ? one : { ...one, text: "" };
  return messagesOf(rows.map((row) => ({ ...row, toolResults: row.toolResults?.map(shown) })));
}

/** Asks for an edit of these rows. A row that is rebuilt loses whatever travels with it, so such a row is pinned. */
async function askForEdit($, agentId, route, { rows, sent }, more) {
  const shown = new Map(rows.flatMap((row) => row.toolResults ?? []).map((one) => [one.tool_use_id, one.text.trim()]));
  const isPlain = (part) =>
    part.type === "tool_result"
      ? (typeof part.content === "string" || part.content?.length === 1) &&
        onlyText(part.content)?.trim() === shown.get(part.tool_use_id)
      : part.text?.startsWith("[pith: ");
  const plain = sent.flatMap(({ content }, at) =>
    content.every(isPlain) && sent[at + 1]?.role !== "system" ? content.map((part) => part.tool_use_id) : [],
  );
  const thinking = sent.flatMap(({ content }) => content.filter(({ type }) => type.endsWith("thinking")));
  const pinned = [...shown.keys()].filter((id) => !plain.includes(id));
  return askAbout($, agentId, route, { messages: messagesOf(rows, thinking), pinned, ...more });
}

/** Applies a compaction. A row that does not change is kept by its handle. */
function compacted(rows, { results, removed, dropsThinking }) {
  const kept = [];
  let notes = [];
  for (const row of rows) {
    const { role, text, toolUses, toolResults = [] } = row;
    if (!toolResults.length && kept.at(-1)?.toolUses.length === 0) kept.push(...notes.splice(0));
    if (role === "assistant" && !text && !toolUses.length && dropsThinking) continue;
    const stays = (one) => !(one.tool_use_id in removed);
    if ([...toolUses, ...toolResults].every(stays) && !toolResults.some((one) => one.tool_use_id in results)) {
      kept.push(row);
      continue;
    }
    const gone = toolResults.filter((one) => !stays(one));
    notes = [...notes, ...gone.map((one) => ({ role: "user", text: removed[one.tool_use_id], toolUses: [] }))];
    const rebuilt = {
      role,
      text,
      toolUses: toolUses.filter(stays).map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
      toolResults: toolResults
        .filter(stays)
        .map(({ tool_use_id, isError, text }) => ({ tool_use_id, isError, text: results[tool_use_id] ?? text })),
    };
    if (text || rebuilt.toolUses.length || rebuilt.toolResults.length) kept.push(rebuilt);
  }
  return [...kept, ...notes];
}

/** Starts a compaction between turns, if Pith finds one worth it. */
async function compactIfDue($, trigger, { fromTimer = false } = {}) {
  if (!state.isInteractive || !state.isHeard || state.isBusy) return;
  const { edit } = await askForEdit($, undefined, "compact", await liveRows($), { trigger, forecast: true });
  if (!edit || state.isBusy) return;
  state.trigger = trigger;
  try {
    // A timer's own call would pass this plugin's hook by, and so pay for a summary. The command does not.
    await (fromTimer ? $.command.run({ command: "compact" }) : $.session.compact());
  } finally {
    state.trigger = undefined;
  }
}

async function awaitExpiry($) {
  const expiresAt = (await $.session.usage()).promptCache?.expiresAt;
  if (expiresAt === undefined || state.isBusy) return;
  const left = expiresAt - (await $.clock.now());
  state.timer?.cancel();
  if (left > 0) state.timer = $.clock.after(left + 1000, () => awaitExpiry($));
  else await compactIfDue($, "expired", { fromTimer: true });
}

async function report($, agentId, messages, { model, ...counts }) {
  const [cached, written] = [counts.cache_read_input_tokens ?? 0, counts.cache_creation_input_tokens ?? 0];
  const input = counts.input_tokens + cached + written;
  const usage = {
    input,
    cached,
    written,
    writtenHour: counts.ephemeral_1h_input_tokens ?? 0,
    output: counts.output_tokens,
  };
  const quotas = Object.fromEntries((await $.session.usage()).rateLimits.map((one) => [one.kind, one.percentUsed]));
  const { status } = await askAbout($, agentId, "usage", { model, messages, usage, quotas });
  if (status && !agentId) $.ui.status(status);
}

async function answerTool($, e, route) {
  const { id, lines, grep, offset, query, cursor } = e;
  const { text, error } = await askAbout($, e.agentId, route, {
    arguments: { id, lines, grep, offset, query, cursor },
  });
  return { result: text ?? error };
}

async function isOff($) {
  return (await $.env.get("PITH_SOCKET")) === "off";
}

export function register(on) {
  on("classic.SessionStart", async (_$, e, next) => {
    state.hasExpired = e.prompt_cache_likely_expired === true;
    return next(e);
  });

  on("session.start", async ($, e, next) => {
    if (await isOff($)) {
      link.pausedUntil = Infinity;
      return next(e);
    }
    for (const { name, description, parameters } of TOOLS) {
      await $.tool.register({ name, description, inputSchema: parameters, isDeferred: false });
    }
    state.isInteractive = e.isInteractive;
    const started = await next(e);
    askAbout($, undefined, "start");
    if (state.hasExpired && e.isInteractive) {
      await $.prompt.compose();
      await learnTools($);
      await compactIfDue($, "expired");
    }
    return started;
  });

  on("prompt.compose", async (_$, e, next) => {
    state.isHeard = true;
    return next(e);
  });

  on("tool.offer", { for: "list" }, async (_$, e, next) => {
    const offer = await next(e);
    const tools = offered.get(e.agentId ?? "") ?? new Set();
    offered.set(e.agentId ?? "", tools);
    if (offer.isOffered) tools.add(e.tool);
    else tools.delete(e.tool);
    return offer;
  });

  on("tool.call", { tool: "mcp__pith__pith_recall" }, async ($, e, next) =>
    (await isOff($)) ? next(e) : answerTool($, e, "recall"),
  );
  on("tool.call", { tool: "mcp__pith__pith_search" }, async ($, e, next) =>
    (await isOff($)) ? next(e) : answerTool($, e, "search"),
  );

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    const names = [...(offered.get(e.agentId ?? "") ?? [])];
    const tools = names.map((name) => ({ name, isUnknown: name.startsWith("mcp__") }));
    const content = [...e.message.content];
    for (const [at, part] of content.entries()) {
      const text = part.type === "tool_result" ? onlyText(part.content) : undefined;
      if (!text) continue;
      const request = {
        messages: await historyOf($, e.agentId),
        callId: part.tool_use_id,
        tool: e.origin.tool,
        text,
        tools,
      };
      const reply = await askAbout($, e.agentId, "tidy", request);
      if (reply.text) content[at] = { ...part, content: withText(part.content, reply.text) };
    }
    const isSame = content.every((part, at) => part === e.message.content[at]);
    return next(isSame ? e : { ...e, message: { ...e.message, content } });
  });

  on("turn.start", async ($, e, next) => {
    if (!e.agentId) {
      state.isBusy = true;
      state.timer?.cancel();
      askAbout($, undefined, "start");
    }
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    models.set(e.agentId ?? "", e.model);
    // The request does not wait for this.
    const history = historyOf($, e.agentId).catch(() => []);
    const step = yield* next(e);
    if (step.usage) $.session.waitUntil(report($, e.agentId, await history, step.usage));
    return step;
  });

  on("turn.complete", async ($, e, next) => {
    const ending = await next(e);
    if (e.agentId) return ending;
    state.isBusy = false;
    await compactIfDue($, "turn");
    if (state.isInteractive) await awaitExpiry($);
    return ending;
  });

  on("session.compact", async ($, e, next) => {
    const own = e.agentId ? undefined : state.trigger;
    const isAhead = e.trigger === "precompute";
    const trigger = own ?? (e.trigger === "auto" || isAhead ? "full" : "manual");
    await learnTools($);
    const sent = await $.session.messages({ as: "api", agentId: e.agentId });
    const askFor = (route, rows, more) => askForEdit($, e.agentId, route, { rows, sent }, more);
    const { edit } = e.instructions?.trim() ? {} : await askFor("compact", e.messages, { trigger, forecast: isAhead });
    if (edit && !isAhead) return { messages: compacted(e.messages, edit) };
    if (edit || own) return { skip: "Pith needs no summary" };
    const summary = await next(e);
    const { text, edit: mending } = summary.messages ? await askFor("index", summary.messages) : {};
    if (!text) return summary;
    const [first, ...rest] = compacted(summary.messages, mending);
    return { ...summary, messages: [first, { role: "user", text, toolUses: [] }, ...rest] };
  });
}
