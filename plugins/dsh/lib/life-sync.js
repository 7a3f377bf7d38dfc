// Syncs one .life/ folder with the service, by running `pith life sync`.

/** @import { Plugin } from "./types.js" */
import { execFile } from "node:child_process";
import { hostname } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findService } from "./address.js";
import { digest, safeId } from "./ids.js";

const TIMEOUT_MS = 120_000;

export class LifeSync {
  #plugin;
  #root;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {Plugin} plugin
   * @param {string} root The real path of the folder that holds .life/.
   */
  constructor(plugin, root) {
    const { workspace } = plugin.config;
    this.#plugin = plugin;
    this.#root = root;
    // This must be the same id that `pith life` computes.
    this.route = `/v1/life/${workspace ? safeId(workspace) : digest(`${hostname()}\0${root}`).slice(0, 32)}`;
  }

  /** @param {string} day */
  file(day) {
    return join(this.#root, ".life", day, "events.json");
  }

  /** Syncs after any sync that is under way. `due` says whether the world's present day may have yet to be made. */
  run() {
    const done = this.#queue.then(() => this.#sync());
    this.#queue = done.catch(() => {});
    return done;
  }

  async #sync() {
    const { config, notices, service } = this.#plugin;
    const { due } = await service.call({ path: `${this.route}/days?limit=1`, timeoutMs: config.contextWaitMs });
    const { base, token } = findService(config);
    const python = config.python ? ["-P", "-m", "pith"] : [];
    const workspace = config.workspace ? [`--workspace=${config.workspace}`] : [];
    const { stdout } = await promisify(execFile)(
      config.python || "pith",
      [...python, "life", "sync", "--json", ...workspace, this.#root],
      // The harness adds a project's .env to process.env, so only what Python needs to start is passed on.
      { env: { ...this.#variables(), PITH_URL: base, PITH_TOKEN: token, PITH_HOME: config.home }, timeout: TIMEOUT_MS },
    ).catch(({ stderr, code }) => {
      const missing = `pith life sync did not run (${code}); run pith dsh install again`;
      throw new Error(stderr?.trim().replace(/^pith: /, "") || missing);
    });
    /** @type {{ world?: string, notes: string[], problems: { day: string, skipped: boolean, message: string }[] }} */
    const { world, notes, problems } = JSON.parse(stdout);
    const skipped = problems.filter((problem) => problem.skipped);
    for (const { day, message } of skipped) notices.failed(`${this.file(day)}: ${message}`);
    for (const note of notes) notices.failed(note);
    return { due: due || world === "uploaded", skipped };
  }

  #variables() {
    const launch = this.#plugin.ctx.get("launchEnvironment");
    const names = ["PATH", "HOME", "SYSTEMROOT", "TZ", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"];
    const given = (/** @type {string} */ name) => launch?.getFrom(name, ["process", "user-env"])?.value;
    return Object.fromEntries(names.map((name) => [name, launch ? given(name) : process.env[name]]));
  }
}
