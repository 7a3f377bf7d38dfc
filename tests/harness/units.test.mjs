// The plugin's rules that no scripted route of the harness reaches. Run with `node --test`.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { findService } from "../../plugins/dsh/lib/address.js";
import { agentPresetOf } from "../../plugins/dsh/lib/host.js";
import { Outage } from "../../plugins/dsh/lib/http.js";
import { digest } from "../../plugins/dsh/lib/ids.js";
import { Model } from "../../plugins/dsh/lib/model.js";
import { Notices, printable, say } from "../../plugins/dsh/lib/notices.js";
import { judge } from "../../plugins/dsh/lib/originals.js";
import { identityOf, Results } from "../../plugins/dsh/lib/results.js";
import { Secrets } from "../../plugins/dsh/lib/secrets.js";
import { Service } from "../../plugins/dsh/lib/service.js";
import { isSigned, Routes } from "../../plugins/dsh/lib/signatures.js";

const piAi = (api, ...blocks) => ({ response: { kind: "pi-ai", api, model: "m" }, blocks });

const CASES = JSON.parse(readFileSync(new URL("cases.json", import.meta.url), "utf8"));

test("signed thinking is known in each of its forms", () => {
  const signed = [
    piAi("anthropic-messages", { thinkingSignature: "short" }),
    piAi("anthropic-messages", { redacted: true }),
    piAi("openai-completions", { thinkingSignature: '[{"type":"reasoning.encrypted"}]' }),
    piAi("openai-completions", { thinkingSignature: "reasoning" }, { thoughtSignature: "CiQB" }),
    piAi("openai-responses", {}),
    piAi("google-generative-ai", {}),
    piAi("bedrock-converse-stream", {}),
    { response: { kind: "an-adapter-to-come" }, blocks: [{ signature: "x" }] },
  ];
  for (const state of signed) assert.equal(isSigned(state), true, JSON.stringify(state));
  for (const state of [undefined, piAi("openai-completions", { thinkingSignature: "reasoning" }, { type: "text" })]) {
    assert.equal(isSigned(state), false, JSON.stringify(state));
  }
});

test("whether a route signs is read from the history, and one that varies is never trusted again", () => {
  const route = { provider: "router", model: "m" };
  const source = { ...route, replayState: piAi("openai-completions", {}) };
  const options = { ...route, messages: [{ content: [{ type: "reasoning" }], source }] };
  const routes = new Routes();
  assert.equal(routes.signingOf({ ...options, model: "another" }), "either");
  assert.equal(routes.signingOf(options), "unsigned");
  routes.learn(route, true);
  routes.learn(route, false);
  assert.equal(routes.signingOf(options), "either");
});

test("plain HTTP is for loopback alone", () => {
  const find = (url, token = "t") => findService({ url, token, home: "none" });
  for (const url of ["http://127.0.0.1:1", "http://[::1]:1", "http://localhost:1", "https://pith.example/stage"]) {
    assert.equal(find(`${url}/`).base, url);
  }
  for (const url of ["http://pith.example", "http://127.0.0.1.example", "http://localhost@pith.example", "pith"]) {
    assert.throws(() => find(url), /must start with https/);
  }
  assert.throws(() => find("https://pith.example", ""), /no token/);
  assert.throws(
    () => find("https://pith.example", "se\ncret"),
    (error) => !error.message.includes("cret"),
  );
});

test("pauses double, honour Retry-After and stop at two minutes, and no turn waits for a probe", async (t) => {
  let now = 0;
  const probes = [];
  const retryAfter = [undefined, undefined, "100", "86400"];
  t.mock.method(performance, "now", () => now);
  t.mock.method(globalThis, "fetch", async () => {
    const after = retryAfter[probes.push(now / 1000) - 1];
    // A 200 that is not Pith's is no recovery.
    return after ? new Response("", { status: 503, headers: { "retry-after": after } }) : Response.json({ ok: true });
  });
  const service = new Service({ url: "http://127.0.0.1:1", token: "t", waitMs: 2000 }, { tell() {} });
  service.failed(new Outage("down"));
  for (; probes.length < 5; now += 1000) {
    assert.throws(() => service.checkPause(), Outage);
    for (let turns = 0; turns < 5; turns++) await new Promise(setImmediate);
  }
  assert.deepEqual(probes, [2, 6, 14, 114, 234]);
});

test("many faults are each told once, and the latest are shown", (t) => {
  const write = t.mock.method(process.stderr, "write", () => true);
  const notices = new Notices();
  for (let turn = 0; turn < 2; turn++) {
    for (let day = 0; day < 50; day++) notices.failed(`day ${day}`);
    notices.tell("outage", "down");
  }
  assert.equal(write.mock.callCount(), 51);
  assert.deepEqual([notices.latest.length, notices.latest.at(-1)], [20, "down"]);
});

test("the model's answer is used only after an ending that is known", async () => {
  const attempt = (...ending) => {
    const llm = { stream: () => [{ type: "text-delta", text: "The gate" }, ...ending] };
    const job = { route: { provider: "p", model: "m" }, timeoutMs: 60_000, signal: new AbortController().signal };
    return new Model({ llm }, {}, {}).answer({ id: "1", prompt: "" }, job);
  };
  const finish = (kind) => ({ type: "finish", reason: { kind } });
  const attempts = await Promise.all(
    [[finish("stop")], [], [finish("paused")], [finish("error")]].map((one) => attempt(...one)),
  );
  assert.deepEqual(
    attempts.map(({ text, errorCode }) => text ?? errorCode),
    ["The gate", "NO_FINISH", "paused", "error"],
  );
});

test("escape codes never reach the terminal", (t) => {
  const write = t.mock.method(process.stderr, "write", () => true);
  say("a\x1b]0;title\x07\x9b2J\r\tb\n雨");
  assert.equal(write.mock.calls[0].arguments[0], "pith: a\\x1b]0;title\\x07\\x9b2J\\x0d\tb\n雨\n");
});

test("signatures, refusals and repeated calls are judged as in Python", () => {
  for (const [signature, isReal] of CASES.deepSeekSignatures) {
    assert.equal(isSigned({ response: { kind: "deepseek-messages" }, blocks: [{ signature }] }), isReal, signature);
  }
  for (const [message, model, verdict] of CASES.errorsOfStatus400) {
    assert.equal(judge({ code: "INVALID_REQUEST", message }, model), verdict, message);
  }
  for (const [one, other, isSame] of CASES.argumentsOfTheSameCall) {
    assert.equal(identityOf({ name: "bash", arguments: one }) === identityOf({ name: "bash", arguments: other }), isSame);
  }
});

test("long runs in outside text take linear time", () => {
  const started = performance.now();
  const url = `https://pith.example${"/".repeat(500_000)}x`;
  assert.equal(findService({ url: `${url}//`, token: "t" }).base, url);
  assert.equal(printable("\x1b".repeat(200_000)).length, 800_000);
  // Quadratic work on these takes minutes.
  assert.ok(performance.now() - started < 30_000);
});

test("on harness 0.1.0 the agent preset is the last one chosen", () => {
  const ctx = { get: () => ({}) };
  const chosen = (agentPreset) => ({ type: "agent-preset/selected", data: { agentPreset } });
  const presetOf = (...events) => agentPresetOf(ctx, { header: { agentPreset: "standard" }, events });
  assert.deepEqual([presetOf(), presetOf(chosen("code"), chosen("minimal"))], ["standard", "minimal"]);
});

/** Results with a service that replaces every text by "cut". `run` takes one step, with one tool call. */
async function tidying(t) {
  t.mock.method(globalThis, "fetch", async (_, { body }) =>
    Response.json(
      body
        ? { status: "replaced", text: "cut", blockId: digest(JSON.parse(body).text) }
        : { setting: "tidy", enabled: true },
    ),
  );
  const hooks = {};
  const ctx = { on: (name, listener) => Object.assign(hooks, { [name]: listener }), get() {} };
  const config = { url: "http://127.0.0.1:1", token: "t", waitMs: 60_000 };
  const notices = new Notices();
  const plugin = {
    ctx,
    config,
    notices,
    service: new Service(config, notices),
    secrets: new Secrets(config),
    tools: { has: () => false, offer() {} },
  };
  const results = new Results(plugin, { add() {} }, () => true);
  const agent = { session: { id: "s", header: {} } };
  results.listen();
  hooks["session/event"](agent.session, { type: "turn/start" });
  await hooks["system-prompt/assemble"]({}, { agent }, () => {});
  return ({ content = [LONG], decision = { kind: "accept" }, tools = [{ name: "pith_recall" }], ...call } = {}) => {
    results.beginStep(agent.session, { tools });
    return hooks["tools/post-execute"]({ name: "bash", callId: "1", agent, ...call }, { content }, () => decision);
  };
}

const LONG = { type: "text", text: "line\n".repeat(100) };

test("only the text of a tool result changes", async (t) => {
  const run = await tidying(t);
  const image = { type: "image", attachment: { attachmentId: "a" } };
  const decision = { kind: "accept", additionalContexts: ["a reminder"] };
  assert.deepEqual(await run({ content: [image, { ...LONG, label: "kept" }], decision }), {
    ...decision,
    content: [image, { type: "text", text: "cut", label: "kept" }],
  });
});

test("a result is left alone where it is not for the model, or the agent could not recall it", async (t) => {
  const run = await tidying(t);
  const cases = [
    { decision: { kind: "block" } },
    { decision: { kind: "accept", value: 1 } },
    { parent: {} },
    { name: "mcp__pith__pith_recall" },
    { name: "recall_thinking" },
    { tools: [{ name: "run_code" }] },
  ];
  for (const one of cases) assert.equal((await run(one)).content, undefined, JSON.stringify(one));
  assert.equal((await run()).content[0].text, "cut");
});

test("a call that is repeated comes whole for as many steps as in Python", async (t) => {
  const run = await tidying(t);
  const cut = [];
  for (let step = 0; step < CASES.repeatSteps + 2; step++) cut.push("content" in (await run({ arguments: { command: "ls" } })));
  assert.deepEqual(cut, [true, ...Array(CASES.repeatSteps).fill(false), true]);
});

test("a fork asks once for its own copy of the originals that its markers name", () => {
  const events = [];
  const results = new Results({ service: { record: (event) => events.push(event) } }, {}, () => true);
  const messages = [{ content: [{ text: "[pith: cut. pith_recall id=0123456789ab lines=1-9]".repeat(2) }] }];
  const fork = { id: "fork", header: { parentSession: "s" } };
  for (const session of [{ id: "s", header: {} }, fork, fork]) results.beginStep(session, { messages });
  assert.deepEqual(events, [{ code: "inherited", sessionId: "fork", ids: ["0123456789ab"] }]);
});
