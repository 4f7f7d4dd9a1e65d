"""Another program on the card: takes memory until only so many MiB are free, and holds it until its input closes.

Each line of input is a number of MiB to take besides, as soon as any become free.
"""

import ctypes
import select
import sys

MIB = 2**20
OUT_OF_MEMORY = 2
STEP_MIB = 2  # The driver allocates in pieces of this size.


class Card:
    """The first visible one, through the driver's own library, which is there wherever a card is."""

    def __init__(self) -> None:
        self._cuda = ctypes.CDLL("libcuda.so.1")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxSetCurrent", context)

    def free_mib(self) -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self._call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return free.value // MIB

    def take(self, mib: int) -> int:
        """As much of it as can be had now."""
        taken, piece = 0, 1024
        while piece >= STEP_MIB:
            size, pointer = ctypes.c_size_t(piece * MIB), ctypes.c_uint64()
            if taken + piece <= mib and self._call("cuMemAlloc_v2", ctypes.byref(pointer), size):
                taken += piece
            else:
                piece //= 2
        return taken

    def _call(self, name: str, *arguments: object) -> bool:
        status = getattr(self._cuda, name)(*arguments)
        if status and (status, name) != (OUT_OF_MEMORY, "cuMemAlloc_v2"):
            sys.exit(f"{name} failed with CUDA error {status}")
        return not status


def main() -> None:
    card = Card()
    card.take(card.free_mib() - int(sys.argv[1]))
    print(card.free_mib(), flush=True)
    owed_mib = 0
    while True:
        if select.select([sys.stdin], [], [], 0.005 if owed_mib >= STEP_MIB else None)[0]:
            if not (line := sys.stdin.readline()):
                return
            owed_mib += int(line)
        owed_mib -= card.take(owed_mib)


if __name__ == "__main__":
    main()
