// The plugin's options. Strategies and their limits are settings of the service, and are not here.

/** @import { Notices } from "./notices.js" */
/** @import { Context } from "./types.js" */

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { isMissing } from "./files.js";
import { describe } from "./notices.js";

const DEFAULTS = {
  url: "",
  token: "",
  home: "",
  // The Python that has Pith, which `pith dsh install` saves. Without it, the command is `pith` on the PATH.
  python: "",
  provider: "",
  model: "",
  workspace: "",
  waitMs: 2000,
  modelWaitMs: 20_000,
  contextWaitMs: 5000,
  rewrite: true,
  device: true,
  life: true,
  recall: false,
  verbose: false,
};
const MAX_WAIT_MS = 25_000;
// The plugin makes the model calls itself, so the limit of a gateway in front of the service does not apply to them.
const MAX_MODEL_WAIT_MS = 600_000;

/**
 * `dataFolder` is the plugin's own folder in the harness's home.
 *
 * @typedef {typeof DEFAULTS & { dataFolder: string }} Config
 */

/**
 * Loads the options from the plugin's row, then the environment, then what `pith dsh install` saved. It never throws,
 * because the harness would then run without the plugin, or not start.
 *
 * @param {Context} ctx
 * @param {unknown} given
 * @param {Notices} notices
 * @returns {Config}
 */
export function loadConfig(ctx, given, notices) {
  const dshHome = expand(process.env.DSH_HOME?.trim() || "~/.dsh");
  const dataFolder = join(dshHome, "plugin-data", "pith");
  const savedPath = join(dataFolder, "config.json");
  const saved = checked(readSaved(savedPath, notices), savedPath, notices);
  const chosen = { ...fromEnvironment(ctx), ...checked(given ?? {}, "config", notices) };
  // A saved token is for the address that was saved with it.
  if (chosen.url && chosen.url !== saved.url) delete saved.token;
  const config = { ...DEFAULTS, ...saved, ...chosen, dataFolder };
  if (config.provider && !config.model) {
    notices.tell("provider", "config: provider needs a model as well, so the session's own route is used.");
    config.provider = "";
  }
  return { ...config, home: config.home ? expand(config.home) : defaultHome() };
}

/**
 * @param {Context} ctx
 * @returns {Partial<typeof DEFAULTS>}
 */
function fromEnvironment(ctx) {
  // The harness adds a project's .env to process.env. A cloned project must not choose where thinking is sent.
  const launch = ctx.get("launchEnvironment");
  const entries = ["url", "token", "home"].map((option) => {
    const name = `PITH_${option.toUpperCase()}`;
    return [option, (launch ? launch.getFrom(name, ["process", "user-env"])?.value : process.env[name])?.trim()];
  });
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/**
 * @param {string} path
 * @param {Notices} notices
 */
function readSaved(path, notices) {
  try {
    const { v, ...options } = JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
    if (v !== 1) throw new Error("it is of an unknown version");
    return options;
  } catch (error) {
    if (!isMissing(error)) {
      // The parser's message quotes the file, which may hold the token.
      const why = error instanceof SyntaxError ? "it is not JSON" : describe(error);
      notices.tell(path, `${path} is ignored: ${why}. Fix it or delete it, and run pith dsh install.`);
    }
    return {};
  }
}

/**
 * @param {unknown} options
 * @param {string} where
 * @param {Notices} notices
 * @returns {Partial<typeof DEFAULTS>}
 */
function checked(options, where, notices) {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    notices.tell(where, `${where} is ignored: it must map options to values.`);
    return {};
  }
  const valid = Object.entries(options).filter(([name, value]) => {
    if (value === null || value === undefined || value === "") return false;
    const fault = errorIn(name, value);
    if (fault) notices.tell(`${where} ${name}`, `${where}: ${name} is ignored: ${fault}.`);
    return !fault;
  });
  return Object.fromEntries(valid);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function errorIn(name, value) {
  if (!Object.hasOwn(DEFAULTS, name)) {
    return `the options are ${Object.keys(DEFAULTS).join(", ")}; pith config has the service's settings`;
  }
  const kind = typeof DEFAULTS[/** @type {keyof typeof DEFAULTS} */ (name)];
  if (kind === "number") {
    const most = name === "modelWaitMs" ? MAX_MODEL_WAIT_MS : MAX_WAIT_MS;
    const fits = Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most;
    return fits ? undefined : `it must be a whole number of milliseconds from 1 to ${most}`;
  }
  return typeof value === kind ? undefined : `it must be ${kind === "boolean" ? "true or false" : "text"}`;
}

/** @param {string} path */
function expand(path) {
  return resolve(path.replace(/^~(?=$|[/\\])/, () => homedir()));
}

/** Gives Pith's default home, as Python's platformdirs does. */
function defaultHome() {
  if (process.platform === "win32") return join(process.env.LOCALAPPDATA || expand("~/AppData/Local"), "pith");
  const usual = process.platform === "darwin" ? "~/Library/Application Support" : "~/.local/share";
  return join(process.env.XDG_DATA_HOME?.trim() || expand(usual), "pith");
}
