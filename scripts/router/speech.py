"""Speaks a labelled set with Piper and transcribes it, giving a set of what Whisper heard for `ramble eval`.

python -m scripts.router.speech OUT [--set SET] [--memos N] [--whisper MODEL]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from models import Policy, Scheduler
from route import Route
from route.labelled import SHIPPED, format_set, read_set
from scripts.voice import RATE, VOICES, speak
from transcribe import Job, Transcriber

WEIGHTIEST_FIRST = [Route.STATE, Route.JOURNAL, Route.DISCARD]


def record(memo, voice):
    """The samples, and the time at which each sentence ends."""
    parts = [speak(sentence.text, voice=voice) for sentence in memo.sentences]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts]) / RATE


def relabel(memo, ends, utterances, tally):
    """Utterances take the label of what was spoken then. Of sentences run together, the weightiest one counts."""
    starts = np.array([0, *ends[:-1]])
    overlap = np.array([np.minimum(ends, one.end_s) - np.maximum(starts, one.start_s) for one in utterances])
    sentences = []
    for position, utterance in enumerate(utterances):
        own = [
            s for n, s in enumerate(memo.sentences) if overlap[:, n].argmax() == position and overlap[position, n] > 0
        ]
        tally["run together"] += max(0, len(own) - 1)
        tally["split off"] += not own
        if own:
            spoken = min(own, key=lambda s: (s.closes is None, WEIGHTIEST_FIRST.index(s.label)))
        else:
            spoken = memo.sentences[overlap[position].argmax()].model_copy(update={"closes": None, "repeats": None})
        heard = {"text": utterance.text, "closes_sentence": None, "repeats_sentence": None}
        sentences.append(spoken.model_copy(update=heard))
    tally["spoken"] += len(memo.sentences)
    tally.update(f"{s.label} not heard" for n, s in enumerate(memo.sentences) if overlap[:, n].max() <= 0)
    return memo.model_copy(update={"sentences": sentences})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", type=Path, default=SHIPPED)
    parser.add_argument("--memos", type=int)
    parser.add_argument("--whisper")
    arguments = parser.parse_args()

    memos = [memo for memo in read_set(arguments.set) if not memo.language][: arguments.memos]
    recordings = [record(memo, list(VOICES)[n % len(VOICES)]) for n, memo in enumerate(memos)]
    transcripts, tally = [], Counter()
    with Transcriber(Scheduler(Policy(uses_llm=False), print), arguments.whisper, print) as transcriber:
        for samples, _ in recordings:
            transcriber.submit(Job(samples, languages=("en",)))
        while len(transcripts) < len(memos):
            transcripts += [transcript for _, transcript in transcriber.poll(1)]
    heard = [
        relabel(memo, ends, [one for one in transcript.utterances if not one.doubtful], tally)
        for memo, (_, ends), transcript in zip(memos, recordings, transcripts, strict=True)
    ]
    arguments.out.write_text(format_set(heard), encoding="utf-8")
    print(f"{transcripts[0].model}, sentences:", ", ".join(f"{count} {what}" for what, count in tally.items()))


if __name__ == "__main__":
    main()
