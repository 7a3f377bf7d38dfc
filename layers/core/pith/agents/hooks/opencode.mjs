// The plugin that `pith wrap` gives to OpenCode.

import hook from "./divert.cjs";

export const PithWrap = async () => {
  hook.divertFetch();
  // This variable was for the start alone, and not for the commands that the agent runs.
  delete process.env[process.env.PITH_WRAP_UNSET];
  let first;
  // The request for a session's title is sent first, and may go to another provider than the conversation.
  return {
    "chat.message": async (_, { message }) => {
      first ??= message.model.providerID;
    },
    "chat.headers": async ({ model }, { headers }) => {
      if (first && model.providerID !== first) headers["x-pith-other-provider"] = "1";
    },
  };
};
