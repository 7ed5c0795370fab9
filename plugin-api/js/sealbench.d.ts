/** Types for sealbench plugins. Use them as `/** @type {import("sealbench").Judge} *\/`. */
declare module "sealbench" {
  /** `export function play`. No output means the subject's last reply; other values become JSON. */
  export type Play = (episode: Episode) => unknown;
  /** `export function judge`. */
  export type Judge = (episode: JudgedEpisode) => Awaitable<boolean | Verdict>;
  /** `export function aggregate`. Each row holds the metrics that the judge gave one episode. */
  export type Aggregate = (
    rows: Record<string, number>[],
    settings: Fields,
  ) => Awaitable<Record<string, number | { value: number; better: "higher" | "lower" }>>;
  /** `export function checkSettings`. Templates are not yet rendered. */
  export type CheckSettings = (settings: Fields) => Awaitable<Finding | Finding[] | undefined>;
  /** `export function checkItem`. Only a judge's gets the target. */
  export type CheckItem = (facts: Facts & { target?: any }) => Awaitable<Finding | undefined>;

  /** `export const describe`. */
  export interface Description {
    name?: string;
    version?: string;
    /** The version of the plugin API that it was written for. */
    api?: string;
    /** A JSON Schema. The host fills in its defaults, and renders strings of `format: "template"`. */
    settings?: Fields;
    /** The model roles that the suite must grant. */
    models?: string[];
    /** Those of them without which its items are skipped. */
    skipsWithout?: string[];
    /** A scenario whose checks decide episodes needs no judge. */
    makesChecks?: boolean;
    /** Lets `sealbench check` bound its cost. */
    callsOnce?: boolean;
  }

  export type Awaitable<T> = T | Promise<T>;
  export type Fields = Record<string, any>;
  export type Limit = "turns" | "calls" | "tokens" | "usd" | "time";
  export type Finding = string | { problem: string; setting?: string; hint?: string } | { skip: string };

  export interface Facts {
    id: string;
    /** The item's fields. Only judges get the hidden ones. */
    item: Fields;
    settings: Fields;
  }

  export interface Episode extends Facts {
    /** Throws `LimitReached` at an episode limit. Uncaught, that ends the play, which is judged. */
    chat(model: string, messages: string | (Message | Reply)[], options?: ChatOptions): Reply;
    /** Continues a text, with no chat template around it. */
    complete(model: string, prompt: string, options?: ChatOptions): Reply;
    /** The embedding of each text, in one call. */
    embed(model: string, texts: string[]): number[][];
    /** How well each document fits the query, in the documents' order. Higher is better. */
    rerank(model: string, query: string, documents: string[]): number[];
    /** Adds a record to the transcript, and returns its number. */
    add(speaker: string, text: string, options?: { turn?: number; perceivedBy?: string[] }): number;
    /** A failed check fails the episode. */
    check(name: string, passed: boolean, reason?: string): void;
    left(): { turns: number; calls: number; tokens: number | null; usd: number | null; milliseconds: number };
    /** Chats and answers tool calls until a reply has none. All of it is added to `messages`. */
    agent(
      model: string,
      messages: string | (Message | Reply)[],
      options?: Omit<ChatOptions, "tools"> & { tools?: (Tool & { run(args: any): unknown })[] },
    ): Promise<Reply>;
    /** Records the state of the scenario's world, for judges. */
    setState(state: unknown): void;
    /** Records in a word why the play ended. */
    setEnding(reason: string): void;
    /** All that a role was sent in the play. */
    requests(model: string): { messages: Fields[]; tools: Tool[]; item: Fields }[];
    /** Those that it may inspect. */
    apps(): { name: string; database: boolean; log: boolean; get: boolean }[];
    sql(app: string, query: string): Fields[];
    /** The matching lines since the episode began. */
    log(app: string, pattern: string): string[];
    get(app: string, path: string): { status: number; body: any };
  }

  export interface Tool {
    name: string;
    description?: string;
    /** The JSON Schema of its arguments. */
    parameters?: Fields;
  }

  /** Thrown in a tool, it goes back to the model. */
  export class ToolError extends Error {}

  export interface JudgedEpisode extends Episode {
    output: string;
    target: any;
    transcript: TranscriptRecord[];
    lastReply: TranscriptRecord | null;
    stoppedBy: Limit | null;
    state: any;
    ending: string | null;
    /** What the subject's answered calls took. */
    usage: { calls: number } & Record<"inputTokens" | "outputTokens" | "usd" | "milliseconds", number | null>;
  }

  export interface Message {
    role: "system" | "user" | "assistant" | "tool" | (string & {});
    content: string;
    toolCalls?: ToolCall[];
    toolCallId?: string;
    /** Values of the item's image fields. */
    images?: string[];
  }

  export interface ChatOptions {
    tools?: Tool[];
    maxOutputTokens?: number;
    /** The JSON Schema that the reply must follow. */
    schema?: Fields;
    /** Asks for each token's log probability, and for this many alternatives. */
    logprobs?: number;
  }

  export interface ToolCall {
    id: string;
    name: string;
    /** As the model wrote them: not always valid JSON. */
    arguments: string;
  }

  export interface Said {
    number: number;
    text: string;
    toolCalls: ToolCall[];
    /** What an app or function returned beside its text. */
    fields: Fields;
    logprobs: { token: string; logprob: number; top: [string, number][] }[];
  }

  /** It can go back into a conversation as it is. */
  export interface Reply extends Said {
    role: "assistant";
    content: string;
    cutOff: boolean;
    tokens: number;
  }

  export interface TranscriptRecord extends Said {
    turn: number;
    speaker: string;
    model: string | null;
    toolCallId: string | null;
    perceivedBy: string[];
  }

  /** With neither `passed` nor `abstain`, it only measures. */
  export interface Verdict {
    passed?: boolean;
    /** Why the judge cannot tell. */
    abstain?: string;
    reason?: string;
    /** Details that baselines track by name. They do not change the decision. */
    checks?: Record<string, boolean | { passed: boolean; reason?: string }>;
    metrics?: Record<string, number | boolean>;
    /** Short for the metric `score`. */
    score?: number;
    /** Numbers of the records that the verdict rests on. */
    cites?: number[];
  }

  export class LimitReached extends Error {
    limit: Limit;
  }

  /** The data files that the suite lists for this plugin, by their paths from the suite. */
  export const files: {
    paths(): string[];
    readText(path: string): string;
    readBytes(path: string): Uint8Array;
  };
}
