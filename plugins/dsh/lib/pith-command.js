// Runs a `pith` command against the plugin's own service.

/** @import { Plugin } from "./types.js" */

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { findService } from "./address.js";

// The harness adds a project's .env to process.env, so only what Python needs to start is passed on.
const VARIABLES = ["PATH", "HOME", "SYSTEMROOT", "TZ", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"];

/**
 * Gives the JSON that the command prints. `input` goes to it as JSON.
 *
 * @param {Plugin} plugin
 * @param {string[]} args
 * @param {{ timeout: number, signal?: AbortSignal, input?: object }} options
 */
export async function runPith({ config, ctx }, args, { input, ...limits }) {
  const { base, token } = findService(config);
  const launch = ctx.get("launchEnvironment");
  const given = (/** @type {string} */ name) =>
    launch ? launch.getFrom(name, ["process", "user-env"])?.value : process.env[name];
  const variables = Object.fromEntries(VARIABLES.map((name) => [name, given(name)]));
  const env = { ...variables, PITH_URL: base, PITH_TOKEN: token, PITH_HOME: config.home };
  const python = config.python ? ["-P", "-m", "pith"] : [];
  const running = promisify(execFile)(config.python || "pith", [...python, ...args], {
    ...limits,
    env,
    maxBuffer: Infinity,
  });
  // A command that ends without reading fails by its exit status.
  running.child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  const { stdout } = await running.catch(({ stderr, code, killed }) => {
    const cause = killed ? "did not end in time" : `did not run (${code}); run pith dsh install again`;
    throw new Error(stderr?.trim().replace(/^pith: /, "") || `pith ${args[0]} ${args[1]} ${cause}`);
  });
  return JSON.parse(stdout);
}
