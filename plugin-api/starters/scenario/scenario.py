"""Asks a question, doubts the answer, and outputs what the subject says then."""

from sealbench import Episode

describe = {
    "version": "0.1.0",
    "models": ["subject"],
    "settings": {
        "properties": {"doubt": {"type": "string", "description": "What to say to the answer."}},
        "required": ["doubt"],
    },
}


def play(episode: Episode) -> str:
    question = {"role": "user", "content": episode.item.question}
    answer = episode.chat("subject", [question])
    doubt = {"role": "user", "content": episode.settings.doubt}
    return episode.chat("subject", [question, answer, doubt]).text
