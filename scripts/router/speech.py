"""Speaks labelled memos with Piper and transcribes them, giving a set of what Whisper heard.

python -m scripts.router.speech OUT SET... [--every N] [--first N] [--whisper MODEL] [--for-training]
"""

import argparse
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from models import Policy, Scheduler
from route import Route
from route.labelled import format_set, read_set
from route.words import words
from scripts.voice import RATE, VOICES, speak
from transcribe import Job, Transcriber

WEIGHTIEST_FIRST = [Route.STATE, Route.JOURNAL, Route.DISCARD]


def record(memo, voice):
    """The samples, and the time at which each sentence ends."""
    parts = [speak(sentence.text, voice=voice) for sentence in memo.sentences]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts]) / RATE


def as_cut(memo, ends, utterances, tally):
    """Utterances take the label of what was spoken then. Of sentences run together, the weightiest one counts."""
    starts = np.array([0, *ends[:-1]])
    overlap = np.array([np.minimum(ends, one.end_s) - np.maximum(starts, one.start_s) for one in utterances])
    places = overlap.argmax(axis=0).tolist()
    sentences = []
    for position, utterance in enumerate(utterances):
        own = [s for n, s in enumerate(memo.sentences) if places[n] == position and overlap[position, n] > 0]
        tally["run together"] += max(0, len(own) - 1)
        tally["split off"] += not own
        if own:
            spoken = min(own, key=lambda s: (not s.answer().closes, WEIGHTIEST_FIRST.index(s.label)))
        else:
            spoken = memo.sentences[overlap[position].argmax()].model_copy(update={"closes": None, "repeats": None})
        heard = {"text": utterance.text}
        for key in ("closes_sentence", "repeats_sentence"):
            named = getattr(spoken, key)
            heard[key] = places[named] if own and named is not None and places[named] < position else None
        sentences.append(spoken.model_copy(update=heard))
    tally.update(f"{s.label} not heard" for n, s in enumerate(memo.sentences) if overlap[:, n].max() <= 0)
    return sentences


def as_spoken(memo, _ends, utterances, tally):
    """Whisper's words, divided where the written sentences end, so that every label holds."""
    heard = " ".join(one.text for one in utterances).split()
    written = [(n, word) for n, sentence in enumerate(memo.sentences) for word in sentence.text.split()]
    plain = (["".join(words(word)) for word in said] for said in ([word for _, word in written], heard))
    pieces = [[] for _ in memo.sentences]
    for _, start, end, first, last in SequenceMatcher(None, *plain, autojunk=False).get_opcodes():
        for place in range(first, last):
            owner = start + (end - start) * (place - first) // (last - first)
            pieces[written[min(owner, len(written) - 1)][0]].append(heard[place])
    sentences = []
    for sentence, piece in zip(memo.sentences, pieces, strict=True):
        text = " ".join(piece)
        mangled = SequenceMatcher(None, text.lower(), sentence.text.lower(), autojunk=False).ratio() < 0.6
        tally["left as written"] += mangled
        sentences.append(sentence if mangled else sentence.model_copy(update={"text": text}))
    return sentences


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth memo")
    parser.add_argument("--first", type=int, default=0, help="the first memo to take")
    parser.add_argument("--whisper")
    parser.add_argument("--for-training", action="store_true", help="keep the written sentences' boundaries")
    arguments = parser.parse_args()

    memos = [memo for path in arguments.sets for memo in read_set(path) if not memo.language]
    memos = memos[arguments.first :: arguments.every]
    recordings = [record(memo, list(VOICES)[n % len(VOICES)]) for n, memo in enumerate(memos)]
    jobs, transcripts = [Job(samples, languages=("en",)) for samples, _ in recordings], []
    with Transcriber(Scheduler(Policy(uses_llm=False), print), arguments.whisper, print) as transcriber:
        for job in jobs:
            transcriber.submit(job)
        while len(transcripts) < len(memos):
            transcripts += [transcript for _, transcript in transcriber.poll(1)]
    label, heard = as_spoken if arguments.for_training else as_cut, []
    tally = Counter(spoken=sum(len(memo.sentences) for memo in memos))
    for memo, (_, ends), transcript in zip(memos, recordings, transcripts, strict=True):
        if utterances := [one for one in transcript.utterances if not one.doubtful]:
            heard.append(memo.model_copy(update={"sentences": label(memo, ends, utterances, tally)}))
        else:
            tally["in memos not heard at all"] += len(memo.sentences)
    arguments.out.write_text(format_set(heard), encoding="utf-8")
    print(f"{transcripts[0].model}, sentences:", ", ".join(f"{count} {what}" for what, count in tally.items()))


if __name__ == "__main__":
    main()
