"""ramble's own Whisper for a CPU gives what CTranslate2 gives."""

import shutil
from itertools import combinations_with_replacement, pairwise, product

import numpy as np
import pytest
from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer

from models import ModelError, find_whisper
from models.shape import Shape
from models.whisper_files import graphs_of
from scripts.voice import speak
from tests.models.random_whisper import write_checkpoint
from transcribe.beam_search import search
from transcribe.features import Features
from transcribe.on_card import OnCard
from transcribe.on_cpu import OnCpu, best_path
from transcribe.protocol import Setup
from transcribe.voice_detection import windows

SAID = "The river was very high this morning. Remember to call the dentist tomorrow."
LITTLE_TURBO = Shape(width=128, encoder_layers=2, decoder_layers=4, mel_bins=128, vocabulary=51866)


class Both:
    """Our engine, and CTranslate2's in full precision, having heard one window that is mostly silence."""

    def __init__(self, model):
        setup = Setup(model, "cpu", "float32", 1, False, False, 1)
        self.tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        (speech,) = filter(None, windows([speak(SAID)]))
        self.steps = [len(speech) * 8 // 5]
        engines = OnCpu(model, self.tokenizer, 1), OnCard(setup, self.tokenizer, 1, pytest.fail)
        self._heard = [(engine, engine.encode([Features(setup)(speech)], self.steps)) for engine in engines]

    def ask(self, question, *arguments):
        return [getattr(engine, question)(encoded, *arguments)[0] for engine, encoded in self._heard]

    def tokens(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def alignments(self):
        return self.ask("align", [self.tokens(START)], [self.tokens(f" {SAID}")], self.steps)


START = "<|startoftranscript|><|en|><|transcribe|>"


@pytest.fixture(scope="module")
def tiny():
    return Both(find_whisper("tiny").path)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    tokenizer = find_whisper("tiny").path / "tokenizer.json"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write_checkpoint(tmp_path / "model", LITTLE_TURBO, tokenizer)


def test_language_times_and_probabilities_agree(tiny):
    ours, theirs = tiny.ask("languages")
    assert ours == pytest.approx(theirs, abs=0.02) and ours["<|en|>"] > 0.9
    ours, theirs = tiny.alignments()
    assert np.abs(np.subtract(ours.probabilities, theirs.probabilities)).mean() < 0.02
    assert np.median(np.abs(np.subtract(ours.starts, theirs.starts))) <= 1


@pytest.mark.parametrize(("before", "limit"), [("", 60), ("<|startofprev|> Anneke, Wojciech.", 60), ("", 5)])
def test_the_words_agree(tiny, before, limit):
    ours, theirs = tiny.ask("generate", [tiny.tokens(f"{before}{START}<|notimestamps|>")], limit, 1)
    assert ours == theirs and len(ours) == min(limit, len(tiny.tokens(f" {SAID}")))


def test_a_penalty_keeps_a_token_from_coming_twice(tiny):
    for tokens in tiny.ask("generate", [tiny.tokens(f"{START}<|notimestamps|>")], 60, 100):
        assert len(set(tokens)) == len(tokens) > 10


def test_a_model_of_turbos_shape_that_was_stored_as_int8_agrees_too(checkpoint, monkeypatch):
    optimize = WhisperSpec.optimize
    monkeypatch.setattr(WhisperSpec, "optimize", lambda spec, _: optimize(spec, "int8"))
    ours, theirs = (np.log(each.probabilities) for each in Both(find_whisper(str(checkpoint)).path).alignments())
    assert np.abs(ours - theirs).max() < theirs.std() / 5


def test_damaged_graphs_say_what_to_delete_and_are_then_written_again(checkpoint):
    model = find_whisper(str(checkpoint)).path
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    (graphs_of(model) / "decoder.weights").write_bytes(b"cut short")
    with pytest.raises(ModelError, match=f"Delete {graphs_of(model)} and try again"):
        OnCpu(model, tokenizer, 1)
    shutil.rmtree(graphs_of(model))
    assert OnCpu(model, tokenizer, 1).multilingual


def test_the_search_keeps_a_rival_that_wins_later_and_drops_a_hopeless_one():
    end, asked = 3, []
    odds = {(): [0.6, 0.399, 0.001, 0], (0,): [0.34, 0.33, 0.33, 0], (1,): [0, 0, 1, 0]}

    def next_scores(texts):
        asked.extend(text.tokens for text in texts)
        return np.log(np.array([odds.get(text.tokens, [0, 0, 0, 1]) for text in texts], np.float32) + 1e-9)

    assert search(next_scores, end, 10) == [1, 2]
    assert (2,) not in asked


def test_no_way_through_the_tokens_gathers_more_attention_than_the_best_path():
    def most(gaze, starts):
        """A token ends in the step where the next begins, or in the one before."""
        choices = product(*([max(start, after - 1), after] for start, after in pairwise(starts)))
        return max(
            sum(row[start : end + 1].sum() for row, start, end in zip(gaze, starts, [*ends, 5], strict=True))
            for ends in choices
        )

    for gaze in np.random.default_rng(0).normal(size=(20, 4, 6)):
        every = [most(gaze, [0, *starts]) for starts in combinations_with_replacement(range(6), 3)]
        assert most(gaze, best_path(gaze)) == pytest.approx(max(every))
