"""Finds the cuBLAS that the `cuda` extra installs, so that nobody has to set LD_LIBRARY_PATH, and explains failures."""

import os
import shlex
import sys
from pathlib import Path

from models.estimate import working_mib
from models.shape import read_shape


def cuda_environment() -> dict[str, str]:
    """Variables for a worker process. The loader reads them only when a process starts."""
    found = (Path(entry).absolute() / "nvidia" / "cublas" / "lib" for entry in sys.path)
    folders = [str(folder) for folder in found if (folder / "libcublas.so.12").exists()]
    if not folders:
        return {}
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [folders[0], os.environ.get("LD_LIBRARY_PATH")]))}


def has_room(model: Path, compute_type: str, windows: int) -> bool:
    """Whether a worker that has loaded this model could run so many windows on its card now."""
    from models.cards import read_cards

    needed_mib = working_mib(read_shape(model), compute_type, windows)
    return any(card.visible and card.free_mib >= needed_mib for card in read_cards().cards)


def explain_failure(why: str) -> str:
    """A clause saying that the card does not work, with the fix where it is known."""
    cause = " ".join(why.split()).rstrip(".")
    if "libcublas" in cause.lower():
        install = f"uv pip install --python {shlex.quote(sys.executable)} nvidia-cublas-cu12"
        return f"The card cannot be used without cuBLAS (install ramble's cuda extra, or run: {install})"
    if "driver version is insufficient" in cause:
        return "The NVIDIA driver is too old for CUDA 12 (install version 525 or later)"
    return f"The card failed a real inference ({cause})"
