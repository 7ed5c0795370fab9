// The `js` judge: one JavaScript expression, written in the suite.

const NAMES = ["output", "target", "item", "id", "transcript", "lastReply", "stoppedBy", "usage", "state", "ending"];

/** @type {import("sealbench").Description} */
export const describe = {
  name: "js",
  version: "0.1.0",
  settings: {
    properties: {
      expression: {
        type: "string",
        pattern: "\\S",
        description: "A JavaScript expression, such as 'output.includes(target)'.",
      },
    },
    required: ["expression"],
  },
};

const AsyncFunction = Object.getPrototypeOf(async () => {}).constructor;

/** @param {string} expression */
function compile(expression) {
  const value = `(\n${expression.replace(/;\s*$/, "")}\n)`;
  return AsyncFunction("episode", `"use strict"; const { ${NAMES} } = episode; return ${value};`);
}

/** @type {import("sealbench").CheckSettings} */
export function checkSettings({ expression }) {
  try {
    compile(expression);
  } catch (error) {
    const hint = `write one expression over ${NAMES.join(", ")}; for statements, use a .js file`;
    return { setting: "expression", problem: `\`expression\` is not valid: ${error}`, hint };
  }
}

/** @type {import("sealbench").Judge} */
export async function judge(episode) {
  const { expression } = episode.settings;
  const result = await compile(expression)(episode).catch((/** @type {unknown} */ error) => {
    // The lines of this file would tell the expression's author nothing.
    throw error instanceof Error ? Object.assign(error, { stack: "" }) : error;
  });
  return typeof result === "boolean" ? { passed: result, reason: `${expression.trim()} is ${result}` } : result;
}
