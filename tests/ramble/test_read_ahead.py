"""With cores to spare, the small models read a backlog ahead of routing."""

import threading
from dataclasses import replace
from datetime import datetime

from capture import typed
from models.embedder import Embedder
from ramble.filing.work import new_work
from tests.ramble.harness import Owner
from transcribe import Transcript, Utterance

MEMOS = (
    ("The pear tree has come into flower.", "I need to call the piano tuner."),
    ("I called the piano tuner.", "The kingfisher was back by the weir."),
    ("It was a lovely evening.", "Off the record.", "I have resigned from the choir."),
)


def file_backlog(owner):
    work = []
    for hour, texts in enumerate(MEMOS):
        said = tuple(Utterance(3 * place, 3 * place + 2, text) for place, text in enumerate(texts))
        new = new_work(typed(f"memo {hour}", datetime(2026, 3, 1, hour).astimezone()), [])
        work.append(replace(new, transcript=Transcript(said, "en", 10, "tiny", "cpu int8")))
    with owner.pipeline() as pipeline:
        assert not pipeline.process(work).problems
    return owner.utterances(), owner.live(), owner.journal()


def test_reading_ahead_takes_the_models_off_the_routing_thread_and_changes_no_decision(owner, monkeypatch, tmp_path):
    read, threads = Embedder.read, []

    def watched(embedder, text):
        threads.extend([threading.current_thread()] * ("kingfisher" in text))
        return read(embedder, text)

    monkeypatch.setattr(Embedder, "read", watched)
    monkeypatch.setattr("ramble.filing.route.cores", lambda: 8)
    utterances, live, journal = ahead = file_backlog(owner)
    assert threads and threading.current_thread() not in threads
    assert live == [] and "kingfisher" in journal and "choir" not in str(utterances)
    monkeypatch.setattr("ramble.filing.route.cores", lambda: 1)
    assert file_backlog(Owner(tmp_path / "in-series", owner.inbox)) == ahead
