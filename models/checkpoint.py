"""Reads CTranslate2's model.bin, in which every Whisper model is kept."""

import struct
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    kind: str  # Such as "float16".
    offset: int  # Of its numbers in the file.


_KINDS = ("float32", "int8", "int16", "int32", "float16", "bfloat16")


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Skips over the weights, so it takes milliseconds. Raises ValueError unless the file is a whole Whisper model."""

    def number(code: str) -> int:
        return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])

    def text() -> str:
        return file.read(number("H"))[:-1].decode()

    tensors = {}
    with path.open("rb") as file:
        try:
            _version, spec, _revision = number("I"), text(), number("I")
            if spec != "WhisperSpec":
                raise ValueError(spec)
            for _ in range(number("I")):
                name = text()
                shape = tuple(number("I") for _ in range(number("B")))
                kind, size = _KINDS[number("B")], number("I")
                tensors[name] = Tensor(shape, kind, file.tell())
                file.seek(size, 1)
            aliases = [(text(), text()) for _ in range(number("I"))]  # Last, so it fails in a file that was cut short.
            for alias, name in aliases:
                tensors[alias] = tensors[name]
                if f"{name}_scale" in tensors:
                    tensors[f"{alias}_scale"] = tensors[f"{name}_scale"]
        except (LookupError, struct.error) as error:
            raise ValueError(error) from error
    return tensors
