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

// JSON would quietly make nothing of much that is the sign of a slip.
export function strict(value) {
  if (Array.isArray(value) || value instanceof Set || value instanceof Iterator) return Array.from(value, strict);
  if (typeof value === "function") throw new TypeError("a function was returned in place of a value: call it");
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`it returned ${value}`);
  if (value instanceof Promise) throw new TypeError("a promise was returned in place of a value: await it");
  if (value instanceof Map) return strict(Object.fromEntries(value));
  if (value?.constructor !== Object) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, strict(part)]));
}
