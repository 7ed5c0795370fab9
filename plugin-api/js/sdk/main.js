// Answers the host's requests by calling the plugin. The host checks whatever comes back.

import "./globals.js";
import { Reply, episodeOf } from "./episode.js";
import { LimitReached, strict, toJson } from "./host.js";
import { fireNextTimer } from "./timers.js";

const SPARE_HEAP_BYTES = 1 << 19;
const { parse } = JSON;

let plugin;
let abandon;
const unhandled = new Map();

const handlers = {
  async load(entry) {
    plugin = await import(entry);
    const { describe = {} } = plugin;
    // The heap keeps its size, so that a short episode never has to grow it.
    void new ArrayBuffer(SPARE_HEAP_BYTES);
    return {
      describe: typeof describe === "function" ? await describe() : describe,
      functions: Object.keys(plugin).filter((name) => typeof plugin[name] === "function"),
    };
  },

  async check({ settings, items }) {
    const { checkSettings = plugin.check_settings, checkItem = plugin.check_item } = plugin;
    const found = { settings: await checkSettings?.(settings), items: [] };
    for (const facts of items) found.items.push(await checkItem?.({ ...facts, settings }));
    return strict(found);
  },

  async play(facts) {
    const output = await plugin.play(episodeOf(facts));
    if (output === undefined || output === null || typeof output === "string") return output;
    return output instanceof Reply || typeof output === "bigint" ? String(output) : toJson(strict(output));
  },

  judge: async (facts) => strict(await plugin.judge(episodeOf(facts))),

  async aggregate({ settings, rows, samples }) {
    const answers = [];
    for (const sample of samples) {
      const drawn = sample.map((index) => ({ ...rows[index] }));
      answers.push(await attempt(async () => strict(await plugin.aggregate(drawn, settings))));
    }
    return answers;
  },
};

function failure(error) {
  if (error instanceof LimitReached) return { limit: error.limit };
  const isError = error instanceof Error;
  const message = isError ? String(error) : `it threw ${toJson(error ?? null)}`;
  return { error: { message, stack: isError ? error.stack : "" } };
}

async function attempt(work) {
  try {
    return { ok: (await work()) ?? null };
  } catch (error) {
    return failure(error);
  }
}

export async function call(request) {
  const [[name, facts]] = Object.entries(parse(request));
  const answer = await new Promise((resolve) => {
    abandon = resolve;
    attempt(() => handlers[name](facts)).then(resolve);
  });
  // An error in a promise that nothing awaited may have left the result half made.
  const [lost] = unhandled.values();
  try {
    return toJson("ok" in answer && unhandled.size > 0 ? failure(lost) : answer);
  } catch (error) {
    return toJson(failure(error));
  }
}

// Called when no job is left to run.
export function idle() {
  try {
    if (!fireNextTimer()) throw new Error("it awaits a promise that nothing will settle");
  } catch (error) {
    abandon(failure(error));
  }
}

export function rejected(promise, reason, isHandled) {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}
