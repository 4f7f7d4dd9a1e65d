"""What Whisper heard, set beside what was said."""

import json
import re

from rapidfuzz.distance import Levenshtein

from transcribe import Word


def read_heard(paths):
    """For each memo that `speech.py` wrote, its sentences and Whisper's words."""
    memos = [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]
    return [(memo["said"], [Word(*word) for word in memo["words"]]) for memo in memos]


def gaps(said, heard):
    """For each gap in the words said, counting the start and the end, the same gap in the words heard.

    They are matched letter by letter, since Whisper also drops, joins and divides words.
    """
    said, heard = ([re.sub(r"[\W_]", "", word.lower()) + " " for word in words] for words in (said, heard))
    places = {}
    for edit in Levenshtein.opcodes("".join(said), "".join(heard)):
        for step in range(edit.src_end - edit.src_start):
            places[edit.src_start + step] = min(edit.dest_start + step + 1, edit.dest_end)
    edges = _edges(heard)
    return [min(range(len(edges)), key=lambda gap: abs(edges[gap] - places.get(edge - 1, 0))) for edge in _edges(said)]


def spans(said, heard):
    """For each sentence said, the gaps in the words heard where it starts, pauses (or None) and ends."""
    found, start = [], 0
    where = gaps(written(said), heard)
    for one in said:
        end = start + len(one["text"].split())
        found.append((where[start], where[start + one["place"]] if "place" in one else None, where[end]))
        start = end
    return found


def marked(said, heard):
    """The gaps in the words heard where the words said have any mark: the ends of clauses, more or less."""
    return {gap for gap, word in zip(gaps(said, heard)[1:], said, strict=True) if not word[-1].isalnum()}


def written(said):
    return [word for one in said for word in one["text"].split()]


def _edges(words):
    edges = [0]
    for word in words:
        edges.append(edges[-1] + len(word))
    return edges
