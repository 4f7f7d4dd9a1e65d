"""Lets a child process use the imaginary cards: CUDA's allocator and CTranslate2 take their memory, and run on the CPU.

A file in the cards' folder named `fault` makes every inference fail with the text in it, and one named
`align-fault` only alignment.
"""

import ctypes
import os
import threading
from pathlib import Path

CARD = os.environ.get("CUDA_VISIBLE_DEVICES", "")
MIB = 2**20
LOADED_MIB, WINDOW_MIB = 760, 40  # About what tiny is estimated at.
held_mib, lock = 0, threading.Lock()


def take(mib):
    global held_mib
    import pynvml

    with lock:
        if mib > 0 and mib > pynvml.free_mib(CARD):
            raise RuntimeError("CUDA failed with error out of memory")
        held_mib += mib
        pynvml.hold(CARD, os.getpid(), held_mib)


def fail_if(name):
    if (fault := Path(os.environ["IMAGINARY_CARDS"]) / name).exists():
        raise RuntimeError(fault.read_text())


class Driver:
    """Of libcuda, only what allocates."""

    def __getattr__(self, name):
        return lambda *arguments: 0

    def cuMemGetInfo_v2(self, free, total):
        import pynvml

        free._obj.value = max(0, pynvml.free_mib(CARD)) * MIB
        return 0

    def cuMemAlloc_v2(self, pointer, size):
        try:
            take(size.value // MIB)
        except RuntimeError:
            return 2
        return 0


def pretend():
    import ctranslate2

    class Whisper:
        device, device_index = "cuda", (0,)

        def __init__(self, path, device, **options):
            take(LOADED_MIB)
            self._model = real(path, "cpu", **options | {"compute_type": "int8", "intra_threads": 1})

        def __getattr__(self, name):
            return getattr(self._model, name)

        def encode(self, features, **options):
            fail_if("fault")
            take(mib := WINDOW_MIB * features.shape[0])
            try:
                return self._model.encode(features, **options)
            finally:
                take(-mib)

        def align(self, *arguments, **options):
            fail_if("align-fault")
            if options.get("median_filter_width") == 1:
                raise ValueError("in float16, alignment without a median filter can give NaN")
            return self._model.align(*arguments, **options)

    real, library = ctranslate2.models.Whisper, ctypes.CDLL
    ctranslate2.models.Whisper = lambda path, device, **options: (Whisper if device == "cuda" else real)(
        path, device, **options
    )
    ctypes.CDLL = lambda name, *rest, **options: Driver() if name == "libcuda.so.1" else library(name, *rest, **options)


if CARD.startswith("GPU-"):
    pretend()
