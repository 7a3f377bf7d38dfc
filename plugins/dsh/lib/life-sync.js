// Syncs one .life/ folder with the service, by running `pith life sync`.

/** @import { Plugin } from "./types.js" */
import { hostname } from "node:os";
import { join } from "node:path";
import { digest, safeId } from "./ids.js";
import { runPith } from "./pith-command.js";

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
    const workspace = config.workspace ? [`--workspace=${config.workspace}`] : [];
    const args = ["life", "sync", "--json", ...workspace, this.#root];
    /** @type {{ world?: string, notes: string[], problems: { day: string, skipped: boolean, message: string }[] }} */
    const { world, notes, problems } = await runPith(this.#plugin, args, { timeout: TIMEOUT_MS });
    const skipped = problems.filter((problem) => problem.skipped);
    for (const { day, message } of skipped) notices.failed(`${this.file(day)}: ${message}`);
    for (const note of notes) notices.failed(note);
    return { due: due || world === "uploaded", skipped };
  }
}
