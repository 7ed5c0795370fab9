import { LimitReached, ToolError, files } from "sealbench";

/** @type {import("sealbench").Description} */
export const describe = {
  name: "conformance",
  version: "0.1.0",
  models: ["subject"],
  settings: { properties: { greeting: { type: "string", format: "template" } }, required: ["greeting"] },
};

/** @type {import("sealbench").CheckSettings} */
export function checkSettings({ greeting }) {
  if (!greeting) return { setting: "greeting", problem: "it is empty" };
}

/** @type {import("sealbench").CheckItem} */
export function checkItem({ id, item }) {
  if (!item.input) return { problem: "there is no input", hint: "give it one" };
  if (id === "skipped") return { skip: "it asked to be" };
}

/** @type {import("sealbench").Play} */
export async function play(episode) {
  const { id, item, settings } = episode;
  const question = { role: "user", content: item.input };
  /** @type {import("sealbench").Message[]} */
  const messages = [question];
  switch (id) {
    case "ask": {
      const system = files.readText("persona.txt") + settings.greeting;
      const reply = episode.chat("subject", [{ role: "system", content: system }, question]);
      return `${reply.text} ${reply.number} ${Object.keys(item)} ${files.paths()}`;
    }
    case "tools": {
      const tools = [{ name: "add", description: "Adds.", parameters: { type: "object" } }];
      for (;;) {
        const reply = episode.chat("subject", messages, { tools });
        if (reply.toolCalls.length === 0) return reply;
        messages.push(reply);
        for (const call of reply.toolCalls) {
          const { a, b } = JSON.parse(call.arguments);
          messages.push({ role: "tool", content: `${a + b}`, toolCallId: call.id });
        }
      }
    }
    case "options": {
      const options = { maxOutputTokens: 2, schema: { type: "string" }, logprobs: 1 };
      const reply = episode.chat("subject", [{ ...question, images: [item.picture] }], options);
      return `${reply.text} ${reply.cutOff}`;
    }
    case "complete":
      return episode.complete("subject", item.input).text;
    case "notes": {
      const first = episode.add("narrator", "Night falls.");
      const second = episode.add("guard", item.input, { turn: 7, perceivedBy: ["ada"] });
      episode.check("is dark", true, "night fell");
      console.log("noted");
      return `${first} ${second} ${episode.left().turns} ${episode.left().calls}`;
    }
    case "caught":
    case "stopped":
      try {
        for (;;) messages.push(episode.chat("subject", messages), question);
      } catch (error) {
        if (error instanceof LimitReached && id === "caught") return error.limit;
        throw error;
      }
    case "agent": {
      const shelf = { left: 3 };
      const properties = { count: { type: "integer" } };
      const parameters = { type: "object", properties, required: ["count"], additionalProperties: false };
      const run = async (/** @type {{ count: number }} */ { count }) => {
        if (count > shelf.left) throw new ToolError("too many");
        shelf.left -= count;
        return shelf;
      };
      const tools = [{ name: "take", description: "Takes.", parameters, run }];
      const reply = await episode.agent("subject", messages, { tools });
      episode.setState(shelf);
      episode.setEnding("done");
      const counts = [messages, episode.requests("subject"), episode.apps()].map((all) => all.length);
      return [reply.fields.mood, reply.tokens, ...counts].join(" ");
    }
    case "vectors": {
      const texts = [item.input, "A dog."];
      const numbers = [...episode.embed("subject", texts).flat(), ...episode.rerank("subject", "Pets?", texts)];
      return `${numbers.join(" ")} ${episode.embed("subject", []).length}`;
    }
    case "broken":
      throw new Error("out of ideas");
    default:
      return `${Math.random()} ${Math.random()}`;
  }
}
