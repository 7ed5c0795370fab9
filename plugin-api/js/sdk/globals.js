// The globals beyond the language's own.

import { ask, decode, encode, random } from "./host.js";
import { clearTimeout, setInterval, setTimeout } from "./timers.js";

function shown(value) {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_, part) => (part instanceof Map || part instanceof Set ? [...part] : part));
  } catch {
    return String(value);
  }
}

const print = (...values) => void ask({ print: `${values.map(shown).join(" ")}\n` });
const unavailable = (name) => {
  throw new Error(ask({ unavailable: { module: name } }));
};

function structuredClone(value, copies = new Map()) {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.slice();
  const copy = new ([Array, Map, Set].find((kind) => value instanceof kind) ?? Object)();
  const clone = (part) => structuredClone(part, copies);
  copies.set(value, copy);
  if (copy instanceof Map) value.forEach((part, key) => copy.set(clone(key), clone(part)));
  else if (copy instanceof Set) value.forEach((part) => copy.add(clone(part)));
  else for (const [key, part] of Object.entries(value)) copy[key] = clone(part);
  return copy;
}

const hexDigit = (x) => (x === "x" ? (random() * 16) | 0 : 8 + ((random() * 4) | 0)).toString(16);

// Enough to reach the plugin's own frames from deep inside a package.
Error.stackTraceLimit = 64;
Math.random = random;
Object.assign(globalThis, {
  self: globalThis,
  console: { log: print, info: print, debug: print, warn: print, error: print },
  setTimeout,
  setInterval,
  clearTimeout,
  clearInterval: clearTimeout,
  structuredClone: (value) => structuredClone(value),
  // The engine's own counts from when the plugin was loaded, which no episode's clock does.
  performance: { now: () => Date.now() - Date.UTC(2000) },
  crypto: {
    randomUUID: () => "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, hexDigit),
    getRandomValues(array) {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      bytes.set(bytes.map(() => random() * 256));
      return array;
    },
  },
  TextEncoder: class TextEncoder {
    encode(text = "") {
      return encode(String(text).toWellFormed());
    }
  },
  TextDecoder: class TextDecoder {
    constructor(encoding = "utf-8") {
      if (!/^utf-?8$/i.test(encoding)) throw new RangeError("only UTF-8 can be decoded");
    }

    decode(bytes = new Uint8Array()) {
      return decode(new Uint8Array(bytes.buffer ?? bytes, bytes.byteOffset, bytes.byteLength));
    }
  },
  fetch: () => unavailable("fetch"),
  require: unavailable,
});
