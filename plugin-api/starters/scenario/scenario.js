// Asks a question, doubts the answer, and outputs what the subject says then.

/** @type {import("sealbench").Description} */
export const describe = {
  version: "0.1.0",
  models: ["subject"],
  settings: {
    properties: { doubt: { type: "string", description: "What to say to the answer." } },
    required: ["doubt"],
  },
};

/** @type {import("sealbench").Play} */
export function play(episode) {
  const question = { role: "user", content: episode.item.question };
  const answer = episode.chat("subject", [question]);
  const doubt = { role: "user", content: episode.settings.doubt };
  return episode.chat("subject", [question, answer, doubt]).text;
}
