"""Finds the cuBLAS that the `cuda` extra installs, so that nobody has to set LD_LIBRARY_PATH."""

import os
import sys
from pathlib import Path


def cuda_environment() -> dict[str, str]:
    """Variables for a worker process. The loader reads them only when a process starts."""
    found = (Path(entry).absolute() / "nvidia" / "cublas" / "lib" for entry in sys.path)
    folders = [str(folder) for folder in found if (folder / "libcublas.so.12").exists()]
    if not folders:
        return {}
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [folders[0], os.environ.get("LD_LIBRARY_PATH")]))}
