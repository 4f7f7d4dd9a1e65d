"""Writes a Whisper of a larger size that says what tiny says, for a machine that cannot download the real one.

Each of tiny's channels is repeated to fill the width, and the added layers add next to nothing. So the model costs what
the real one costs, in time and memory, on texts of a real length. It says nothing about the real one's accuracy.
"""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from models import hub
from models.shape import Shape
from models.whisper_files import SIZES, foresee

TINY = foresee("tiny")[1]
FILES = ("model.safetensors", "config.json", "generation_config.json", "tokenizer.json")
FAINT = 1e-3  # Not zero, since a card multiplies zeros faster.


def widened(name: str, weight: np.ndarray, width: int) -> np.ndarray:
    copies = width // TINY.width
    if "layer_norm.weight" in name:  # The channels left over are zeros, which lower the variance.
        weight = weight * (copies * TINY.width / width) ** 0.5
    if re.search(r"out_proj|fc2|embed_positions", name):  # With no mean, those zeros do not shift the others.
        weight = weight - weight.mean(axis=int("embed" in name), keepdims=True)
    if re.search(r"(proj|fc.|conv2)\.weight|decoder\.layer_norm", name):  # What follows sums over the copies.
        weight = weight / copies
    weight = weight.astype(np.float16)
    for axis, size in enumerate(weight.shape):
        if size in (TINY.width, 4 * TINY.width):
            rest = size * width // TINY.width - size * copies
            weight = np.concatenate([*[weight] * copies, np.zeros_like(weight.take(range(rest), axis))], axis)
    return weight


def write(tiny: Path, shape: Shape, folder: Path) -> None:
    weights = {}
    for name, weight in load_file(tiny / "model.safetensors").items():
        weights[name] = widened(name, weight.astype(np.float32), shape.width)
        if ".layers.0." in name:
            added = weights[name] * np.float16(FAINT) if re.search("out_proj|fc2", name) else weights[name]
            count = shape.encoder_layers if ".encoder." in name else shape.decoder_layers
            for number in range(TINY.encoder_layers, count):  # Each differs, or the converter would keep only one.
                weights[name.replace(".0.", f".{number}.")] = np.roll(added, number, axis=0)
    folder.mkdir(parents=True)
    for name in FILES[1:]:
        shutil.copyfile(tiny / name, folder / name)
    save_file(weights, folder / "model.safetensors")
    config = json.loads((tiny / "config.json").read_bytes())
    for side, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        config |= {f"{side}_layers": layers, f"{side}_attention_heads": shape.heads}
    (folder / "config.json").write_text(json.dumps(config))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("folder", type=Path, help="to be given to --whisper")
    parser.add_argument("--tiny", type=Path, help="a copy of openai/whisper-tiny (default: download it)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as download:
        if not args.tiny:
            hub.download(SIZES["tiny"], FILES, Path(download))
        write(args.tiny or Path(download), foresee(args.size)[1], args.folder)


if __name__ == "__main__":
    main()
