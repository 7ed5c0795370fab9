// The tool loop.

import { ask, strict, toJson } from "./host.js";

export class ToolError extends Error {
  name = "ToolError";
}

async function answer(call, tools, definitions) {
  const fault = ask({ fault: { call, among: definitions } });
  if (fault) throw new ToolError(fault);
  const { run } = tools.find((tool) => tool.name === call.name);
  if (run) return run(JSON.parse(call.arguments));
  const [text, isError] = ask({ call });
  if (isError) throw new ToolError(text);
  return text;
}

export async function runAgent(chat, model, messages, { tools: own = [], ...options }) {
  const idle = own.find((tool) => typeof tool.run !== "function");
  if (idle) throw new TypeError(`the tool ${idle.name} has no function \`run\``);
  const tools = [...own, ...ask("tools")];
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) throw new TypeError("two tools have one name");
  const definitions = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const conversation = typeof messages === "string" ? [{ role: "user", content: messages }] : messages;
  for (;;) {
    const reply = chat(model, conversation, { ...options, tools: definitions });
    conversation.push(reply);
    if (reply.toolCalls.length === 0) return reply;
    for (const call of reply.toolCalls) {
      const result = await answer(call, tools, definitions).catch((error) => {
        if (error instanceof ToolError) return `Error: ${error.message}`;
        throw error;
      });
      const content = typeof result === "string" ? result : toJson(strict(result));
      conversation.push({ role: "tool", content, toolCallId: call.id });
    }
  }
}
