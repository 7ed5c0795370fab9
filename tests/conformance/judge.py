from sealbench import JudgedEpisode

describe = {
    "name": "conformance",
    "version": "0.1.0",
    "models": ["judge"],
    "settings": {"type": "object"},
}


def judge(episode: JudgedEpisode) -> object:
    metrics = {"records": len(episode.transcript), "tokens": episode.usage.output_tokens}
    records = (
        f"{it.number}/{it.turn}/{it.speaker}/{it.model or ''}/{len(it.tool_calls)}"
        f"/{it.tool_call_id or ''}/{','.join(it.perceived_by)}"
        for it in episode.transcript
    )
    reason = f"{' '.join(records)}; {episode.stopped_by or ''}; {episode.item.get('note', '')}"
    match episode.target:
        case "abstain":
            return {"abstain": episode.output}
        case "measure":
            return {"metrics": metrics, "reason": reason}
        case "state":
            fields = episode.last_reply.fields if episode.last_reply else {}
            passed = (episode.state, episode.ending, fields) == (
                {"left": 1},
                "done",
                {"mood": "glad"},
            )
        case "ask the judge":
            passed = episode.chat("judge", episode.output).text == "yes"
        case target:
            passed = target in episode.output
    return {
        "passed": passed,
        "reason": reason,
        "checks": {"one call": {"passed": episode.usage.calls == 1, "reason": "counted"}},
        "metrics": metrics,
        "cites": [episode.last_reply.number] if episode.last_reply else [],
    }


def aggregate(rows: list[dict[str, float]]) -> object:
    records = sum(row["records"] for row in rows)
    tokens = sum(row["tokens"] for row in rows)
    return {"records": records, "density": {"value": tokens / records, "better": "lower"}}
