"""Synthetic memos with known words, saved as a phone would save them."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from scripts.voice import VOICES, silence, speak, write_audio

SENTENCES = """\
The river was higher than I have ever seen it, and the path under the bridge was closed.
I need to renew the car insurance before the end of the month.
It struck me this morning that I only ever have good ideas when I am walking.
Remember to send the meter reading to the landlord.
My sister sounded much happier on the phone than she did in the spring.
The meeting went better than I expected, although nobody had read the proposal.
I should book a table for Friday evening.
There is a heron that stands in the same place every day, and I have started to look for it.
I keep putting off the hard chapter by polishing the easy ones.
Buy coffee, light bulbs and a new chain for the bicycle.
We talked for an hour about whether to move, and decided nothing at all.
I slept badly again, probably because I was reading the news until midnight.
The tomatoes have finally turned red.
Ask the neighbours whether they can feed the cat while we are away.
Looking back, the job that I did not get was the best thing that happened that year.
The new library is beautiful, but there is nowhere quiet to sit.
I want to learn enough of the language to order dinner without pointing.
Call the dentist and move the appointment to next week.
The children built a dam across the stream and were very proud of it.
If the test fails again tomorrow, the problem must be in the cable.
It is cold enough today to see my breath.
I have to return the drill that I borrowed in the summer.
Every time I tidy the desk I find a list that says tidy the desk.
My father used to say that a short walk solves most problems, and a long one solves the rest.
""".splitlines()


def memo(rng: random.Random, count: int) -> tuple[np.ndarray, str]:
    """One voice saying this many sentences, none of them twice."""
    voice, said = rng.choice(sorted(VOICES)), rng.sample(SENTENCES, min(count, len(SENTENCES)))
    parts = [part for text in said for part in (speak(text, voice=voice, pause_s=0), silence(rng.uniform(0.4, 2)))]
    return np.concatenate(parts), " ".join(said)


def make_backlog(folder: Path, memos: int) -> dict[str, str]:
    """Mostly under a minute each, about ten a day. Returns the words by file name."""
    rng, at, references = random.Random(1), datetime(2025, 3, 3, 7, 30), {}
    for _ in range(memos):
        samples, words = memo(rng, max(1, round(rng.lognormvariate(1.8, 0.7))))
        at += timedelta(minutes=rng.randint(20, 270))
        references[write_audio(folder / f"{at:%Y%m%d_%H%M%S}.m4a", samples).name] = words
    return references
