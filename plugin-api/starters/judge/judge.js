// Passes a reply that names the target, briefly.

/** @type {import("sealbench").Description} */
export const describe = {
  version: "0.1.0",
  settings: {
    properties: {
      max_words: { type: "integer", default: 50, description: "The longest reply." },
    },
  },
};

/** @type {import("sealbench").Judge} */
export function judge({ output, target, settings }) {
  const words = output.match(/\S+/g)?.length ?? 0;
  return {
    passed: output.includes(target) && words <= settings.max_words,
    reason: `wanted ${target}, briefly; got ${words} words`,
    metrics: { words },
  };
}
