"""NVML over imaginary cards, kept in the folder $IMAGINARY_CARDS so that several processes see the same ones."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import psutil

MIB = 2**20


class NVMLError(Exception):
    pass


class NVMLError_LibraryNotFound(NVMLError):
    pass


class NVMLError_DriverNotLoaded(NVMLError):
    pass


class NVMLLibraryMismatchError(Exception):
    pass


def _folder():
    return Path(os.environ["IMAGINARY_CARDS"])


def write(name, value):
    partial = _folder() / f".{name}-{os.getpid()}"
    partial.write_text(json.dumps(value))
    partial.replace(_folder() / name)


def cards():
    return [json.loads(path.read_text()) for path in sorted(_folder().glob("card-*"))]


def hold(uuid, pid, mib):
    """Memory that a process holds until it says otherwise or dies. Negative pids stand for programs that never do."""
    write(f"hold-{uuid}-{pid}", [pid, mib])


def holds(uuid):
    held = dict(json.loads(path.read_text()) for path in _folder().glob(f"hold-{uuid}-*"))
    return {pid: mib for pid, mib in held.items() if mib and (pid < 0 or psutil.pid_exists(pid))}


def free_mib(uuid):
    return nvmlDeviceGetHandleByUUID(uuid)["total"] - sum(holds(uuid).values())


def nvmlInit():
    if not cards():
        raise NVMLError_LibraryNotFound


def nvmlShutdown():
    pass


def nvmlDeviceGetCount():
    return len(cards())


def nvmlDeviceGetHandleByIndex(index):
    if cards()[index]["lost"]:
        raise NVMLError("GPU is lost")
    return cards()[index]


def nvmlDeviceGetHandleByUUID(uuid):
    return next(card for card in cards() if card["uuid"] == uuid)


def nvmlDeviceGetUUID(card):
    return card["uuid"]


def nvmlDeviceGetName(card):
    return card["name"]


def nvmlDeviceGetCudaComputeCapability(card):
    return card["capability"], 1


def nvmlDeviceGetMemoryInfo(card):
    return SimpleNamespace(total=card["total"] * MIB, free=free_mib(card["uuid"]) * MIB)


def nvmlDeviceGetComputeRunningProcesses(card):
    held = holds(card["uuid"]).items()
    return [SimpleNamespace(pid=abs(pid), usedGpuMemory=mib * MIB if card["tells"] else None) for pid, mib in held]


def nvmlDeviceGetGraphicsRunningProcesses(card):
    raise NVMLLibraryMismatchError
