// The way to Pith's background process, which makes every decision. `pith install` puts this before each agent's hooks.

const WAIT_MS = 3000;
// A process that has just started is still loading its code, and a compaction stores many originals.
const LONG_WAIT_MS = 9000;
const PAUSE_MS = 30_000;

const TOOLS = [
  {
    name: "pith_recall",
    route: "recall",
    description:
      "Read what a [pith: …] marker stands for, exactly as it was. Use it when you need those lines, instead of " +
      "running the call again.",
    parameters: {
      type: "object",
      properties: {
        id: { type: "string", description: "The id in the marker." },
        lines: { type: "string", description: "Lines of the original, such as 10-40." },
        grep: { type: "string", description: "Only lines with this text." },
        offset: { type: "integer", description: "Characters to skip in the first line." },
      },
      required: ["id"],
    },
  },
  {
    name: "pith_search",
    route: "search",
    description: "Search the originals of this session's shortened tool results. Read a match with pith_recall.",
    parameters: {
      type: "object",
      properties: {
        query: { type: "string", description: "Words that must all occur." },
        cursor: { type: "string", description: "Continues a search." },
      },
      required: ["query"],
    },
  },
];

const link = { socket: undefined, warmFrom: 0, pausedUntil: 0, hasTold: false };

/**
 * Asks the background process, and never throws. After a failure the reply is only an `error`, and the user is told once.
 *
 * `io` has `start(command, env)`, `post(socket, route, body, ms)`, `variable(name)` and `tell(text)`.
 */
async function ask(io, route, request) {
  const isAskedByModel = TOOLS.some((tool) => tool.route === route);
  if (!isAskedByModel && Date.now() < link.pausedUntil) return { error: "paused" };
  let reply;
  try {
    reply = JSON.parse(await send(io, route, JSON.stringify(request)));
  } catch (error) {
    link.socket = undefined;
    link.pausedUntil = Date.now() + PAUSE_MS;
    reply = { error: `Pith did not answer (${String(error?.message ?? error).slice(0, 200)})` };
  }
  if (reply.error && !isAskedByModel && !link.hasTold) {
    link.hasTold = true;
    io.tell(`${reply.error}. Until that is mended, the agent goes on without Pith.`.replace(/\p{Cc}/gu, " "));
  }
  return reply;
}

async function send(io, route, body) {
  const post = async () => {
    link.socket ??= findSocket(io);
    const socket = await link.socket;
    const ms = route === "tidy" && Date.now() > link.warmFrom ? WAIT_MS : LONG_WAIT_MS;
    return io.post(socket, route, body, ms);
  };
  const [known, began] = [link.socket, Date.now()];
  try {
    return await post();
  } catch (error) {
    // A quick failure means that the process has ended, as it does when idle. A slow one is not worth a second wait.
    if (!known || Date.now() - began > WAIT_MS / 2) throw error;
    if (link.socket === known) link.socket = undefined;
    return post();
  }
}

async function findSocket(io) {
  // `pith wrap` answers by itself.
  let socket = await io.variable("PITH_SOCKET");
  const env = PITH.home && !(await io.variable("PITH_HOME")) ? { PITH_HOME: PITH.home } : {};
  socket ||= await io.start([PITH.python, "-P", "-m", "pith.agents.extension.start"], env);
  link.warmFrom = Date.now() + LONG_WAIT_MS;
  return socket.trim();
}

/** Gives the text of a result, unless it has several or none. */
function onlyText(content) {
  if (typeof content === "string") return content;
  const texts = (content ?? []).filter((part) => part.type === "text");
  return texts.length === 1 ? texts[0].text : undefined;
}

function withText(content, text) {
  return typeof content === "string" ? text : content.map((part) => (part.type === "text" ? { ...part, text } : part));
}
