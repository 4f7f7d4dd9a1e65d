"""A Whisper model's dimensions, read from the headers in its CTranslate2 model.bin."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from models.errors import ModelError


@dataclass(frozen=True)
class Shape:
    width: int
    encoder_layers: int
    decoder_layers: int
    mel_bins: int
    vocabulary: int

    @property
    def heads(self) -> int:
        return self.width // 64  # In every size of Whisper.

    @property
    def parameters(self) -> int:
        matrices = (12 * self.encoder_layers + 16 * self.decoder_layers + 3) * self.width**2
        return matrices + (self.vocabulary + 1500 + 448) * self.width


def read_shape(folder: Path) -> Shape:
    """Skips over the weights, so it takes milliseconds, and proves that the file is whole."""
    try:
        with (folder / "model.bin").open("rb") as file:
            tensors = _tensors(file)
        width, mel_bins, _ = tensors["encoder/conv1/weight"]
        return Shape(
            width=width,
            encoder_layers=_layers(tensors, "encoder"),
            decoder_layers=_layers(tensors, "decoder"),
            mel_bins=mel_bins,
            vocabulary=tensors["decoder/embeddings/weight"][0],
        )
    except (OSError, KeyError, ValueError, struct.error) as error:
        raise ModelError(f"{folder / 'model.bin'} is damaged or is not a Whisper model. Fetch it again.") from error


def _layers(tensors: dict[str, tuple[int, ...]], side: str) -> int:
    return sum(name.startswith(side) and name.endswith("/ffn/linear_0/weight") for name in tensors)


def _tensors(file: BinaryIO) -> dict[str, tuple[int, ...]]:
    def number(code: str) -> int:
        return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])

    def text() -> str:
        return file.read(number("H"))[:-1].decode()

    _version, kind, _revision = number("I"), text(), number("I")
    if kind != "WhisperSpec":
        raise ValueError(kind)
    tensors = {}
    for _ in range(number("I")):
        name = text()
        tensors[name] = tuple(number("I") for _ in range(number("B")))
        _type, size = number("B"), number("I")
        file.seek(size, 1)
    number("I")  # The count of aliases comes last, so reading it fails in a file that was cut short.
    return tensors
