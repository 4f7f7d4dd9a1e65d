"""Takes become filings, one after another, on a thread of their own so that recording never waits for a model."""

import queue
import shutil
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from capture import identify, scan, typed
from capture.pauses import Cutter
from capture.take import Take
from models.errors import ModelError
from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.sitting import ends_private
from ramble.filing.work import new_work
from ramble.memory.corrections import undo
from ramble.memory.files import replacing
from ramble.memory.ledger import Ledger, LineRoute
from ramble.memory.messages import tally
from ramble.output import describe_revision
from ramble.talk.control import Reply
from ramble.talk.live_transcript import LiveTranscript
from transcribe import Transcript, Unreadable

if TYPE_CHECKING:
    import numpy as np

    from ramble.filing.pipeline import Pipeline

REST_S = 5.0  # How often an idle filer asks whether the models are due to go.
SOUND_S = 0.15  # A shorter take has no room for a word.


class Filer:
    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self.live = LiveTranscript()  # Of the take in hand.
        self._settings, self._warn = settings, warn
        self._router_is_warm = False
        self._last: str | None = None  # The recording that `undo` takes back.
        self._work: queue.SimpleQueue[tuple[Callable[[], Reply], Future[Reply]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="filer", daemon=True)
        self._thread.start()

    def add(self, take: Take) -> Future[Reply]:
        """Follows the take from now on. It is deleted once it is filed, and otherwise left for the next start."""
        return self._later(partial(self._file, take))

    def warm_up(self) -> None:
        self._later(self._warm_up)

    def undo(self) -> Future[Reply]:
        return self._later(self._undo)

    def close(self) -> None:
        """Returns when every take is dealt with, and the models are released."""
        self._work.put(None)
        self._thread.join()

    @cached_property
    def _pipeline(self) -> "Pipeline":
        from ramble.filing.pipeline import Pipeline

        return Pipeline(self._settings, self._warn_without_words, live=True)

    def _warn_without_words(self, message: str) -> None:
        """A hook that refuses a commit may quote what it objects to."""
        failed = message == self._pipeline.memory.commit_failure
        self._warn("The take is filed, but its commit failed. `ramble close` says why." if failed else message)

    def _later(self, work: Callable[[], Reply]) -> Future[Reply]:
        done: Future[Reply] = Future()
        self._work.put((work, done))
        return done

    def _run(self) -> None:
        while True:
            try:
                job = self._work.get(timeout=REST_S)
            except queue.Empty:
                job = self._rest, Future()
            if not job:
                break
            work, done = job
            try:
                done.set_result(work())
            except Exception as error:  # The next take must still be filed.
                done.set_result(Reply(warnings=[_cause(error)], status=1))
        if "_pipeline" in vars(self):
            self._pipeline.close()

    def _rest(self) -> Reply:
        if "_pipeline" in vars(self):
            self._pipeline.rest()
        return Reply()

    def _warm_up(self) -> Reply:
        if not self._settings.talk_to_inbox:
            if not self._pipeline.transcriber.plan:
                self._router_is_warm = False  # Whisper was unloaded for being idle, and the router with it.
            self._pipeline.warm_up()
        return Reply()

    def _file(self, take: Take) -> Reply:
        with closing(take):
            if take.ended and take.seconds < SOUND_S:
                take.delete()
                return Reply(warnings=[] if take.cancelled else ["No speech was heard: the take ended as it began."])
            try:
                reply = self._hand_over(take) if self._settings.talk_to_inbox else self._file_here(take)
            except Exception as error:
                kept = f"The take is not filed yet. It is safe in {take.path}, and the next start tries again."
                if not take.ended:
                    self._warn(f"{_cause(error)} Recording goes on.")
                take.wait_for_end()
                return Reply() if take.cancelled else Reply(warnings=[_cause(error), kept], status=1)
            finally:
                self.live = LiveTranscript()
            take.delete()
            return reply

    def _file_here(self, take: Take) -> Reply:
        pipeline = self._pipeline
        self._warm_up()
        pipeline.memory.recover()  # While the speaker talks, rather than after.
        transcript = self._follow(take, take.cutter) if take.cutter else self._hear(take.path)
        if take.cancelled:
            return Reply()
        recording = identify(scan([take.path]).files[0])
        assert recording
        if self._pipeline.taking_turns:
            pipeline.transcriber.release()
        filed = pipeline.file(recording, transcript)
        self._last = filed.ledger.id
        status = int(bool(filed.problems or take.problems))
        return Reply(
            describe_revision(filed.revision, filed.words_of), _unheard(filed.ledger), status, _summary(filed.ledger)
        )

    def _follow(self, take: Take, cutter: Cutter) -> Transcript:
        """One stretch is heard at a time, so on a slow machine they grow longer instead of piling up."""
        import numpy as np

        live = self.live
        split = partial(self._pipeline.transcriber.split, job=self._pipeline.job(take.path))
        while not (take.ended and live.heard_s >= take.seconds):
            take.wait_for_cut(live.heard_s)
            if take.cancelled:
                break
            end_s = take.seconds if take.ended else cutter.cut_s
            if cutter.spoke_until_s <= live.heard_s:
                live.settle()  # Only silence has followed, so the open sentence need not be heard again.
            samples = np.frombuffer(take.read(live.start_s, end_s), np.int16) / np.float32(32768)
            live.add(self._hear(samples), end_s, list(cutter.gaps), split)
            if not (take.ended or self._router_is_warm or self._pipeline.taking_turns):
                self._rehearse()
        return live.transcript(take.problems)

    def _rehearse(self) -> None:
        """Routes a sentence and files nothing, so that the router loads while the speaker goes on."""
        from ramble.filing.route import Routing

        self._router_is_warm = True
        Routing(self._pipeline, lambda _: None).route(new_work(typed("I need to go.")), self._pipeline.memory.draft())

    def _hear(self, audio: "Path | np.ndarray") -> Transcript:
        job = self._pipeline.job(audio, urgent=True)
        # A few words say little about their language, and the take so far says more.
        result = self._pipeline.transcriber.hear(replace(job, usual_language=self.live.language or job.usual_language))
        if isinstance(result, Unreadable):
            raise RambleError(f"The take could not be transcribed: {result.cause}.")
        return result

    def _hand_over(self, take: Take) -> Reply:
        take.wait_for_end()
        if take.cancelled:
            return Reply()
        inbox = self._settings.inbox
        if not (inbox and inbox.is_dir()):
            raise RambleError(f"The inbox {inbox} is not there.")
        # Hidden and ending in .tmp, it is passed over by scans and by sync programs until it is whole.
        with replacing(inbox / take.path.name, inbox / f".{take.path.name}.tmp") as temporary:
            shutil.copyfile(take.path, temporary)
        said = f"Handed to the inbox: {inbox / take.path.name}"
        return Reply([said], status=int(bool(take.problems)), summary=said)

    def _undo(self) -> Reply:
        if self._settings.talk_to_inbox:
            return Reply(warnings=["Takes are filed by the inbox's machine. Run `ramble undo` there."])
        if not self._last:
            return Reply(warnings=["There is no take to undo."])
        memory = self._pipeline.memory
        (ledger,), self._last = undo(memory, self._last), None
        if earlier := ledger.fact("scratches"):
            undo(memory, earlier)
        lines = [f"Undone. `ramble redo {ledger.id}` files it again.", *describe_revision(ledger.revisions[-1])]
        return Reply(lines, [memory.commit_failure], 1) if memory.commit_failure else Reply(lines)


def _summary(ledger: Ledger) -> str:
    counts = tally(ledger.revisions[-1].tally)
    hint = ' What follows is held until you are "back on the record".' if ends_private(ledger.lines.values()) else ""
    return f"{counts}.{hint}" if counts else ""


def _unheard(ledger: Ledger) -> list[str]:
    if any(not line.doubtful or line.route == LineRoute.HELD for line in ledger.lines.values()):
        return []
    return [f"No speech was heard. The sound is kept: `ramble review` plays it, `ramble redo {ledger.id}` tries again."]


def _cause(error: Exception) -> str:
    if isinstance(error, RambleError | ModelError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]  # Its own message may hold words.
    return f"Unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}."
