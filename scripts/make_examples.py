"""Synthesises the memos in examples/. Run it with `.venv/bin/python -m scripts.make_examples`."""

from pathlib import Path

from scripts.voice import speak, write_audio

MEMOS = {
    "20260314_073100.m4a": [
        "Is this thing on?",
        "The river was completely still this morning, and for once I didn't want to be anywhere else.",
        "I think I do my best thinking when nobody is waiting for an answer.",
        "I need to call the dentist about moving my appointment.",
        "The library books are due back on Friday.",
    ],
    "20260315_181200.m4a": [
        "Okay, we're recording.",
        "I called the dentist and moved the appointment.",
        "My grandmother kept bees, and today the smell of the garden brought all of it back.",
        "I still haven't returned the library books.",
        "Remind me to order more coffee filters.",
    ],
}

if __name__ == "__main__":
    for name, sentences in MEMOS.items():
        path = Path(__file__).parent.parent / "examples" / name
        write_audio(path, speak(*sentences), metadata={"comment": "Synthetic speech (Piper, LJSpeech voice)"})
