import json
import random
from pathlib import Path

import sealbench
from sealbench import Episode, Fields, LimitReached, Reply, ToolError

describe = {
    "name": "conformance",
    "version": "0.1.0",
    "models": ["subject"],
    "settings": {
        "properties": {"greeting": {"type": "string", "format": "template"}},
        "required": ["greeting"],
    },
}


def check_settings(settings: Fields) -> object:
    return None if settings.greeting else {"setting": "greeting", "problem": "it is empty"}


def check_item(facts: Fields) -> object:
    if not facts.item.input:
        return {"problem": "there is no input", "hint": "give it one"}
    return {"skip": "it asked to be"} if facts.id == "skipped" else None


def play(episode: Episode) -> object:
    item = episode.item
    question = {"role": "user", "content": item.input}
    messages: list[dict[str, object] | Reply] = [question]
    match episode.id:
        case "ask":
            system = Path("persona.txt").read_text() + episode.settings.greeting
            reply = episode.chat("subject", [{"role": "system", "content": system}, question])
            return f"{reply.text} {reply.number} {','.join(item)} {','.join(sealbench.files())}"
        case "tools":
            tools = [{"name": "add", "description": "Adds.", "parameters": {"type": "object"}}]
            while (reply := episode.chat("subject", messages, tools=tools)).tool_calls:
                messages.append(reply)
                for call in reply.tool_calls:
                    total = sum(json.loads(call.arguments).values())
                    messages.append(
                        {"role": "tool", "content": str(total), "tool_call_id": call.id}
                    )
            return reply
        case "options":
            shown = [{**question, "images": [item.picture]}]
            reply = episode.chat(
                "subject", shown, max_output_tokens=2, schema={"type": "string"}, logprobs=1
            )
            return f"{reply.text} {json.dumps(reply.cut_off)}"
        case "complete":
            return episode.complete("subject", item.input).text
        case "notes":
            first = episode.add("narrator", "Night falls.")
            second = episode.add("guard", item.input, turn=7, perceived_by=["ada"])
            episode.check("is dark", True, "night fell")
            print("noted")
            return f"{first} {second} {episode.left().turns} {episode.left().calls}"
        case "caught" | "stopped":
            try:
                while True:
                    messages += [episode.chat("subject", messages), question]
            except LimitReached as reached:
                if episode.id == "stopped":
                    raise
                return reached.limit
        case "agent":
            shelf = {"left": 3}

            def take(count: int) -> object:
                """Takes."""
                if count > shelf["left"]:
                    raise ToolError("too many")
                shelf["left"] -= count
                return shelf

            reply = episode.agent("subject", messages, [take])
            episode.set_state(shelf)
            episode.set_ending("done")
            counts = len(messages), len(episode.requests("subject")), len(episode.apps())
            return " ".join(map(str, [reply.fields.mood, reply.tokens, *counts]))
        case "vectors":
            texts = [item.input, "A dog."]
            cat, dog = episode.embed("subject", texts)
            numbers = [*cat, *dog, *episode.rerank("subject", "Pets?", texts)]
            return " ".join(map(str, [*numbers, len(episode.embed("subject", []))]))
        case "broken":
            raise ValueError("out of ideas")
    return f"{random.random()} {random.random()}"
