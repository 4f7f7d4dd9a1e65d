"""Are sentences kept whole across pauses, and are their ends still found?

scripts/bench-sentences [HEARD...] [--real AUDIO WORDS] [--whisper MODEL]

HEARD is a file from `speech.py`. AUDIO is a folder of recordings, and WORDS one of their punctuated transcripts.
"""

import argparse
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from models import Policy, Scheduler
from scripts.sentences.heard import gaps, marked, read_heard, spans, written
from transcribe import Job, Transcriber, Vocabulary
from transcribe.utterances import Splitter


def cuts(utterances):
    """The words, and the gaps between them where an utterance ends."""
    each = [one.text.split() for one in utterances]
    return [word for words in each for word in words], set(accumulate(map(len, each[:-1])))


def score_spoken(said, utterances, tally):
    heard, made = cuts(utterances)
    in_clauses = made - marked(written(said), heard)
    for one, (start, pause, end) in zip(said, spans(said, heard), strict=True):
        whole = not any(start < cut < end for cut in made)
        if pause is None:
            tally["No pause put in: whole"].append(whole)
        else:
            kind = "Pause spliced in" if one["spliced"] else "Halves spoken apart"
            tally[f"{kind}: whole"].append(whole)
            tally[f"{kind}: whole, or cut only at a written comma"].append(
                not any(start < at < end for at in in_clauses)
            )
        if start < end < len(heard):  # Otherwise it is the last, or Whisper heard none of it.
            tally[f"Ends found, pause {'up to' if one['after_s'] <= 1 else 'over'} 1 s"].append(end in made)


def score_real(transcript, utterances, tally):
    said, (heard, made) = transcript.split(), cuts(utterances)
    where = gaps(said, heard)[1:]
    clause_ends = marked(said, heard)
    ends = {gap for gap, word in zip(where, said, strict=True) if word[-1] in ".?!" and gap < len(heard)}
    tally["Unscripted: cuts where the transcript has no mark"] += [cut not in clause_ends for cut in made]
    tally["Unscripted: ends found"] += [end in made for end in ends]


def show(tally):
    for name, results in sorted(tally.items()):
        print(f"{name:60}{sum(results):4} of {len(results):<4} {sum(results) / max(len(results), 1):6.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("heard", type=Path, nargs="*")
    parser.add_argument("--real", type=Path, nargs=2, metavar=("AUDIO", "WORDS"))
    parser.add_argument("--whisper")
    arguments = parser.parse_args()
    if not (arguments.heard or arguments.real):
        parser.error("give a file from scripts/sentences/speech.py, or --real")

    tally, splitter = defaultdict(list), Splitter(print)
    for said, words in read_heard(arguments.heard):
        score_spoken(said, splitter.split(words, Vocabulary()), tally)
    if arguments.real:
        audio, words = arguments.real
        with Transcriber(Scheduler(Policy(uses_llm=False), print), arguments.whisper, print) as transcriber:
            for path in sorted(audio.iterdir()):
                if "." in (words / f"{path.stem}.txt").read_text("utf-8"):
                    transcriber.submit(Job(path, languages=("en",)))
            while transcriber.waiting:
                for job, heard in transcriber.poll(1):
                    score_real((words / f"{job.audio.stem}.txt").read_text("utf-8"), heard.utterances, tally)
    show(tally)


if __name__ == "__main__":
    main()
