// The hooks for pi.

export default function (pi) {
  if (process.env.PITH_SOCKET === "off") return;
  // The edits that requests carry already, by their entry's id. pi stores edits only at the end of a step.
  let pending = new Map();
  let quotas = {};
  let request = [];

  function askAbout(ctx, route, more) {
    const tell = (text) => (ctx.hasUI ? ctx.ui.notify(text, "warning") : process.stderr.write(`pith: ${text}\n`));
    return ask(nodeIo(tell), route, {
      agent: "pi",
      session: ctx.sessionManager.getSessionId(),
      folder: ctx.cwd,
      model: ctx.model?.id ?? "",
      provider: ctx.model?.provider ?? "",
      baseUrl: ctx.model?.baseUrl ?? "",
      recall: pi.getActiveTools().includes("pith_recall") ? "tool" : null,
      ...more,
    });
  }

  /** Gives each message of the context with the id of its entry, as the next request will carry it. */
  function entriesOf(ctx) {
    return ctx.sessionManager.buildSessionProjection().entries.flatMap(({ sourceEntry: { id }, messages }) =>
      messages.flatMap((message) => {
        const content = pending.get(id)?.content;
        return content?.length === 0 ? [] : [{ id, message: content ? { ...message, content } : message }];
      }),
    );
  }

  const historyOf = (ctx) => entriesOf(ctx).map(({ message }) => asMessage(message));

  function replace({ id, message }, content) {
    pending.set(id, { key: keyOf(message), content });
  }

  function dropThinking(entries) {
    for (const entry of entries) {
      const { role, content } = entry.message;
      const rest = role === "assistant" ? content.filter(({ type }) => type !== "thinking") : content;
      if (rest?.length !== content?.length) replace(entry, rest);
    }
  }

  function replaceResults(entries, results) {
    for (const entry of entries) {
      const text = entry.message.role === "toolResult" && results[entry.message.toolCallId];
      if (text) replace(entry, withText(entry.message.content, text));
    }
  }

  async function compactIfDue(ctx, cache) {
    const entries = entriesOf(ctx);
    const asked = { messages: historyOf(ctx), trigger: "turn", removesCalls: false, ...cache };
    const { edit } = await askAbout(ctx, "compact", asked);
    if (edit?.dropsThinking) dropThinking(entries);
    if (edit) replaceResults(entries, edit.results);
  }

  function stored(event) {
    const edits = [...pending].map(([targetId, { content }]) => ({
      type: "context_edit",
      targetId,
      replacement: content.length ? { content } : null,
    }));
    pending = new Map();
    return edits.length ? { entries: [...event.entries, ...edits] } : undefined;
  }

  for (const { name, route, description, parameters } of TOOLS) {
    const execute = async (_id, given, _signal, _onUpdate, ctx) => {
      const { text, error } = await askAbout(ctx, route, { arguments: given });
      if (error) throw new Error(error);
      return { content: [{ type: "text", text }], details: {} };
    };
    pi.registerTool({ name, label: name, description, parameters, execute });
  }

  for (const event of ["session_start", "session_tree"]) pi.on(event, () => void pending.clear());

  pi.on("before_agent_start", async (_, ctx) => {
    askAbout(ctx, "start");
    // pi may have kept the cache warm, with requests of its own.
    const uses = ctx.sessionManager.getBranch().filter((one) => one.message?.usage || one.type === "usage");
    const idleSeconds = (Date.now() - Date.parse(uses.at(-1)?.timestamp)) / 1000;
    const cachesForAnHour = uses.some(({ message }) => message?.usage.cacheWrite1h);
    // No provider's cache ends sooner, so a quick reply need not wait for Pith to start.
    if (idleSeconds >= 300) await compactIfDue(ctx, { idleSeconds, cachesForAnHour });
  });

  pi.on("context", (event, ctx) => {
    const branch = ctx.sessionManager.getBranch();
    const at = branch.findLastIndex(({ type }) => type === "compaction");
    if (branch[at]?.details?.pithDropsThinking) {
      const earlier = new Set(branch.slice(0, at).map(({ id }) => id));
      dropThinking(entriesOf(ctx).filter(({ id }) => earlier.has(id)));
    }
    request = historyOf(ctx);
    if (!pending.size) return undefined;
    const contents = new Map([...pending.values()].map(({ key, content }) => [key, content]));
    const edited = event.messages.map((one) =>
      contents.has(keyOf(one)) ? { ...one, content: contents.get(keyOf(one)) } : one,
    );
    return { messages: edited.filter((one) => contents.get(keyOf(one))?.length !== 0) };
  });

  pi.on("tool_result", async (event, ctx) => {
    const text = onlyText(event.content);
    // The result of a nested call goes to a program, and not to the model.
    if (!text || event.parentToolCallId) return undefined;
    const active = pi.getActiveTools();
    const tools = pi.getAllTools().filter(({ name }) => active.includes(name));
    const reply = await askAbout(ctx, "tidy", {
      messages: historyOf(ctx),
      callId: event.toolCallId,
      tool: event.toolName,
      arguments: event.input,
      text,
      tools: tools.map(({ name, parameters }) => ({ name, parameters })),
    });
    return reply.text ? { content: withText(event.content, reply.text) } : undefined;
  });

  pi.on("after_provider_response", ({ headers }) => {
    const used = ["5h", "7d"].map((name) => [name, 100 * headers?.[`anthropic-ratelimit-unified-${name}-utilization`]]);
    quotas = Object.fromEntries(used.filter(([, percent]) => percent >= 0));
  });

  pi.on("turn_end", async (event, ctx) => {
    const { input, output, cacheRead, cacheWrite, cacheWrite1h = 0 } = event.message.usage ?? {};
    const usage = {
      input: input + cacheRead + cacheWrite,
      cached: cacheRead,
      written: cacheWrite,
      writtenHour: cacheWrite1h,
      output,
    };
    const { status } = usage.input ? await askAbout(ctx, "usage", { messages: request, usage, quotas }) : {};
    if (status) ctx.ui.setStatus("pith", `pith: ${status}`);
    return stored(event);
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome === "completed" && !event.continue) await compactIfDue(ctx);
    return stored(event);
  });

  pi.on("session_before_compact", async ({ preparation, customInstructions, reason }, ctx) => {
    const { firstKeptEntryId, tokensBefore } = preparation;
    const entries = entriesOf(ctx);
    const kept = entries.findIndex(({ id }) => id === firstKeptEntryId);
    // pi stores a compaction as one text, which has no place for an image.
    const hasImage = entries
      .slice(0, kept)
      .some(({ message }) => message.content?.some?.(({ type }) => type === "image"));
    if (customInstructions?.trim() || kept < 0 || hasImage) return undefined;
    const trigger = reason === "manual" ? "manual" : "full";
    const { edit, text } = await askAbout(ctx, "compact", { messages: historyOf(ctx), trigger, asText: kept });
    const details = { pithDropsThinking: edit?.dropsThinking };
    return edit && { compaction: { summary: text, firstKeptEntryId, tokensBefore, details } };
  });

  pi.on("session_compact", async ({ fromExtension }, ctx) => {
    const { text, edit } = fromExtension ? {} : await askAbout(ctx, "index", { messages: historyOf(ctx) });
    if (edit) replaceResults(entriesOf(ctx), edit.results);
    if (text) pi.sendMessage({ customType: "pith-index", content: text, display: false });
  });
}

function keyOf({ role, timestamp, toolCallId }) {
  return `${role} ${timestamp} ${toolCallId}`;
}

/** Gives one of pi's messages in the form of Anthropic's API. */
function asMessage({ role, content, toolCallId, summary, command, output, excludeFromContext }) {
  if (role === "toolResult") {
    return {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: toolCallId, content: content.filter(({ text }) => text) }],
    };
  }
  if (role === "system") return { role, content: [] };
  if (role === "bashExecution")
    return { role: "user", content: excludeFromContext ? [] : `Ran \`${command}\`\n${output}` };
  if (role !== "assistant")
    return { role: "user", content: summary ?? content.filter?.(({ text }) => text) ?? content };
  const parts = content.map(({ type, text, thinking, thinkingSignature, id, name, arguments: input }) => {
    if (type === "toolCall") return { type: "tool_use", id, name, input };
    // Where thinking is not signed, pi keeps the name of its field in the signature's place.
    const signature = thinkingSignature?.startsWith("reasoning") ? undefined : thinkingSignature?.slice(0, 200);
    return { type, text, thinking, signature };
  });
  return { role, content: parts };
}
