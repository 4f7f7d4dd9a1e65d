"""From a Whisper model's name to a complete CTranslate2 folder, which is made once and then found in the cache."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from models import hub
from models.errors import ModelError
from models.once import make_once
from models.shape import Shape, read_shape

# Known in advance, so that a plan can be made before anything is downloaded.
_SHAPES = {
    "tiny": Shape(384, 4, 4, 80, 51865),
    "base": Shape(512, 6, 6, 80, 51865),
    "small": Shape(768, 12, 12, 80, 51865),
    "medium": Shape(1024, 24, 24, 80, 51865),
    "large-v2": Shape(1280, 32, 32, 80, 51865),
    "large-v3": Shape(1280, 32, 32, 128, 51866),
    "large-v3-turbo": Shape(1280, 32, 4, 128, 51866),
}
SIZES = {size: f"openai/whisper-{size}" for size in (*_SHAPES, "tiny.en", "base.en", "small.en", "medium.en")}
SIZES |= {"large": SIZES["large-v3"], "turbo": SIZES["large-v3-turbo"]}

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SHARD = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_COMPANIONS = ("config.json", "preprocessor_config.json", "tokenizer.json")
_GRAPHS = "onnx-1"  # A change to the graphs needs a new name.
_CTRANSLATE2 = ("model.bin", "vocabulary.json", "vocabulary.txt")
# Whisper has three vocabularies, known by their length; fine-tuned models often ship without theirs.
_TOKENIZERS = {51864: SIZES["tiny.en"], 51865: SIZES["tiny"], 51866: SIZES["turbo"]}


@dataclass(frozen=True)
class Whisper:
    name: str
    path: Path
    shape: Shape


def find_whisper(name: str) -> Whisper:
    """A size, a folder or a Hugging Face repository, tried in that order."""
    label, path, make = _locate(name)
    try:
        make_once(path, make)
    except OSError as error:
        raise ModelError(f"Could not prepare the Whisper model {label}: {error}") from error
    try:
        return Whisper(label, path, read_shape(path))
    except ModelError as error:
        raise ModelError(f"The cached copy of {label} is damaged. Delete {path} and try again.") from error


def cached_whisper(name: str) -> Whisper | None:
    """The model, if it can be had without downloading or converting."""
    return find_whisper(name) if _locate(name)[1].exists() else None


def graphs_of(model: Path) -> Path:
    """The folder with a cached model's ONNX graphs, which are written when a CPU first needs them."""

    def write(target: Path) -> None:
        from models.whisper_graphs import write_graphs

        write_graphs(model, target)

    try:
        make_once(model / _GRAPHS, write)
    except OSError as error:
        raise ModelError(f"Could not prepare the Whisper model in {model} for the CPU: {error}") from error
    return model / _GRAPHS


def foresee(name: str) -> tuple[str, Shape]:
    """Label and shape, without downloading. A model that is neither cached nor OpenAI's is taken for the largest."""
    label = _locate(name)[0]
    if shape := _SHAPES.get(label.removeprefix("openai/whisper-").removesuffix(".en") if "/" in label else ""):
        return label, shape
    whisper = cached_whisper(name)
    return label, whisper.shape if whisper else _SHAPES["large-v3"]


def _locate(name: str) -> tuple[str, Path, Callable[[Path], None]]:
    """The model's label, its place in the cache, and how to make it."""
    cache = user_cache_path("ramble") / "whisper"
    name = name.strip()
    if name and name.lower() not in SIZES and (folder := _folder(name)):
        return folder.name, cache / f"folder-{_stamp(folder)}", lambda target: _prepare(folder, target)
    repo = SIZES.get(name.lower(), name)
    if not _REPOSITORY.fullmatch(repo):
        raise ModelError(
            f"There is no Whisper model called {name!r}. Give a size ({', '.join(SIZES)}), "
            "a Hugging Face repository such as openai/whisper-small, or a folder that exists."
        )
    return repo, cache / repo.replace("/", "--"), lambda target: _fetch(repo, target)


def _folder(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser().resolve()
        return folder if folder.is_dir() else None
    except (OSError, RuntimeError, ValueError):  # Not even a possible path.
        return None


def _stamp(folder: Path) -> str:
    """Changes when the folder's model does, so that a retrained model is converted again."""
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.glob("*") if file.is_file()]
    used = sorted(file for file in files if file[0].endswith((".json", ".bin", ".safetensors")))
    return hashlib.sha256(repr((folder, used)).encode()).hexdigest()[:16]


def _fetch(repo: str, target: Path) -> None:
    files = hub.list_files(repo)
    wanted = [*_weights(repo, files), *_COMPANIONS, "generation_config.json"]
    source = target / repo.replace("/", "--")
    hub.download(repo, [file for file in wanted if file in files], source)
    _prepare(source, target, adopt=os.rename)
    shutil.rmtree(source)


def _weights(where: object, files: Iterable[str]) -> list[str]:
    files = sorted(files)
    if "model.bin" in files:
        return [file for file in _CTRANSLATE2 if file in files]
    if "model.safetensors" in files:
        return ["model.safetensors"]
    if shards := [file for file in files if _SHARD.fullmatch(file)]:
        return shards
    raise ModelError(
        f"{where} holds no Whisper model that ramble can read: it needs model.safetensors (Transformers) "
        "or model.bin (CTranslate2). PyTorch checkpoints can be converted with ct2-transformers-converter."
    )


def _prepare(source: Path, target: Path, adopt: Callable[[Path, Path], None] = os.symlink) -> None:
    """Never writes in an owner's folder: ready weights are linked, and what they lack is added beside the links."""
    weights = _weights(source, (file.name for file in source.iterdir()))
    for name in _COMPANIONS:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
    try:
        config = json.loads((source / "config.json").read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise ModelError(f"{source / 'config.json'} is missing or damaged. Fetch the model again.") from error
    ready = "model.bin" in weights
    if not (target / "tokenizer.json").exists():
        count = read_shape(source).vocabulary if ready else config.get("vocab_size")
        if count not in _TOKENIZERS:
            raise ModelError(f"{source} has no tokenizer.json, and its vocabulary is not one of Whisper's.")
        shutil.copyfile(hub.hub_file(_TOKENIZERS[count], "tokenizer.json"), target / "tokenizer.json")
    if ready:
        read_shape(source)
        for name in weights:
            adopt(source / name, target / name)
    else:
        from models.convert import convert

        convert(source, weights, target / "tokenizer.json", target)
    _complete(target)


def _complete(folder: Path) -> None:
    shape = read_shape(folder)
    if not (folder / "preprocessor_config.json").exists():
        (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": shape.mel_bins}))
    config = json.loads((folder / "config.json").read_bytes())
    heads = config.get("alignment_heads")
    # Distilled models inherit their teacher's heads, in layers they lack. Whisper's own default is the upper half.
    if not heads or any(layer >= shape.decoder_layers for layer, _ in heads):
        layers = range(shape.decoder_layers // 2, shape.decoder_layers)
        config["alignment_heads"] = [[layer, head] for layer in layers for head in range(shape.heads)]
        (folder / "config.json").write_text(json.dumps(config))
