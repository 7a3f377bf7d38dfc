// A queue of events for the service's ledger. Events wait through an outage, and in a file until the next start.

/** @import { Config } from "./config.js" */

import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { writePrivate } from "./files.js";
import { exchange, Outage } from "./http.js";

const EVENTS_KEPT = 2000;
const EVENTS_PER_REQUEST = 100;
const TIMEOUT_MS = 10_000;

export class Outbox {
  #config;
  #refused;
  /** @type {object[]} */
  #events = [];
  /** @type {Promise<void> | undefined} */
  #sending;

  /**
   * @param {Config} config
   * @param {(error: unknown) => void} refused Called when the service refuses a batch, which is then dropped.
   */
  constructor(config, refused) {
    this.#config = config;
    this.#refused = refused;
  }

  /** @param {object} event */
  add(event) {
    this.#events.push(event);
    this.#events.splice(0, this.#events.length - EVENTS_KEPT);
  }

  /**
   * Takes over the events that earlier processes could not send.
   *
   * @param {string} folder
   */
  restore(folder) {
    /** @type {string[]} */
    let names = [];
    try {
      names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"));
    } catch {
      // Nothing has been left.
    }
    for (const name of names) {
      try {
        const events = JSON.parse(readFileSync(join(folder, name), "utf8"));
        // Of two processes that start together, only one can delete it.
        unlinkSync(join(folder, name));
        for (const event of events) this.add(event);
      } catch {
        // Another process has taken it, or it is damaged.
      }
    }
  }

  /**
   * Leaves the unsent events for the next process.
   *
   * @param {string} folder
   */
  async save(folder) {
    if (this.#events.length) await writePrivate(join(folder, `${randomUUID()}.json`), this.#events.splice(0));
  }

  send() {
    if (!this.#sending && this.#events.length) {
      this.#sending = this.#drain().finally(() => {
        this.#sending = undefined;
      });
    }
    return this.#sending;
  }

  async #drain() {
    while (this.#events.length) {
      // They stay in the queue meanwhile, so that an exit does not lose them.
      const events = this.#events.slice(0, EVENTS_PER_REQUEST);
      try {
        await exchange(this.#config, { path: "/v1/events", body: { events }, timeoutMs: TIMEOUT_MS });
      } catch (error) {
        if (error instanceof Outage) return;
        this.#refused(error);
      }
      this.#events = this.#events.filter((event) => !events.includes(event));
    }
  }
}
