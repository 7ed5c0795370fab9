"""Passes a reply that names the target, briefly."""

from sealbench import JudgedEpisode

describe = {
    "version": "0.1.0",
    "settings": {
        "properties": {
            "max_words": {"type": "integer", "default": 50, "description": "The longest reply."},
        },
    },
}


def judge(episode: JudgedEpisode) -> dict[str, object]:
    words = len(episode.output.split())
    return {
        "passed": episode.target in episode.output and words <= episode.settings.max_words,
        "reason": f"wanted {episode.target}, briefly; got {words} words",
        "metrics": {"words": words},
    }
