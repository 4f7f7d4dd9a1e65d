"""The router's labelled memos, as text to find sentences in."""

import json
import re
import zlib
from pathlib import Path

_ROUTER = Path(__file__).parents[1] / "router"
TRAINING = sorted({*_ROUTER.glob("memos/*.jsonl"), *_ROUTER.glob("spoken/*.jsonl")} - {_ROUTER / "spoken/heard.jsonl"})


def read_memos(paths, held_out=None):
    """The sentences of each English memo, by its id.

    One memo in six is held out from the model of words, so that its answers there show how far it can be trusted.
    """
    memos = [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines() if line.strip()]
    return {
        memo["id"]: [sentence["text"] for sentence in memo["sentences"]]
        for memo in memos
        if memo.get("language", "en") == "en" and held_out in (None, zlib.crc32(memo["id"].encode()) % 6 == 0)
    }


def without_pauses(sentence):
    """In a memo, "..." marks a pause for thought."""
    return " ".join(re.sub(r"\.\.\.(?!$)", " ", sentence).split())
