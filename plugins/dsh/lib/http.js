// Sends one request to the service, and classifies its failures. Backing off is in service.js.

/** @import { Config } from "./config.js" */

import { findService } from "./address.js";
import { describe, ToldError } from "./notices.js";

const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** The service is unreachable or failing as a whole. */
export class Outage extends ToldError {
  /**
   * @param {string} message
   * @param {{ sent?: boolean, retryAfterMs?: number }} [facts] `sent` is false where no request left this process.
   */
  constructor(message, { sent = true, retryAfterMs = 0 } = {}) {
    super(message);
    this.sent = sent;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The service works, and has turned down this one request. */
export class Refusal extends Error {}

/**
 * @typedef {object} Request
 * @property {string} path
 * @property {string} [method] POST by default where there is a body, else GET.
 * @property {object} [body]
 * @property {number} timeoutMs
 * @property {AbortSignal} [signal]
 * @property {(reply: any) => unknown} [expect] Whether a reply has the shape that the caller needs.
 */

/**
 * Sends a request and gives the JSON reply. Throws an Outage, a Refusal, or the reason of the request's signal.
 *
 * @param {Config} config
 * @param {Request} request
 * @returns {Promise<any>}
 */
export async function exchange(config, { path, body, method = body ? "POST" : "GET", timeoutMs, signal, expect }) {
  const { base, token } = locate(config);
  const timeout = AbortSignal.timeout(Math.max(0, Math.ceil(timeoutMs)));
  let response;
  let reply;
  try {
    response = await fetch(base + path, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      redirect: "manual",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    reply = await readJson(response);
  } catch (error) {
    signal?.throwIfAborted();
    if (timeout.aborted) throw new Outage(`${base} did not answer in time`);
    const { cause } = /** @type {{ cause?: NodeJS.ErrnoException }} */ (error);
    throw new Outage(`${base} cannot be reached (${cause?.code ?? describe(cause ?? error)})`);
  }
  if (!response.ok) throw failure(base, response, reply);
  if (typeof reply !== "object" || reply === null || (expect && !expect(reply))) {
    throw new Outage(`${base} gave a reply that is not Pith's; check the address`);
  }
  return reply;
}

/** @param {Config} config */
function locate(config) {
  try {
    return findService(config);
  } catch (error) {
    throw new Outage(describe(error), { sent: false });
  }
}

/** @param {Response} response */
async function readJson(response) {
  const pieces = [];
  let size = 0;
  for await (const piece of response.body ?? []) {
    size += piece.length;
    if (size > MAX_REPLY_BYTES) return undefined;
    pieces.push(piece);
  }
  try {
    return JSON.parse(Buffer.concat(pieces).toString("utf8"));
  } catch {
    return undefined;
  }
}

/**
 * @param {string} base
 * @param {Response} response
 * @param {any} reply Pith's error, the gateway's, or anything.
 */
function failure(base, { status, headers }, reply) {
  const own = typeof reply?.error?.message === "string" ? reply.error.message : undefined;
  if (status === 401 || status === 403) {
    return new Outage(`${base} answered ${status}; set PITH_TOKEN to its token and run pith dsh install again`);
  }
  if (reply?.error?.code === "no-such-route" || own?.includes("unknown field")) {
    return new Refusal(`${base} runs an older Pith than this plugin needs; upgrade and restart it`);
  }
  if (own && status >= 400 && status < 500 && status !== 429) return new Refusal(own);
  const said = own ?? reply?.message;
  const detail = typeof said === "string" ? ` (${said.replace(/\p{Cc}/gu, " ").slice(0, 200)})` : "";
  // https://www.rfc-editor.org/rfc/rfc9110#field.retry-after: seconds or a date.
  const after = headers.get("retry-after") ?? "";
  const retryAfterMs = (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0;
  return new Outage(`${base} answered ${status}${detail}`, { retryAfterMs });
}
