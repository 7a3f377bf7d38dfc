// The parts of the harness and of the service's replies that the plugin relies on. Types only.

/**
 * @typedef {{ type: string, text?: string, id?: string, name?: string, arguments?: string,
 *   content?: Block[] }} Block
 * @typedef {{ signature?: string, thinkingSignature?: string, thoughtSignature?: string, textSignature?: string,
 *   redacted?: boolean }} ReplayEntry
 * @typedef {{ response?: { kind?: string, api?: string, model?: string }, blocks?: ReplayEntry[] }} ReplayState
 * @typedef {{ kind: string, provider?: string, model?: string, replayState?: ReplayState, callId?: string,
 *   [field: string]: unknown }} Source
 * @typedef {{ id: string, role: string, content: Block[], source: Source }} Message
 * @typedef {{ code?: string, message?: string, status?: number }} Failure
 * @typedef {{ inputTokens?: number, outputTokens?: number, cacheReadTokens?: number,
 *   cacheWriteTokens?: number }} Usage
 *
 * @typedef {{ type: "block-end", index: number, block: Block }} BlockEnd
 * @typedef {{ type: "finish", reason: { kind: string, failure?: Failure }, replayState?: ReplayState }} Finish
 * @typedef {{ type: "block-start", index: number, blockType: string }
 *   | { type: "reasoning-delta" | "text-delta", index: number, text: string }
 *   | { type: "tool-call-delta", index: number, argumentsDelta?: string }
 *   | { type: "usage", usage: Usage }
 *   | BlockEnd | Finish} Chunk
 * @typedef {AsyncIterable<Chunk>} Chunks
 *
 * @typedef {{ provider: string, model: string }} Route
 * @typedef {Route & { messages: readonly Message[], sessionId?: string, purpose?: string, signal?: AbortSignal,
 *   system?: string, tools?: { name: string }[], reasoningEffort?: string, maxTokens?: number,
 *   temperature?: number }} StreamOptions
 *
 * @typedef {{ type?: string, index?: number, texts?: string[], chunk?: Chunk }} StreamRecord
 * @typedef {{ type: string, time?: number, sourceEventSeqs?: number[],
 *   data: { message?: Message, stream?: StreamRecord[], chunk?: Chunk, agentPreset?: string } }} SessionEvent
 * @typedef {object} Session
 * @property {string} id
 * @property {{ origin?: string, cwd?: string, parentSession?: string, agentPreset?: string }} header
 * @property {() => Message[]} deriveMessages
 * @property {() => readonly SessionEvent[]} [snapshotEvents]
 * @property {readonly SessionEvent[]} [events]
 * @property {() => { config?: Route & { maxTokens?: number }, tools?: { name: string }[] } | undefined} [requestHeader]
 * @property {{ nodes: readonly number[] }} surface The places in the log of the messages that are sent.
 * @property {(type: string, data: object, options?: object) => unknown} append
 * @typedef {{ session: Session, ctx: Context, options?: Partial<Route> }} Agent
 */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {object} parameters
 * @property {{ schema: object, render: (args: unknown, value: string) => Block[] }} output
 * @property {(args: Record<string, unknown>, run: { agent?: Agent, signal: AbortSignal }) => Promise<string>} execute
 *
 * @typedef {{ kind: "success" | "error", text: string }} CommandResult
 * @typedef {object} Command
 * @property {string} name
 * @property {string} description
 * @property {{ hint: string }} input
 * @property {(run: { agent?: Agent, rawInput: string, signal: AbortSignal }) => Promise<CommandResult>} handler
 *
 * @typedef {{ kind: "enter", messages: Message[] } | { kind: "reject" }} Decision
 * @typedef {{ name: string, arguments: unknown, callId: string, agent?: Agent, parent?: unknown,
 *   signal: AbortSignal }} Execution
 * @typedef {{ kind: "accept", content?: Block[] } | { kind: "block" }} ToolDecision
 * @typedef {{ agent?: Agent, signal?: AbortSignal }} AssemblyContext
 * @typedef {{
 *   "session/event": (session: Session, event: SessionEvent) => void,
 *   "system-prompt/assemble": (assembly: object, context: AssemblyContext, next: () => Promise<object>)
 *     => Promise<object>,
 *   "tools/post-execute": (execution: Execution, result: { content: Block[] }, next: () => Promise<ToolDecision>)
 *     => Promise<ToolDecision>,
 *   "llm/stream": (options: StreamOptions, next: () => Chunks) => Chunks,
 *   "agent/pre-step": (step: { agent: Agent, step: number, signal: AbortSignal }, next: () => Promise<Decision>)
 *     => Promise<Decision>,
 *   "agent/created": (event: { agent: Agent }) => void,
 *   "agent/disposed": (event: { agent: Agent }) => void,
 * }} Hooks
 * @typedef {{
 *   sessions: { get(id: string): Session | undefined },
 *   sessionProjections: { stateOf?(session: Session, key: string): unknown },
 *   workingDirectory: { get(session: Session): string | undefined },
 *   launchEnvironment: { getFrom(name: string, sources: string[]): { value: string } | undefined },
 *   systemPrompt: { assemble(context: AssemblyContext): Promise<object> },
 *   tokenMeter: { measure(session: Session): { totalTokens: number }, estimateMessage(message: Message): number },
 *   tools: { register(tool: Tool): () => void },
 * }} Services
 *
 * @typedef {object} Context
 * @property {<K extends keyof Hooks>(hook: K, listener: Hooks[K], options?: { prepend: boolean }) => void} on
 * @property {<K extends keyof Services>(name: K) => Services[K] | undefined} get
 * @property {(names: string[], use: (scope: Context) => void) => void} inject
 * @property {(start: () => () => unknown) => void} effect
 * @property {Services["tools"]} tools
 * @property {{ register(command: Command): void }} commands
 * @property {{ rpc: { handle(channel: string, handler: (endpoint: string, payload: any, signal: AbortSignal)
 *   => Promise<object>, options: { authority: string }): void }, fetch?: { register(route: { path: string,
 *   methods: string[], requestBody: string, fetch(request: Request): Promise<Response> }): void } }} connection
 * @property {{ stream(options: StreamOptions): Chunks, resolveModelInfo(provider: string, model: string,
 *   signal: AbortSignal): Promise<{ reasoning?: { efforts: { id: string }[] }, context?: { contextWindow: number },
 *   defaultMaxTokens?: number }> }} llm
 */

/**
 * @typedef {{ id: string, system: string, prompt: string, maxTokens: number, temperature: number,
 *   effort?: string }} Call
 * @typedef {Route & { callId: string, text?: string, finish?: string, errorCode?: string, effort?: string,
 *   usage?: Usage, ms: number }} Attempt
 * @typedef {object} Rewrite
 * @property {"replaced" | "kept" | "skipped" | "failed" | "needs-model"} status
 * @property {string} text
 * @property {string | null} reason
 * @property {string | null} strategy
 * @property {string} blockId
 * @property {number} charsIn
 * @property {number} charsOut
 * @property {boolean} replayed
 * @property {string} [detail]
 * @property {Call} [call]
 * @typedef {Partial<Route> & { code: string, sessionId: string, blockId?: string, callId?: string, index?: number,
 *   chars?: number, kind?: string, tool?: string, ids?: string[], requested?: string, effort?: string }} ClientEvent
 */

/**
 * What every part of the plugin is handed.
 *
 * @typedef {object} Plugin
 * @property {Context} ctx
 * @property {import("./config.js").Config} config
 * @property {import("./notices.js").Notices} notices
 * @property {import("./service.js").Service} service
 * @property {import("./secrets.js").Secrets} secrets
 * @property {import("./model.js").Model} model
 * @property {import("./agent-tools.js").AgentTools} tools
 */

export {};
