// The client of the service. It backs off while the service fails, and queues events until it is back.

/** @import { Config } from "./config.js" */
/** @import { Request } from "./http.js" */
/** @import { Notices } from "./notices.js" */
/** @import { ClientEvent } from "./types.js" */

import { join } from "node:path";
import { exchange, Outage } from "./http.js";
import { describe, say } from "./notices.js";
import { Outbox } from "./outbox.js";
import { waitAtMost } from "./waiting.js";

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 120_000;
const CLOSE_MS = 1000;

export class Service {
  #config;
  #notices;
  #failures = 0;
  #rewriteIsDown = false;
  /** @type {{ cause: string, until: number, probing?: boolean } | undefined} */
  #pause;
  #events;

  /**
   * @param {Config} config
   * @param {Notices} notices
   */
  constructor(config, notices) {
    this.#config = config;
    this.#notices = notices;
    this.#events = new Outbox(config, (error) => notices.tell("events", `stats are incomplete: ${describe(error)}`));
  }

  /**
   * Sends a request that a turn waits for. During an outage it throws at once.
   *
   * @param {Request} request
   */
  async call(request) {
    this.checkPause();
    return this.callEvenIfPaused(request);
  }

  /**
   * Sends a request that the user or a tool has asked for, even during an outage.
   *
   * @param {Request} request
   */
  async callEvenIfPaused(request) {
    try {
      const reply = await exchange(this.#config, request);
      this.answered();
      return reply;
    } catch (error) {
      if (error instanceof Outage) this.failed(error);
      throw error;
    }
  }

  checkPause() {
    this.probe();
    if (this.#pause) throw new Outage(this.#pause.cause, { sent: false });
  }

  /** Once a pause has run out, asks in the background whether the service is back. No turn waits for the answer. */
  probe() {
    const pause = this.#pause;
    if (!pause || pause.probing || performance.now() < pause.until) return;
    pause.probing = true;
    const expect = (/** @type {any} */ settings) => typeof settings.strategy === "string";
    exchange(this.#config, { path: "/v1/settings", expect, timeoutMs: this.#config.waitMs }).then(
      // Keep the count of failures until real work succeeds: on Lambda, another function does the rewriting.
      () => this.#resume(),
      (error) => {
        this.#pause = undefined;
        if (error instanceof Outage) this.failed(error);
      },
    );
  }

  /** Ends a pause. Each route may be a separate Lambda function, so only a rewrite shows that rewriting is back. */
  answered({ rewrite = false } = {}) {
    if (rewrite || !this.#rewriteIsDown) {
      this.#rewriteIsDown = false;
      this.#failures = 0;
      if (this.#notices.clear("outage")) say("the service answers again.");
    }
    this.#resume();
  }

  /** @param {Outage} outage */
  failed(outage, { rewrite = false } = {}) {
    this.#rewriteIsDown ||= rewrite && outage.sent;
    this.#notices.tell("outage", `${outage.message}. Pith tries again by itself; meanwhile nothing is shortened.`);
    // A missing address needs no pause, as looking again is free. Requests that fail together count once.
    if (!outage.sent || this.#pause) return;
    const ms = Math.max(FIRST_PAUSE_MS * 2 ** this.#failures++, outage.retryAfterMs);
    this.#pause = { cause: outage.message, until: performance.now() + Math.min(ms, LONGEST_PAUSE_MS) };
  }

  /**
   * Sends an event to the ledger in the background.
   *
   * @param {ClientEvent | { code: "request" | "session", [field: string]: unknown }} event
   */
  record(event) {
    this.#events.add(event);
    if (!this.#pause) this.#events.send();
  }

  /** Queues what the plugin could not send before the harness last ended. It goes out with the next event. */
  open() {
    this.#events.restore(join(this.#config.dataFolder, "unsent"));
  }

  async close() {
    await waitAtMost(this.#events.send(), CLOSE_MS);
    await this.#events.save(join(this.#config.dataFolder, "unsent")).catch((error) => this.#notices.failed(error));
  }

  #resume() {
    this.#pause = undefined;
    this.#events.send();
  }
}
