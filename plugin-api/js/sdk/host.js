// The way out of the sandbox.

export const { read, decode, encode, random, sleep } = globalThis.host;
const { ask: send } = globalThis.host;
delete globalThis.host;

const { parse, stringify } = JSON;

export class LimitReached extends Error {
  constructor(limit) {
    super(`the episode reached its limit on ${limit}`);
    this.name = "LimitReached";
    this.limit = limit;
  }
}

// Slicing a text can leave half of an emoji, which is not Unicode.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export function toJson(value) {
  const json = stringify(value);
  return json.includes("\\ud") ? stringify(value, wellFormed) : json;
}

export function ask(request) {
  const answer = parse(send(toJson(request)));
  if (answer.limit) throw new LimitReached(answer.limit);
  if (answer.error) throw new TypeError(answer.error);
  return answer.ok;
}
