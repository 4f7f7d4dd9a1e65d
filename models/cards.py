"""Reads the NVIDIA cards through NVML, which takes no memory on them."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil
import pynvml

from models.snapshot import MIB, Card, Process, Snapshot


def read_cards() -> Snapshot:
    try:
        pynvml.nvmlInit()
        try:
            return _read(os.environ.get("CUDA_VISIBLE_DEVICES"))
        finally:
            pynvml.nvmlShutdown()  # An open handle keeps a laptop's card awake.
    except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded):
        return Snapshot()
    except pynvml.NVMLError as error:
        why = f"The NVIDIA driver reports an error ({error}; check nvidia-smi, and reboot after a driver update)"
        return Snapshot(no_card=why, driver_failed=True)


def _read(selection: str | None) -> Snapshot:
    if selection and selection.startswith("MIG-"):  # A process can use only one slice of a divided card.
        return Snapshot((_card(pynvml.nvmlDeviceGetHandleByUUID(selection.split(",")[0]), True),))
    cards: dict[int, Card] = {}
    failure = None
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
            cards[index] = _card(handle, pynvml.nvmlDeviceGetCudaComputeCapability(handle)[0] >= 7)
        except pynvml.NVMLError as error:  # One lost card should not hide the others.
            failure = error
    if failure and not cards:
        raise failure
    if selection is None or not cards:
        return Snapshot(tuple(cards.values()))
    chosen = _selected(cards, selection)
    marked = tuple(replace(card, visible=card in chosen) for card in cards.values())
    return Snapshot(marked, no_card="CUDA_VISIBLE_DEVICES hides every card")


def _selected(cards: dict[int, Card], selection: str) -> list[Card]:
    """As CUDA reads the variable: numbers or beginnings of UUIDs, up to the first entry that names no card."""
    chosen = []
    for entry in (entry.strip() for entry in selection.split(",")):
        named = [
            card
            for index, card in cards.items()
            if entry == str(index) or (entry.startswith("GPU-") and card.uuid.startswith(entry))
        ]
        if len(named) != 1:
            break
        chosen += named
    return chosen


def _card(handle: Any, has_float16: bool) -> Card:
    memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    held: dict[int, int] = {}
    for running in (pynvml.nvmlDeviceGetGraphicsRunningProcesses, pynvml.nvmlDeviceGetComputeRunningProcesses):
        with suppress(pynvml.NVMLError, pynvml.NVMLLibraryMismatchError):  # The second: an old driver.
            held |= {each.pid: each.usedGpuMemory // MIB for each in running(handle) if each.usedGpuMemory}
    return Card(
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        name=pynvml.nvmlDeviceGetName(handle),
        total_mib=memory.total // MIB,
        free_mib=memory.free // MIB,
        processes=tuple(Process(pid, _name(pid), mib) for pid, mib in held.items()),
        has_float16=has_float16,
    )


def _name(pid: int) -> str:
    try:
        return psutil.Process(pid).name()
    except psutil.Error:
        return ""  # It belongs to another container.
