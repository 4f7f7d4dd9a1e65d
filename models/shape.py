"""A Whisper model's dimensions, read from the headers in its CTranslate2 model.bin."""

from dataclasses import dataclass
from pathlib import Path

from models.checkpoint import Tensor, read_tensors
from models.errors import ModelError

HEAD = 64  # The width of an attention head, in every size of Whisper.


@dataclass(frozen=True)
class Shape:
    width: int
    encoder_layers: int
    decoder_layers: int
    mel_bins: int
    vocabulary: int

    @property
    def heads(self) -> int:
        return self.width // HEAD

    @property
    def parameters(self) -> int:
        matrices = (12 * self.encoder_layers + 16 * self.decoder_layers + 3) * self.width**2
        return matrices + (self.vocabulary + 1500 + 448) * self.width


def read_shape(folder: Path) -> Shape:
    """Also proves that the file is whole."""
    try:
        tensors = read_tensors(folder / "model.bin")
        width, mel_bins, _ = tensors["encoder/conv1/weight"].shape
        return Shape(
            width=width,
            encoder_layers=_layers(tensors, "encoder"),
            decoder_layers=_layers(tensors, "decoder"),
            mel_bins=mel_bins,
            vocabulary=tensors["decoder/embeddings/weight"].shape[0],
        )
    except (OSError, KeyError, ValueError) as error:
        raise ModelError(f"{folder / 'model.bin'} is damaged or is not a Whisper model. Fetch it again.") from error


def _layers(tensors: dict[str, Tensor], side: str) -> int:
    return sum(name.startswith(side) and name.endswith("/ffn/linear_0/weight") for name in tensors)
