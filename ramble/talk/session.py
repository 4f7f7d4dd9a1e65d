"""One microphone and one filer: what the terminal and the listener both drive."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from platformdirs import user_data_path

from capture.microphone import Microphone
from capture.recorder import Recorder
from capture.take import Take
from ramble.config import Settings
from ramble.errors import UsageError
from ramble.privacy.held import repository_mark
from ramble.talk.control import Reply
from ramble.talk.filer import Filer


def takes_folder(settings: Settings) -> Path:
    """Where takes wait until they are filed. One for each repository, so that none is recovered into another."""
    return user_data_path("ramble") / "takes" / repository_mark(settings.repo)


class Session:
    """`began` is given the coming result of each take, also of those that an earlier process left behind."""

    def __init__(self, settings: Settings, began: Callable[[Future[Reply]], None], warn: Callable[[str], None]) -> None:
        if settings.talk_to_inbox and not settings.inbox:
            raise UsageError("Handing takes to the inbox needs one. Give --inbox DIR, or set inbox in config.toml.")
        self.settings = settings
        self.filer = Filer(settings, warn)
        self._began, self._warn = began, warn
        self._recorder: Recorder | None = None

    @property
    def recorder(self) -> Recorder | None:
        """None while the microphone is closed."""
        return self._recorder if self._recorder and self._recorder.recording else None

    def recover(self) -> None:
        """Files the takes that an earlier process left behind."""
        for take in Take.left_behind(takes_folder(self.settings)):
            self._warn(f"Filing a take that was left unfinished: {take.path.name}")
            self._follow(take)

    def start(self, *, hands_free: bool = False) -> None:
        """Returns once the microphone is live."""
        if self.recorder:
            return
        try:
            microphone = Microphone(self.settings.microphone)
        finally:
            self.recover()  # Only now, since loading a model would hold up the first word.
        folder, limit_s = takes_folder(self.settings), 60 * self.settings.take_limit_minutes
        self._recorder = Recorder(microphone, folder, self._follow, self._warn, limit_s=limit_s, hands_free=hands_free)

    def stop(self) -> None:
        if recorder := self.recorder:
            recorder.stop()

    def cancel(self) -> bool:
        """Throws away the take being recorded, if there is one."""
        return bool((recorder := self.recorder) and recorder.cancel())

    def _follow(self, take: Take) -> None:
        self._began(self.filer.add(take))
