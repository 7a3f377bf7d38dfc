// Decides whether thinking is signed. That shows only when a reply finishes, so a route's earlier replies decide
// whether its thinking may be sent to the service sooner.

/** @import { ReplayState, Route, StreamOptions } from "./types.js" */

const DEEPSEEK_PROVIDERS = ["deepseek-official", "deepseek-account"];
// On chat completions, pi-ai keeps the name of the reasoning field in the signature's place.
const FIELD_NAMES = ["reasoning_content", "reasoning", "reasoning_text"];
const SIGNING_APIS = /^google|^bedrock|responses$/;
// DeepSeek's signature is only the message's id.
const MESSAGE_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/**
 * Says whether any part of a reply is signed. Gemini signs the tool call or the text that follows the thinking.
 *
 * @param {ReplayState | undefined} state
 */
export function isSigned(state) {
  const { kind, api = "", model = "" } = state?.response ?? {};
  const fromDeepSeek = kind === "deepseek-messages" || (api === "anthropic-messages" && /deepseek/i.test(model));
  return (
    SIGNING_APIS.test(api) ||
    (state?.blocks ?? []).some((entry) =>
      Object.entries(entry ?? {}).some(([field, value]) => {
        if (!value || !/signature|redacted|encrypted/i.test(field)) return false;
        if (typeof value !== "string") return true;
        return !(FIELD_NAMES.includes(value) || (fromDeepSeek && MESSAGE_ID.test(value)));
      }),
    )
  );
}

/** @typedef {"unsigned" | "signed" | "either"} Signing */

export class Routes {
  /** @type {Map<string, Signing>} */
  #signings = new Map();

  /**
   * @param {StreamOptions} options
   * @returns {Signing}
   */
  signingOf(options) {
    if (!this.#signings.has(keyOf(options))) {
      for (const { content, source } of options.messages) {
        const hasThinking = content.some((block) => block.type === "reasoning");
        if (
          hasThinking &&
          source?.replayState &&
          source.provider === options.provider &&
          source.model === options.model
        ) {
          this.learn(options, isSigned(source.replayState));
        }
      }
    }
    return (
      this.#signings.get(keyOf(options)) ?? (DEEPSEEK_PROVIDERS.includes(options.provider) ? "unsigned" : "either")
    );
  }

  /**
   * @param {Route} route
   * @param {boolean} signed
   */
  learn(route, signed) {
    const signing = signed ? "signed" : "unsigned";
    this.#signings.set(keyOf(route), (this.#signings.get(keyOf(route)) ?? signing) === signing ? signing : "either");
  }
}

/** @param {Route} route */
export function keyOf({ provider, model }) {
  return JSON.stringify([provider, model]);
}

/**
 * Gives the service's name for a route's provider.
 *
 * @param {Route} route
 */
export function providerOf({ provider }) {
  return DEEPSEEK_PROVIDERS.includes(provider) ? "deepseek" : provider;
}
