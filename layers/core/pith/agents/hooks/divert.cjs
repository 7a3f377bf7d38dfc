// Diverts an agent's model requests to the proxy of `pith wrap`. The other end is ../hook.py.

const proxy = process.env.PITH_WRAP;
const ENDPOINT = /(\/chat\/completions|\/responses|(\/v1)?\/messages(\/count_tokens)?)$/;

// `session` is the agent's id for the conversation, where its requests do not carry one.
const state = { session: undefined, firstBase: undefined };

/** Returns the URL on the proxy for a model request, and adds to its headers. Any other request gives nothing. */
function divert(method, url, headers) {
  const endpoint = ENDPOINT.exec(url.pathname)?.[0];
  if (!proxy || !endpoint || method?.toUpperCase() !== "POST" || url.href.startsWith(proxy)) return undefined;
  // MCP servers have a /messages too.
  if (endpoint.includes("/messages") && !headers.has("anthropic-version")) return undefined;

  const base = url.origin + url.pathname.slice(0, -endpoint.length);
  // --upstream stands in for the first provider only. The keys of the others still go to their own hosts.
  if (!headers.has("x-pith-other-provider")) state.firstBase ??= base;
  if (base === state.firstBase) headers.set("x-pith-first-provider", "1");
  if (state.session) headers.set("x-pith-session", state.session);
  headers.set("x-pith-upstream", base);
  return new URL(proxy + endpoint + url.search);
}

/** Wraps the global fetch. A second call, as after a reload of the agent's plugins, does nothing. */
function divertFetch() {
  const installed = Symbol.for("pith.divert");
  if (globalThis[installed]) return globalThis[installed];
  const fetch = globalThis.fetch;
  globalThis.fetch = Object.assign((input, init) => {
    const request = input instanceof Request ? input : undefined;
    const address = request?.url ?? String(input);
    if (!URL.canParse(address)) return fetch(input, init);
    const headers = new Headers(init?.headers ?? request?.headers);
    const url = divert(init?.method ?? request?.method, new URL(address), headers);
    return url ? fetch(request ? new Request(url, request) : url, { ...init, headers }) : fetch(input, init);
  }, fetch);
  // The proxy relays no WebSocket. An agent that cannot open one to its model falls back to fetch.
  globalThis.WebSocket &&= new Proxy(globalThis.WebSocket, {
    construct(target, given, made) {
      if (proxy && /\/responses(\?|$)/.test(String(given[0]))) throw new Error("pith wrap relays no WebSocket");
      return Reflect.construct(target, given, made);
    },
  });
  globalThis[installed] = state;
  return state;
}

module.exports = { divert, divertFetch, state };
