// Node.js loads this before Qwen Code, by NODE_OPTIONS.
//
// Qwen Code calls its models with a bundled copy of undici, not with the global fetch. Every undici dispatcher is an
// EventEmitter, so each is wrapped as it is made.

const EventEmitter = require("node:events");
const { existsSync, realpathSync } = require("node:fs");
const { divert, state } = require("./divert.cjs");

// Qwen Code starts itself again, so the variable has to stay. The programs that it runs inherit it, and are left alone.
const script = process.argv[1];
if (script && existsSync(script) && /[\\/]qwen-code[\\/]/.test(realpathSync(script))) {
  const init = EventEmitter.init;
  EventEmitter.init = function (...rest) {
    if (typeof this.dispatch === "function" && typeof this.compose === "function") wrap(this);
    return init.apply(this, rest);
  };
}

function wrap(dispatcher) {
  const dispatch = dispatcher.dispatch;
  dispatcher.dispatch = function (options, handler) {
    return dispatch.call(this, diverted(options) ?? options, handler);
  };
}

function diverted(options) {
  // fetch gives the headers as a plain object.
  if (options.method !== "POST" || !options.origin || Array.isArray(options.headers)) return undefined;
  const headers = new Headers(options.headers ?? {});
  state.session = process.env.QWEN_CODE_SESSION_ID;
  const url = divert(options.method, new URL(new URL(options.origin).origin + options.path), headers);
  return url && { ...options, origin: url.origin, path: url.pathname + url.search, headers: Object.fromEntries(headers) };
}
