// Pith's plugin for the DeepSeek Harness. It connects the harness's hooks to the service, which holds the rules.

/** @import { Context, Plugin } from "./lib/types.js" */

import { AgentTools } from "./lib/agent-tools.js";
import { registerCommand } from "./lib/command.js";
import { loadConfig } from "./lib/config.js";
import { deviceSnapshot } from "./lib/device.js";
import { serveDropdown } from "./lib/dropdown.js";
import { Life } from "./lib/life.js";
import { Model } from "./lib/model.js";
import { Notices } from "./lib/notices.js";
import { Originals } from "./lib/originals.js";
import { thinkingRecallTool } from "./lib/recall.js";
import { Results } from "./lib/results.js";
import { Secrets } from "./lib/secrets.js";
import { Service } from "./lib/service.js";
import { Routes } from "./lib/signatures.js";
import { rewriteStream } from "./lib/stream.js";
import { TidyLog } from "./lib/tidy-log.js";
import { UsageReporter } from "./lib/usage.js";

export const name = "pith";
export const inject = ["llm", "tools", "agents"];

/**
 * @param {Context} ctx
 * @param {unknown} [given] The `config` of the plugin's row.
 */
export function apply(ctx, given) {
  const notices = new Notices();
  const config = loadConfig(ctx, given, notices);
  const service = new Service(config, notices);
  const model = new Model(ctx, config, service);
  const secrets = new Secrets(config);
  /** @type {Plugin} */
  const plugin = { ctx, config, notices, service, secrets, model, tools: new AgentTools(ctx, notices) };
  const originals = new Originals(plugin);
  const tidyLog = new TidyLog(plugin);
  const results = new Results(plugin, tidyLog, (session) => config.rewrite && !originals.areSentFor(session));
  const usage = new UsageReporter(plugin, tidyLog, (session) => originals.areSentFor(session));
  const routes = new Routes();
  const life = config.life ? new Life(plugin) : undefined;

  if (config.rewrite) service.open();
  ctx.effect(() => () => service.close());

  ctx.on("llm/stream", (options, next) => {
    const session = options.sessionId && ctx.get("sessions")?.get(options.sessionId);
    if (!session || originals.isResent(options)) return next();
    if (!config.rewrite) return originals.send(session, options, next);
    const chunks = usage.watch(session, options, originals.send(session, options, next));
    // A call with a purpose makes a title or a summary. Its thinking is never sent again.
    if (options.purpose) return chunks;
    results.beginStep(session, options);
    service.probe();
    return rewriteStream(plugin, { session, options, routes, isWanted: () => !originals.areSentFor(session) }, chunks);
  });

  ctx.on(
    "agent/pre-step",
    async ({ agent, step, signal }, next) => {
      const decision = await next();
      // A message added to an empty batch would start a model call that nobody asked for.
      if (decision.kind !== "enter" || step !== 1 || !decision.messages.length) return decision;
      const added = await Promise.all(
        [
          config.device ? deviceSnapshot(plugin, agent.session, decision.messages, signal) : undefined,
          life?.notice(agent, signal),
        ].map((work) => work?.catch((error) => (signal.aborted ? undefined : notices.failed(error)))),
      );
      return { ...decision, messages: [...decision.messages, ...added.filter((message) => message !== undefined)] };
    },
    { prepend: true },
  );

  results.listen();
  life?.offerTool();
  if (config.recall) ctx.tools.register(thinkingRecallTool(plugin));
  ctx.inject(["commands"], (scope) => registerCommand(scope, plugin, originals));
  ctx.inject(["connection", "webServer"], (scope) => serveDropdown(scope, plugin));
}
