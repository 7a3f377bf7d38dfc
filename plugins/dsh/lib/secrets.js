// Recognises text that holds a secret, so that it is never sent to the service. secret-rules.json is a copy of the
// service's own rules, from scripts/secret_rules.py. The user's patterns come from its settings.

/** @import { Config } from "./config.js" */

import { readFileSync } from "node:fs";
import { exchange } from "./http.js";

const PATTERNS_MS = 5000;
const TIMEOUT_MS = 31_000;
/** @type {{ text: string[], call: string[], cleaning: [string, string][] }} */
const RULES = JSON.parse(readFileSync(new URL("secret-rules.json", import.meta.url), "utf8"));
const TEXT = RULES.text.map((rule) => new RegExp(rule));
const CALL = RULES.call.map((rule) => new RegExp(rule));

export class Secrets {
  #config;
  /** @type {string[]} */
  #patterns = [];
  #freshUntil = 0;

  /** @param {Config} config */
  constructor(config) {
    this.#config = config;
  }

  /** @param {{ secretPatterns?: string[] }} reply Any reply of the service that has the setting. */
  learn({ secretPatterns = [] }) {
    this.#patterns = secretPatterns;
    this.#freshUntil = performance.now() + PATTERNS_MS;
  }

  /**
   * Says whether a text, or the call that gave it, holds a secret. Throws if the user's patterns cannot be read.
   *
   * @param {string} text
   * @param {string} [tool]
   * @param {unknown} [given] The call's arguments.
   */
  async areIn(text, tool = "", given = "") {
    if (performance.now() >= this.#freshUntil) {
      const expect = (/** @type {any} */ settings) => typeof settings.strategy === "string";
      this.learn(await exchange(this.#config, { path: "/v1/settings", expect, timeoutMs: TIMEOUT_MS }));
    }
    const call = `${tool} ${typeof given === "string" ? given : JSON.stringify(given)}`;
    if (this.#patterns.map(fromPython).some((pattern) => pattern.test(text) || pattern.test(call))) return true;
    const [plainText, plainCall] = [text, call].map(clean);
    return [...CALL, ...TEXT].some((rule) => rule.test(plainCall)) || TEXT.some((rule) => rule.test(plainText));
  }
}

/** @param {string} text */
function clean(text) {
  return RULES.cleaning.reduce((rest, [rule, plain]) => rest.replace(new RegExp(rule, "g"), plain), text);
}

/** @param {string} pattern A regular expression as Python writes it. */
function fromPython(pattern) {
  const [opening, flags] = /^\(\?([is]+)\)/.exec(pattern) ?? ["", ""];
  /** @type {Record<string, string>} */
  const spellings = { "\\A": "^", "\\Z": "$", "(?P<": "(?<" };
  const source = pattern.slice(opening.length).replace(/\\.|\(\?P</g, (found) => spellings[found] ?? found);
  try {
    return new RegExp(source, `m${flags}`);
  } catch {
    throw new Error(
      "nothing is shortened, because JavaScript cannot read one of secretPatterns; write it more simply.",
    );
  }
}
