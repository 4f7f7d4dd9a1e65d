"""What a vocabulary does for names, and that it does not turn noise into words."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from models import Policy, Scheduler
from scripts.voice import RATE, VOICES, speak
from transcribe import Job, Transcriber, Vocabulary

SAID = {
    "Anneke": "I promised Anneke the photographs by Friday.",
    "Okonkwo": "Ask Mister Okonkwo about the lease.",
    "Ollama": "The server needs a newer Ollama before I try again.",
    "Syncthing": "I think Syncthing stopped on the laptop.",
    "Tadeusz": "We had lunch with Tadeusz near the station.",
    "Marisol": "Tell Marisol that the parcel arrived.",
    "Zigbee": "The new lamp speaks Zigbee, which is a relief.",
    "Kaveh": "It was Kaveh who found the mistake.",
    "Tailscale": "I can reach it over Tailscale from the train.",
    "Ilkley": "We could walk to Ilkley on Sunday.",
    "Forgejo": "Move the old projects to Forgejo this winter.",
    "Nkechi": "Remember that Nkechi is away next week.",
}


def names(args: Namespace, scratch: Path) -> None:
    """names spelled right with and without a vocabulary, and words made of noise"""
    spoken = [(name, speak(text, voice=voice)) for name, text in SAID.items() for voice in VOICES]
    rng = np.random.default_rng(1)
    # Many voices at once, backwards: it passes speech detection, and holds no words.
    crowds = [
        sum(np.resize(spoken[index][1][::-1], 8 * RATE) for index in rng.permutation(len(spoken))[:voices]) / voices
        for voices in (8, 12, 16, 24)
    ]
    languages = () if args.language == "auto" else (args.language,)
    scheduler = Scheduler(Policy(device=args.device, uses_llm=False), lambda _: None)
    with Transcriber(scheduler, args.whisper, print) as transcriber:
        for label, vocabulary in ("Without", Vocabulary()), ("With", Vocabulary(tuple(SAID))):
            for samples in (*(samples for _, samples in spoken), *crowds):
                transcriber.submit(Job(samples, languages=languages, vocabulary=vocabulary))
            texts = []
            while transcriber.waiting:
                for _, transcript in transcriber.poll(1):
                    texts.append(" ".join(each.text for each in transcript.utterances if not each.doubtful))
            right = sum(name in text for (name, _), text in zip(spoken, texts, strict=False))
            invented = sum(len(text.split()) for text in texts[len(spoken) :])
            print(f"{label} a vocabulary: {right} of {len(spoken)} names right; {invented} words from a crowd's noise")
