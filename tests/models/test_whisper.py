"""Finding Whisper models: names, folders, conversion, and a cache that is whole or absent."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import numpy as np
import pytest
from faster_whisper import WhisperModel

from models import ModelError, find_whisper, hub, hub_file
from models.shape import Shape
from models.whisper_files import foresee
from tests.models.random_whisper import random_weights, write_checkpoint

LITTLE_TURBO = Shape(width=64, encoder_layers=2, decoder_layers=4, mel_bins=128, vocabulary=51866)


@pytest.fixture(scope="module")
def tiny():
    return find_whisper("tiny")


@pytest.fixture
def cache(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/ramble/whisper"


@pytest.fixture
def checkpoint(tiny, cache, tmp_path):
    return write_checkpoint(tmp_path / "my model", LITTLE_TURBO, tiny.path / "tokenizer.json")


@pytest.fixture
def downloads(checkpoint, monkeypatch):
    """A hub that holds the checkpoint under any name. Lists what was fetched."""

    def download(repo, filenames, folder):
        fetched.extend(filenames)
        folder.mkdir()
        for name in filenames:
            shutil.copy(checkpoint / name, folder)

    fetched = []
    (checkpoint / "pytorch_model.bin").touch()
    monkeypatch.setattr(hub, "list_files", lambda repo: [file.name for file in checkpoint.iterdir()])
    monkeypatch.setattr(hub, "download", download)
    return fetched


def folders(cache):
    return [path.name for path in cache.iterdir() if path.is_dir()]


def encoded(whisper):
    features = np.linspace(-1, 1, 128 * 3000, dtype=np.float32).reshape(1, 128, 3000)
    model = ctranslate2.models.Whisper(str(whisper.path), compute_type="float32", intra_threads=1)
    return np.array(model.encode(ctranslate2.StorageView.from_array(features)))


def test_converted_tiny_hears_real_speech_with_word_times(tiny, shared):
    model = WhisperModel(str(tiny.path), compute_type="int8", device="cpu", cpu_threads=1)
    segments, info = model.transcribe(str(shared / "speech/jfk.flac"), word_timestamps=True, beam_size=1)
    words = [word for segment in segments for word in segment.words]
    assert info.language == "en" and "ask not what your country" in "".join(word.word for word in words)
    assert 9.5 < words[-1].end < 11


def test_a_size_is_openais_model_with_its_own_heads_and_suppressed_tokens(tiny):
    config = json.loads((tiny.path / "config.json").read_text())
    original = json.loads(hub_file("openai/whisper-tiny", "generation_config.json").read_text())
    assert (tiny.name, tiny.shape) == foresee(" Tiny") and tiny.name == "openai/whisper-tiny"
    assert config["alignment_heads"] == original["alignment_heads"]
    assert config["suppress_ids"] == original["suppress_tokens"]
    assert config["lang_ids"] == sorted(original["lang_to_id"].values())


def test_a_warm_cache_needs_no_network_and_no_model_library(tiny, tmp_path, monkeypatch):
    hub_file("openai/whisper-tiny", "generation_config.json")
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    code = """
import os, socket, sys, models
socket.socket.connect = socket.getaddrinfo = lambda *_: sys.exit("used the network")
models.find_whisper("tiny")
assert not {"numpy", "huggingface_hub", "httpx", "ctranslate2"} & set(sys.modules)
models.hub_file("openai/whisper-tiny", "generation_config.json")
os.environ["XDG_CACHE_HOME"] = sys.argv[1]  # Without our link, the library has to find the file.
models.hub_file("openai/whisper-tiny", "generation_config.json")
from huggingface_hub import constants
assert constants.HF_HUB_DISABLE_TELEMETRY
"""
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_turbos_shape_converts_and_runs(checkpoint):
    whisper = find_whisper(str(checkpoint))
    assert (whisper.name, whisper.shape) == ("my model", LITTLE_TURBO)
    tokens = json.loads((whisper.path / "vocabulary.json").read_text())
    assert (tokens[50358], tokens[50365], tokens[-1]) == ("<|yue|>", "<|0.00|>", "<|30.00|>")
    model = WhisperModel(str(whisper.path), compute_type="int8", device="cpu", cpu_threads=1)
    assert (model.model.n_mels, model.model.num_languages, model.feature_extractor.mel_filters.shape[0]) == (
        128,
        100,
        128,
    )
    segments, _ = model.transcribe(np.zeros(16000, np.float32), max_new_tokens=4, temperature=0, word_timestamps=True)
    assert list(segments)


def test_shards_and_other_precisions_give_the_same_model(checkpoint):
    expected = encoded(find_whisper(str(checkpoint)))
    (checkpoint / "model.safetensors").unlink()
    weights = sorted(random_weights(LITTLE_TURBO).items())
    for number, (dtype, part) in enumerate({"F32": weights[::2], "BF16": weights[1::2]}.items(), 1):
        header, data = {}, b""
        for name, array in part:
            bits = array.astype("<f4").view("<u4")
            raw = (bits if dtype == "F32" else ((bits + 0x8000) >> 16).astype("<u2")).tobytes()
            header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + len(raw)]}
            data += raw
        text = json.dumps(header).encode()
        (checkpoint / f"model-0000{number}-of-00002.safetensors").write_bytes(
            len(text).to_bytes(8, "little") + text + data
        )
    assert np.allclose(encoded(find_whisper(str(checkpoint))), expected, atol=0.05)


def test_a_ready_folder_is_used_as_it_is_and_what_it_lacks_is_added_elsewhere(tiny, cache, tmp_path):
    ready = tmp_path / "ready"
    ready.mkdir()
    for name in ("model.bin", "vocabulary.json"):
        (ready / name).symlink_to(tiny.path / name)
    (ready / "config.json").write_text('{"alignment_heads": [[30, 1]]}')
    whisper = find_whisper(str(ready))
    assert (whisper.path / "model.bin").samefile(tiny.path / "model.bin")
    assert (whisper.path / "tokenizer.json").read_bytes() == (tiny.path / "tokenizer.json").read_bytes()
    assert json.loads((whisper.path / "preprocessor_config.json").read_text()) == {"feature_size": 80}
    assert {layer for layer, _ in json.loads((whisper.path / "config.json").read_text())["alignment_heads"]} == {2, 3}
    assert len(list(ready.iterdir())) == 3 and "30" in (ready / "config.json").read_text()


def test_a_ready_repository_is_downloaded_and_not_converted(checkpoint, downloads):
    converted = find_whisper(str(checkpoint)).path
    shutil.rmtree(checkpoint)
    shutil.copytree(converted, checkpoint)
    weights = find_whisper("someone/ready").path / "model.bin"
    assert not weights.is_symlink() and weights.read_bytes() == (converted / "model.bin").read_bytes()


def test_a_repository_is_fetched_once_however_many_ask_and_the_download_is_not_kept(cache, downloads):
    with ThreadPoolExecutor() as pool:
        [whisper] = set(pool.map(find_whisper, ["someone/turbo"] * 3))
    assert downloads.count("model.safetensors") == 1 and "pytorch_model.bin" not in downloads
    assert folders(cache) == [whisper.path.name] and not list(cache.rglob("*.safetensors"))


def test_an_interrupted_download_leaves_nothing(cache, downloads, monkeypatch):
    def interrupted(repo, filenames, folder, download=hub.download):
        download(repo, filenames[:1], folder)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hub, "download", interrupted)
        find_whisper("someone/turbo")
    assert folders(cache) == []
    assert find_whisper("someone/turbo").shape == LITTLE_TURBO


def test_a_conversion_that_was_killed_is_done_again(cache, checkpoint):
    code = "import sys, time, models.whisper_files as w; w._complete = lambda _: time.sleep(600)"
    code += "; w.find_whisper(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", code, checkpoint]) as process:
        while not list(cache.glob("*/model.bin")) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert folders(cache)[0].endswith(".partial")
    whisper = find_whisper(str(checkpoint))
    assert folders(cache) == [whisper.path.name]


@pytest.mark.parametrize("name", ["", "tinny", "./nowhere", "~nobody-here/model", "a/b/c", "../x", "x" * 5000, "a\0b"])
def test_a_mistyped_name_lists_the_choices(name):
    with pytest.raises(ModelError, match="Give a size"):
        find_whisper(name)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json"])
def test_a_checkpoint_with_a_damaged_file_is_named_and_leaves_nothing(cache, checkpoint, name):
    os.truncate(checkpoint / name, (checkpoint / name).stat().st_size // 2)
    with pytest.raises(ModelError, match=r"my model.*damaged"):
        find_whisper(str(checkpoint))
    assert folders(cache) == []


def test_a_folder_without_a_model_says_what_it_needs(cache, tmp_path):
    with pytest.raises(ModelError, match=r"needs model\.safetensors"):
        find_whisper(str(tmp_path))


def test_a_damaged_cache_says_what_to_delete(downloads):
    path = find_whisper("someone/turbo").path
    os.truncate(path / "model.bin", 100_000)
    with pytest.raises(ModelError, match=f"Delete {path}"):
        find_whisper("someone/turbo")


def test_a_cold_cache_without_a_network_says_so(cache):
    refusing = {"HF_ENDPOINT": f"http://{os.environ['OLLAMA_HOST']}", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    code = "import models; models.find_whisper('base')"
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | refusing, capture_output=True, text=True)
    assert "ModelError: Could not download openai/whisper-base" in result.stderr
    assert folders(cache) == []


def test_a_model_in_the_hubs_cache_needs_no_network(cache, checkpoint, tmp_path):
    stored = tmp_path / "hub/models--me--whisper"
    shutil.copytree(checkpoint, stored / "snapshots" / ("0" * 40))
    (stored / "refs").mkdir()
    (stored / "refs/main").write_text("0" * 40)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    subprocess.run([sys.executable, "-c", "import models; models.find_whisper('me/whisper')"], env=offline, check=True)
    assert find_whisper("me/whisper").shape == LITTLE_TURBO
