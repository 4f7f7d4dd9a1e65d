"""The worker as its parent sees it: started, written to, watched for stalls, and killed."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Pipe

from models import WhisperPlan, cuda_environment
from transcribe.protocol import Failed, Order, Report, Setup

# The parent's import path replaces the worker's own, which would begin with whatever folder this was started in.
_START = "import sys; sys.path[:] = sys.argv[2:]; from transcribe.worker import main; main(int(sys.argv[1]))"
# Kills the worker's process group when its input closes, which it does however the parent dies. It is a separate
# process because a thread in a stuck worker might never run.
_GUARD = ["/bin/sh", "-c", "read line; kill -9 0"]
# By default glibc maps the encoder's buffers afresh for every window, and a third of its time goes to page faults.
_KEEP_MEMORY = ":".join(
    f"glibc.malloc.{setting}" for setting in ("hugetlb=1", "mmap_max=0", "arena_max=1", f"trim_threshold={2**30}")
)
_STIRRING = 0.001  # Of a core. A worker using less is idle: even at the lowest priority a busy one gets more.
_LONGEST_LOOK_S = 0.5  # More than this between two looks is time that the whole machine spent suspended.


class WorkerProcess:
    """It has a process group of its own, which Ctrl-C on the terminal does not reach."""

    def __init__(self, setup: Setup, plan: WhisperPlan) -> None:
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0)
        ours, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *filter(os.path.isabs, sys.path)],
                stdin=quiet,
                stdout=quiet,
                stderr=subprocess.PIPE,
                env=_environment(plan),
                pass_fds=[theirs.fileno()],
                process_group=self._guard.pid,
            )
        self.pid = self._process.pid
        self._connection = ours
        self._outbox: queue.SimpleQueue[Setup | Order | None] = queue.SimpleQueue()
        self._outbox.put(setup)
        self._last_error = ""
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._write, self._read_errors)]
        for thread in self._threads:
            thread.start()

    def send(self, order: Order) -> None:
        self._outbox.put(order)

    def receive(self, timeout_s: float) -> Report | None:
        try:
            return self._connection.recv() if self._connection.poll(timeout_s) else None
        except (EOFError, OSError):
            self.kill()
            code = self._process.wait()
            self._threads[1].join(1)
            how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
            return Failed(f"it {how}{self._last_error}")

    def cpu_s(self) -> float:
        import psutil

        with suppress(psutil.Error):
            return sum(psutil.Process(self.pid).cpu_times()[:2])
        return 0.0

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """Returns when the process is gone, and with it its hold on the card."""
        self.kill()
        self._guard.communicate()
        self._outbox.put(None)
        with suppress(subprocess.TimeoutExpired):  # A hung driver or mount can hold off even SIGKILL.
            self._process.wait(10)
            for thread in self._threads:
                thread.join()
            self._connection.close()

    def _write(self) -> None:
        with suppress(OSError):
            for message in iter(self._outbox.get, None):
                self._connection.send(message)

    def _read_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                if text := line.decode(errors="replace").strip():
                    self._last_error = f": {text[:200]}"


def _environment(plan: WhisperPlan) -> dict[str, str]:
    tuning = {"GLIBC_TUNABLES": _KEEP_MEMORY} if plan.device == "cpu" else {}
    environment = {**tuning, **os.environ, "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    if plan.device == "cuda":
        environment |= cuda_environment()
    if plan.card is not None:
        environment["CUDA_VISIBLE_DEVICES"] = plan.card
    return environment


class StallWatch:
    """Tells a stuck worker from a slow one: it reports nothing while using next to no CPU, or far too much."""

    def __init__(self, worker: WorkerProcess, patience_s: float, cpu_budget_s: float) -> None:
        self._worker, self._patience_s, self._cpu_budget_s = worker, patience_s, cpu_budget_s
        self._looked_at: float | None = None
        self._first_cpu_s = self._stirred_cpu_s = self._asleep_s = 0.0

    def reset(self) -> None:
        self._looked_at = None

    def stalled(self) -> bool:
        """To be asked several times a second while the worker owes an answer and gives none."""
        now, cpu_s = time.monotonic(), self._worker.cpu_s()
        if self._looked_at is None:
            self._first_cpu_s = cpu_s
        if self._looked_at is None or cpu_s - self._stirred_cpu_s > self._patience_s * _STIRRING:
            self._stirred_cpu_s, self._asleep_s = cpu_s, 0.0
        else:
            self._asleep_s += min(now - self._looked_at, _LONGEST_LOOK_S)
        self._looked_at = now
        return self._asleep_s > self._patience_s or cpu_s - self._first_cpu_s > self._cpu_budget_s
