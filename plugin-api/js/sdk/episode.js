// What `play` and `judge` are given.

import { ask, strict } from "./host.js";
import { runAgent } from "./tools.js";

export class Reply {
  role = "assistant";

  get content() {
    return this.text;
  }

  toString() {
    return this.text;
  }

  // So that a reply can go back into a conversation as it is.
  toJSON() {
    return { role: this.role, content: this.text, toolCalls: this.toolCalls };
  }
}

// Functions of their own, not methods, so that `function play({ item, chat })` works.
const abilities = {
  chat: (model, messages, options = {}) =>
    Object.assign(new Reply(), ask({ chat: { model, messages, options } })),
  complete: (model, prompt, options = {}) => abilities.chat(model, prompt, { ...options, raw: true }),
  embed: (model, texts) => ask({ embed: { model, texts } }),
  rerank: (model, query, documents) => ask({ rerank: { model, query, documents } }),
  add: (speaker, text, options = {}) => ask({ add: { speaker, text, ...options } }),
  check: (name, passed, reason = "") => void ask({ check: { name, passed, reason } }),
  left: () => ask("left"),
  agent: (model, messages, options = {}) => runAgent(abilities.chat, model, messages, options),
  setState: (state) => void ask({ set_state: strict(state) }),
  setEnding: (reason) => void ask({ set_ending: reason }),
  requests: (model) => ask({ requests: model }),
  apps: () => ask("apps"),
  sql: (app, sql) => ask({ inspect: { app, probe: { sql } } }),
  log: (app, pattern) => ask({ inspect: { app, probe: { log: pattern } } }),
  get: (app, get) => ask({ inspect: { app, probe: { get } } }),
};

export function episodeOf(facts) {
  const isReply = (record) => record.speaker === "assistant" && record.model === "subject";
  if (facts.transcript) facts.lastReply = facts.transcript.findLast(isReply) ?? null;
  return Object.setPrototypeOf(facts, abilities);
}
