// The extension that `pith wrap` gives to pi.

import hook from "./divert.cjs";

export default function (pi) {
  const state = hook.divertFetch();
  pi.on("session_start", (_, context) => {
    state.session = context.sessionManager.getSessionId();
  });
}
