"""Push-to-talk in the terminal: a meter and the words as they arrive, under a record of where each take went."""

import queue
import signal
import textwrap
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.talk.control import Reply
from ramble.talk.keys import INTERRUPT, RELEASE, Keys, keyboard
from ramble.talk.session import Session
from ramble.text import clock, one_line
from route import Cover, OffRecord

FRAME_S = 0.08
METER_CELLS, METER_DB = 20, 60
WORD_ROWS = 3
_HIDDEN = {Cover.PRIVATE: "(off the record)", Cover.HELD: "(held)"}
_QUIT = ("q", INTERRUPT, "\x04")


class Screen:
    def __init__(self, settings: Settings, *, hands_free: bool) -> None:
        self._hands_free = hands_free
        self._console = Console(highlight=False)
        self._coming: list[Future[Reply]] = []
        self._session = Session(settings, self._coming.append, self._warn)
        self._news: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._quitting = self._leaving = False  # A first `q` waits for the takes in hand; a second leaves at once.
        self._status = 0
        self._covers = lru_cache(1)(OffRecord(settings.phrases, lambda _: None).covers)

    def run(self) -> int:
        """Returns the exit status. However it ends, a take that is not filed stays on disk for the next start."""
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        self._session.recover()
        self._session.filer.warm_up()
        if self._hands_free:
            self._session.start(hands_free=True)
        try:
            with keyboard() as keys, Live(console=self._console, auto_refresh=False, transient=True) as live:
                self._loop(keys, live)
        finally:
            self._session.stop()
        if self._leaving:
            self._console.print("What is not filed yet is kept, and the next start files it.")
            return 1
        self._session.filer.close()
        return self._status

    def _loop(self, keys: Keys, live: Live) -> None:
        with suppress(EOFError):
            while not self._leaving:
                busy = self._print_news()
                if self._quitting and not busy:
                    return
                live.update(self._view(keys, busy), refresh=True)
                for key in keys.read(FRAME_S if busy or self._session.recorder else 1.0):
                    try:
                        self._press(key)
                    except (RambleError, OSError) as error:
                        self._news.put(Reply(warnings=[str(error)], status=1))
        self._leaving = True

    def _press(self, key: str) -> None:
        session = self._session
        if key in _QUIT:
            self._leaving, self._quitting = self._quitting, True
            session.stop()
        elif key == " " and not session.recorder and not self._quitting:
            session.start(hands_free=self._hands_free)
        elif key == " " or (key == RELEASE and not self._hands_free):
            session.stop()
        elif key == "u" and session.recorder and session.recorder.take:
            session.cancel()
            self._news.put(Reply(["Cancelled. Nothing was kept."]))
            if self._hands_free:
                session.start(hands_free=True)
        elif key == "u":
            self._coming.append(session.filer.undo())

    def _warn(self, message: str) -> None:
        self._news.put(Reply(warnings=[message]))

    def _print_news(self) -> bool:
        """Returns whether more is on its way."""
        while self._coming and self._coming[0].done():
            self._news.put(self._coming.pop(0).result())
        while not self._news.empty():
            reply = self._news.get()
            self._status = max(self._status, reply.status)
            for line in reply.lines:
                self._console.print(Text(one_line(line) if not line.isprintable() else line))
            for warning in reply.warnings:
                self._console.print(Text(one_line(warning), "yellow"))
        return bool(self._coming)

    def _view(self, keys: Keys, busy: bool) -> Group:
        recorder = self._session.recorder
        if recorder:
            take = recorder.take
            cells = round(METER_CELLS * max(0.0, 1 + recorder.ear.level_db / METER_DB))
            state = (f"● Recording {clock(take.seconds)} ", "bold red") if take else "○ Waiting for speech "
            status = Text.assemble(state, ("█" * cells, "green"), ("░" * (METER_CELLS - cells), "dim"))
        else:
            status = Text("Filing…" if busy else "Ready", "bold")
        return Group(*map(Text, self._words()), status, Text(self._hint(keys, bool(recorder)), "dim"))

    def _words(self) -> list[str]:
        texts = tuple(said.text for said in self._session.filer.live.utterances if not said.doubtful)
        shown = " ".join(_HIDDEN.get(cover, text) for text, cover in zip(texts, self._covers(texts), strict=True))
        width = max(self._console.width, 1)
        return textwrap.wrap(one_line(shown[-WORD_ROWS * width * 2 :]), width)[-WORD_ROWS:]

    def _hint(self, keys: Keys, recording: bool) -> str:
        if self._quitting:
            return "q again: leave the rest for the next start"
        if self._hands_free:
            space = "space: pause" if recording else "space: listen"
        elif keys.reports_release:
            space = "let go of space to file" if recording else "hold space to talk"
        else:
            space = "space: stop and file" if recording else "space: talk"
        return f"{space}  ·  u: undo the last take  ·  q: quit"
