"""Proves each part of ramble by using it, and files nothing.

doctor.opus is SENTENCE in Piper's public-domain ljspeech voice, made with `speak` in scripts/voice.py.
"""

import os
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import platformdirs

from capture import MicrophoneError, find_microphone, scan
from capture.microphone import Microphone
from models import LlmUnavailable, ModelError, Scheduler
from ramble import zone
from ramble.config import Settings, config_path
from ramble.errors import RambleError, not_installed
from ramble.memory import Memory
from ramble.memory.jj import is_colocated
from ramble.memory.versions import too_old
from ramble.recall import words
from ramble.text import count
from route import ChosenRouter, Memo, Said
from route.choose import asks_everything
from route.self_test import take_test, verdict
from transcribe import Job, Transcriber, Transcript

SENTENCE = "I need to call the dentist tomorrow."
SPOKEN = Path(__file__).with_name("doctor.opus")
CHECKS = ("git", "repository", "inbox", "whisper", "gpu", "ollama", "embedded", "microphone")

Status = Literal["ok", "skipped", "failed"]
Outcome = tuple[Status, str]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status  # Skipped: an optional part is absent.
    detail: str  # With the fix, unless all is well.


class Doctor:
    def __init__(self, settings: Settings, say: Callable[[str], None] = lambda _: None) -> None:
        self._settings, self._say = settings, say
        self._fallbacks: list[str] = []
        self._scheduler = Scheduler(replace(settings.policy, gpu_wait_seconds=0), self._fallbacks.append)
        self._ran_on_card: bool | None = None

    def examine(self, checks: Sequence[str] = CHECKS) -> Iterator[Finding]:
        try:
            for name in checks:
                try:
                    yield Finding(name, *getattr(self, f"_{name}")())
                except (RambleError, ModelError, OSError) as error:
                    yield Finding(name, "failed", str(error))
                except ImportError as error:
                    yield Finding(name, "failed", not_installed(error))
                except Exception as error:  # The other checks still have something to say.
                    yield Finding(name, "failed", f"Unexpected {error!r:.200}. Try reinstalling ramble.")
        finally:
            self._scheduler.release()

    def _git(self) -> Outcome:
        if advice := too_old("git") or (is_colocated(self._settings.repo) and too_old("jj")):
            return "failed", advice
        with tempfile.TemporaryDirectory(prefix="ramble-doctor-") as folder:
            trial = Memory(Path(folder))
            trial.create()
            if trial.commit_failure:
                return "failed", f"A trial commit failed; look at `git config --global --list`. {trial.commit_failure}"
            return "ok", f"{trial.git.call('--version').strip()} made a trial commit."

    def _repository(self) -> Outcome:
        memory = self._settings.memory()
        memory.files.place.require()
        nearest = next(folder for folder in (memory.root, *memory.root.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            return "failed", f"{nearest} is not a folder that you may write in. Fix that, or set RAMBLE_REPO."
        if not memory.exists or not (memory.root / ".git").exists():
            return "skipped", f"{memory.root} will be set up on first use, or now by: ramble init"
        memory.git.call("status", "--porcelain")
        lock = memory.git.folder / "index.lock"
        if lock.exists():
            return "failed", f"git's index is locked. If no git is at work there: rm {shlex.quote(str(lock))}"
        memory.require_writable()
        found = f"{memory.root} is writable and git reads it. Its days are in {zone.name() or time.tzname[0]}."
        if time.tzname == zone.UNSET:
            found += ' If yours are not, put a line such as timezone = "Europe/Berlin" in its ramble.toml.'
        if notice := memory.git.inside_another():
            found += f" {notice}"
        folders = memory.root, platformdirs.user_data_path("ramble")
        if exposed := [folder for folder in folders if folder.is_dir() and folder.stat().st_mode & 0o077]:
            found += f" Other users may look inside. To stop that: chmod go= {shlex.join(map(str, exposed))}"
        return "ok", found

    def _inbox(self) -> Outcome:
        inbox = self._settings.inbox
        if inbox is None:
            return "skipped", f'None is set. To have one, put inbox = "FOLDER" in {config_path()}.'
        if not inbox.is_dir():
            return "failed", f"{inbox} is not a folder. Mount it, or make it: mkdir -p {shlex.quote(str(inbox))}"
        listing = scan([inbox], skip=[self._settings.repo])
        for path, cause in listing.problems:
            return "failed", f"{path}: {cause}. Let your user read it: chmod -R u+rX {shlex.quote(str(path))}"
        return "ok", f"{inbox} holds {count(len(listing.files), 'file')}."

    def _whisper(self) -> Outcome:
        with Transcriber(self._scheduler, self._settings.whisper, self._fallbacks.append) as transcriber:
            result = transcriber.hear(Job(SPOKEN, languages=self._settings.language))
        if not isinstance(result, Transcript):
            return "failed", f"A test sentence failed: {result.cause}. Try --device cpu, or another --whisper."
        self._ran_on_card = result.device.startswith("cuda")
        heard = " ".join(utterance.text for utterance in result.utterances)
        report = f'{result.model} ({result.device}) heard "{heard}"'
        listens_to_english = not self._settings.language or "en" in self._settings.language
        wanted = set(words.split(SENTENCE))
        if listens_to_english and len(wanted.intersection(words.split(heard))) < len(wanted) / 2:
            return "failed", f'{report} instead of "{SENTENCE}" Try another model: --whisper small'
        return "ok", report

    def _gpu(self) -> Outcome:
        if self._scheduler.cuda_failure:
            return "failed", f"{self._scheduler.cuda_failure}."
        if self._ran_on_card:
            return "ok", " ".join(self._fallbacks) or "The card ran a real inference."
        if self._ran_on_card is None:
            return "skipped", "Whisper did not run."
        survey = self._scheduler.survey(self._settings.whisper)
        broken = survey.snapshot.driver_failed and self._settings.device != "cpu"
        return "failed" if broken else "skipped", " ".join(self._fallbacks) or survey.whisper.reason

    def _ollama(self) -> Outcome:
        if self._settings.router == "embedded":
            return "skipped", "The router setting is embedded."
        self._fallbacks.clear()
        try:
            llm = self._scheduler.llm()
            marks = take_test(llm, self._say)
        except LlmUnavailable as error:
            if error.absent and self._settings.router == "auto":
                return "skipped", f"The embedded router serves instead. {error}"
            raise
        rows = [
            f"{'Trusted' if mark.passed else 'Not trusted'} with {kind.purpose}: {mark}."
            for kind, mark in marks.items()
        ]
        status: Status = "ok"
        if any(mark.passed for mark in marks.values()):
            thorough = asks_everything(self._settings.router, llm)
            use = "It is asked about every utterance." if thorough else "On the CPU, it is asked only what is in doubt."
        elif self._settings.router == "auto":
            status, use = "skipped", "The embedded router serves instead. Try another --llm."
        else:
            status, use = "failed", "Set the router to auto, or try another --llm."
        return status, "\n".join([" ".join([verdict(llm.name, marks), use, *self._fallbacks]), *rows])

    def _embedded(self) -> Outcome:
        router = ChosenRouter("embedded", self._scheduler, self._fallbacks.append)
        [decision] = router.route(Memo((Said("doctor", SENTENCE),), language="en"))
        return "ok", f'{decision.by} routed "{SENTENCE}" to {decision.route}.'

    def _microphone(self) -> Outcome:
        name = self._settings.microphone
        try:
            device = find_microphone(name)
            with closing(Microphone(name)) as microphone:
                sound, end = b"", time.monotonic() + 5
                while not any(sound) and time.monotonic() < end:  # Even a quiet room is not exactly zero.
                    sound = microphone.read(0.1)
            if not any(sound):
                raise MicrophoneError(f"{device.name!r} gives no sound. Unmute it, and allow this terminal to use it.")
        except MicrophoneError as error:
            return ("failed", str(error)) if name else ("skipped", f"Only `ramble talk` needs one. {error}")
        return "ok", f"{device.name!r} gives sound; none was kept."
