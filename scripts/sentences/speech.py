"""Speaks memos with pauses in and between their sentences, and keeps the timed words that Whisper heard.

pip install onnx    (Piper needs it to time its phonemes)
python -m scripts.sentences.speech OUT SET... [--memos FROM:TO] [--whisper MODEL] [--any-pause]
"""

import argparse
import json
import math
import random
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from models import Policy, Scheduler
from scripts.sentences.memos import read_memos, without_pauses
from scripts.voice import RATE, VOICES, silence
from transcribe import Job, Transcriber

SHORT_S, LONG_S = (0.3, 1.0), (2.0, 8.0)


@cache
def load(voice):
    model, config = (hf_hub_download("rhasspy/piper-voices", VOICES[voice] + suffix) for suffix in ("", ".json"))
    return PiperVoice.load(model, config, include_alignments=True)


def say(words, voice):
    """Samples at the voice's own rate, and the sample at which each phoneme ends."""
    chunks = list(voice.synthesize(" ".join(words), SynthesisConfig(noise_scale=0, noise_w_scale=0), True))
    phonemes = [each for chunk in chunks for each in chunk.phoneme_alignments]
    ends = np.cumsum([each.num_samples for each in phonemes])
    middles = [end - each.num_samples // 2 for each, end in zip(phonemes, ends, strict=True)]
    return np.concatenate([chunk.audio_float_array for chunk in chunks]), [p.phoneme for p in phonemes], middles


def halves(words, place, voice, spliced):
    """Spliced, the voice is cut in mid-flow. Otherwise it trails off and starts afresh, which Whisper finds harder."""
    if not spliced:
        return say(words[:place], voice)[0], say(words[place:], voice)[0]
    samples, phonemes, middles = say(words, voice)
    before = sum(map(len, voice.phonemize(" ".join(words[:place])))) + 1
    space = min((n for n, phoneme in enumerate(phonemes) if phoneme == " "), key=lambda n: abs(n - before))
    return samples[: middles[space]], samples[middles[space] :]


def sounding(samples, voice):
    """At 16 kHz, and without the voice's own silence at either end, so that a pause is as long as it is said to be."""
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    samples = samples[loud[0] : loud[-1] + 1]
    length = len(samples) * RATE // voice.config.sample_rate
    return 0.7 * np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)


def inner_place(sentence, rng, any_pause):
    """Where the writer marked a pause with "...", or else anywhere between two words of one clause."""
    written, words = sentence.split(), without_pauses(sentence).split()
    if marked := [n for n, word in enumerate(written[:-1], 1) if word.endswith("...") and len(written) == len(words)]:
        return rng.choice(marked)
    places = [n for n in range(2, len(words)) if words[n - 1][-1].isalnum() or (any_pause and words[n - 1][-1] == ",")]
    return rng.choice(places) if places and len(words) > 4 and rng.random() < 0.6 else None


def record(sentences, voice, rng, any_pause):
    """The samples, and each sentence with its pauses."""

    def seconds(low, high):
        return round(math.exp(rng.uniform(math.log(low), math.log(high))) if any_pause else rng.uniform(low, high), 2)

    parts, said = [silence(0.5)], []
    for sentence in sentences:
        words = without_pauses(sentence).split()
        after = rng.choices([(0.15, 1.2), (0.8, 8.0)] if any_pause else [SHORT_S, LONG_S], [2, 1])[0]
        one = {"text": " ".join(words), "after_s": seconds(*after)}
        if place := inner_place(sentence, rng, any_pause):
            one |= {"place": place, "pause_s": seconds(0.25 if any_pause else LONG_S[0], LONG_S[1])}
            one["spliced"] = rng.random() < 0.8
            left, right = halves(words, place, voice, one["spliced"])
            parts += [sounding(left, voice), silence(one["pause_s"]), sounding(right, voice)]
        else:
            parts.append(sounding(say(words, voice)[0], voice))
        parts.append(silence(one["after_s"]))
        said.append(one)
    samples = np.concatenate(parts)
    return (samples + np.random.default_rng(0).normal(0, 0.001, len(samples))).astype(np.float32), said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="added to, if it exists")
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument(
        "--memos", default=":", type=lambda text: slice(*(int(n) if n else None for n in text.split(":")))
    )
    parser.add_argument("--whisper")
    parser.add_argument("--any-pause", action="store_true", help="for fitting: held-out memos, pauses of every length")
    arguments = parser.parse_args()

    memos = read_memos(arguments.sets, held_out=arguments.any_pause or None)
    jobs = {}
    with Transcriber(Scheduler(Policy(uses_llm=False), print), arguments.whisper, print) as transcriber:
        for name in list(memos)[arguments.memos]:
            rng = random.Random(name)
            samples, said = record(memos[name], load(rng.choice(list(VOICES))), rng, arguments.any_pause)
            transcriber.submit(job := Job(samples, languages=("en",)))
            jobs[job] = {"id": name, "said": said}
        while transcriber.waiting:
            for job, transcript in transcriber.poll(1):
                heard = {"model": transcript.model, "words": [astuple(word) for word in transcript.words]}
                with arguments.out.open("a", encoding="utf-8") as out:
                    print(json.dumps(jobs[job] | heard), file=out)


if __name__ == "__main__":
    main()
