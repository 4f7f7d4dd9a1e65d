"""Punctuated English for the model of words to learn from, made to sound like speech."""

import json
import re
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from scripts.sentences.memos import read_memos, without_pauses

_TYPED_ONLY = re.compile(r"(?i)\b(?:lol|lmao|(?:ha){2,}\w*|hehe|xd)\b[.!,]*|[:;]-?[()dp/]+(?!\w)|[^\x00-\x7f]|[*\"()]")
_TIDY = 0.6  # The share of a writer's messages that must be punctuated, for their missing stops to mean something.
_FILLERS = ["um,", "uh,", "um", "uh", "ah,", "er,", "like,", "you know,", "I mean,", "sort of", "kind of", "actually"]
_OPENINGS = ["So", "And", "But", "Okay, so", "Um,", "Uh,", "Oh, and", "Anyway,", "Right,", "Yeah, so", "Also,", "Okay."]
_COMMANDS = [
    "Off the record.",
    "This is off the record.",
    "Off the record, I don't trust him.",
    "Back on the record.",
    "Okay, back on the record.",
    "Scratch that.",
    "No, scratch that.",
    "Scratch that, make it Friday.",
    "Note to self, the side door sticks.",
    "Remind me to post it.",
    "He said off the record that they are selling.",
    "My manager told us off the record that the team is moving.",
    "She admitted it off the record.",
    "Don't write this next bit down.",
    "Keep this out of the journal.",
    "This part is private.",
    "You can start recording again.",
]
_CHAT_WORDS, _ERRANDS = 400_000, 5000


def corpus(paths, share, rng):
    """Sentences in the order they are read: chats, each memo as written and shuffled, and runs of short to-dos."""
    words = 0
    for side in sorted(chats(), key=lambda side: -rng.uniform(0.7, 1.3) * len(" ".join(side)) / (len(side) + 2)):
        yield from (spoken(sentence, rng) for sentence in side)  # Those who write at length are most like speakers.
        if (words := words + len(" ".join(side).split())) > share * _CHAT_WORDS:
            break
    written, short = memos(paths), errands(paths)
    said = [sentence for memo in written for sentence in memo]
    yield from said
    yield from (spoken(sentence, rng) for memo in written for sentence in rng.sample(memo, len(memo)))
    for kind in rng.choices(
        [short, list(map(clipped, short)), _COMMANDS, said], [7, 6, 1, 5], k=int(share**0.5 * _ERRANDS)
    ):
        yield rng.choice(kind)


def chats():
    """One side of each conversation in BYU's Chit-Chat Challenge data (MIT licence), as a list of sentences."""
    sides = defaultdict(list)
    for name, chat in json.loads((files("chitchat_dataset") / "dataset.json").read_bytes()).items():
        for message in (message for turn in chat["messages"] for message in turn):
            text = " ".join(_TYPED_ONLY.sub("", message["text"].replace("\u2019", "'")).split())
            if len(text.split()) > 2 and not re.search(r"http|www|\.\.|[<>{}=]", text):
                sides[name, message["sender"]].append(text)
    for messages in sides.values():
        written = [text for text in messages if text[0].isupper() and re.search(r"[.?!](?: |$)", text)]
        if len(written) >= _TIDY * len(messages):
            written = [text for text in messages if text[0].isupper()]
        sentences = [one for text in written for one in re.split(r"(?<=[.?!]) (?=[A-Z])", text)]
        if sentences := [_stopped(one) for one in sentences if len(one.split()) < 60]:
            yield sentences


def memos(paths, held_out=False):
    return [list(map(without_pauses, memo)) for memo in read_memos(paths, held_out).values()]


def errands(paths):
    """The memos' live items: to-dos as short as people make them."""
    lines = [line for path in paths for line in Path(path).read_text("utf-8").splitlines() if line.strip()]
    kept = read_memos(paths, held_out=False)
    return sorted(
        {_stopped(item) for memo in map(json.loads, lines) if memo["id"] in kept for item in memo.get("state", [])}
    )


def clipped(errand):
    return " ".join(word for word in errand.split() if word not in ("the", "a", "an", "my", "some"))


def spoken(sentence, rng):
    """With a filler, a restart or a run-up, now and then."""
    words = sentence.split()
    if len(words) > 3 and rng.random() < 0.12:
        words.insert(rng.randrange(1, len(words)), rng.choice(_FILLERS))
    if len(words) > 3 and rng.random() < 0.08:
        place = rng.randrange(len(words) - 2)
        again = words[place : place + rng.choice([1, 1, 2, 3])]
        words[place:place] = [*again[:-1], again[-1].rstrip(",.?!") + rng.choice(["", ","])]
    if rng.random() < 0.08:
        opening = rng.choice(_OPENINGS)
        keeps_case = opening.endswith(".") or re.match(r"I\b", words[0])
        words[:1] = [opening, words[0] if keeps_case else words[0].lower()]
    return " ".join(words)


def _stopped(sentence):
    return sentence if sentence[-1] in ".?!" else sentence.rstrip(",;:- ") + "."
