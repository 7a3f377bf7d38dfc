// Calls the service that served this page. The token is sent in the Authorization header and nowhere else.

import { t } from "./language.js";
import { currentToken, dropRefused } from "./token.js";

const ROOT = new URL("../v1/", import.meta.url);
// The gateway gives up after 30 s. A local service may be set to wait 600 s for a model.
const [QUICK_MS, SLOW_MS] = [35_000, 605_000];
// A new AWS account may run as few as ten functions at once, and agents need some of those. Requests that may wait
// for a model have a queue of their own, so that they never hold up a page.
const [quickQueue, slowQueue] = [queue(3), queue(4)];
const SLOW_PATHS = /^(rewrite|self-test|life\/[^/]+\/advance)$/;

/** `code` is the service's error code. An error that the page worded itself has none. */
export class ApiError extends Error {
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether the request may have been carried out all the same. */
  get uncertain() {
    return this.status < 400 || this.status >= 500;
  }
}

/** Returns `{data, etag, headers, ms}`. If the service refuses the stored token, the tab is signed out. */
export async function request(method, path, { query = {}, body, headers, token = currentToken() } = {}) {
  const url = new URL(path, ROOT);
  // The gateway does not read "+" as a space.
  url.search = Object.entries(query)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value).toWellFormed())}`)
    .join("&");
  const [inTurn, timeoutMs] = SLOW_PATHS.test(path) ? [slowQueue, SLOW_MS] : [quickQueue, QUICK_MS];
  const { response, text, ms } = await inTurn(() =>
    send(url, timeoutMs, {
      method,
      body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
    }),
  );
  const data = parse(text);
  if (response.ok && data) return { data, etag: response.headers.get("ETag"), headers: response.headers, ms };
  if (response.status === 401) dropRefused(token);
  const message = data?.error?.message ?? t("error.gateway", { status: response.status, text: data?.message ?? "" });
  throw new ApiError(response.status, message, data?.error?.code);
}

export async function get(path, query) {
  return (await request("GET", path, { query })).data;
}

export async function post(path, body) {
  return (await request("POST", path, { body })).data;
}

/** Returns the items of every page of a list. */
export async function getAll(path, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...query, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** For `catch`: turns a 404 into null. */
export function unlessMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

async function send(url, timeoutMs, options) {
  const started = performance.now();
  try {
    const response = await fetch(url, { ...options, redirect: "error", signal: AbortSignal.timeout(timeoutMs) });
    return { response, text: await response.text(), ms: performance.now() - started };
  } catch {
    throw new ApiError(0, t("error.unreachable"));
  }
}

/** Returns a function that runs its argument once fewer than `most` others are running. */
function queue(most) {
  const waiting = [];
  let running = 0;
  return async (work) => {
    if (running < most) running += 1;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      if (waiting.length) waiting.shift()();
      else running -= 1;
    }
  };
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
