"""The background listener: holds the models between takes, and does what `ramble talk start` and the others ask."""

import fcntl
import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import asdict

from ramble import output
from ramble.config import Settings, load
from ramble.errors import RambleError, UsageError
from ramble.talk.control import Reply, runtime_folder, socket_path
from ramble.talk.desktop import notify
from ramble.talk.session import Session

REQUEST_S = 5.0


class Listener:
    """Requests act one at a time, in order. Only the wait for a filing happens beside the next."""

    def __init__(self, own_settings: Mapping[str, str]) -> None:
        self._own_settings = own_settings
        self._session: Session | None = None
        self._waiters: list[threading.Thread] = []
        self._unreported: list[Future[Reply]] = []  # Takes that no `stop` has printed.
        self._unsaid: list[str] = []

    def serve(self) -> None:
        try:
            with _listening() as server:
                while not (quitter := self._accept(server)):
                    pass
            # The socket is free by now, so a new listener can record while this one finishes filing.
            self._retire()
            for waiter in self._waiters:
                waiter.join()
            self._answer(quitter, self._unreported, Reply())
        except KeyboardInterrupt:  # SIGTERM too. The take stays on disk for the next start.
            if self._session:
                self._session.stop()

    def _accept(self, server: socket.socket) -> socket.socket | None:
        """Serves one request. Returns the connection of one that asks to quit."""
        line, _ = server.accept()
        line.settimeout(REQUEST_S)
        try:
            with line.makefile("rb") as requests:
                request = json.loads(requests.readline())
            verb, settings = request["verb"], dict(request["settings"])
        except (OSError, ValueError, LookupError, TypeError):
            line.close()
            return None
        if verb == "quit":
            return line
        try:
            takes, reply = self._act(verb, settings)
        except (RambleError, OSError) as error:
            notify(str(error))
            takes, reply = [], Reply(warnings=[str(error)], status=2 if isinstance(error, UsageError) else 1)
        self._beside(lambda: self._answer(line, takes, reply))
        return None

    def _act(self, verb: str, settings: dict[str, str]) -> tuple[list[Future[Reply]], Reply]:
        """The takes to wait for, and what to say besides."""
        recording = bool(self._session and self._session.recorder)
        if verb == "cancel":
            if not (self._session and self._session.cancel()):
                return [], Reply(warnings=["Nothing is being recorded."])
            self._unreported.pop()
            notify("Cancelled.")
            return [], Reply(["Cancelled. Nothing was kept."])
        if verb == "start" or (verb == "toggle" and not recording):
            if not recording:
                self._session_for(settings).start()
                notify("Listening.")
            return [], Reply(["Listening."])
        if self._session and recording:
            self._session.stop()
        elif all(take.done() for take in self._unreported):
            (self._session or self._session_for(settings)).recover()
        takes, self._unreported = self._unreported, []
        return takes, Reply(warnings=[] if takes else ["Nothing is being recorded."])

    def _session_for(self, given: dict[str, str]) -> Session:
        """Settings are read for each take, so the listener never needs a restart."""
        settings = load(**{**self._own_settings, **{key: given[key] for key in given if key in Settings.model_fields}})
        if self._session and self._session.settings != settings:
            self._retire()
        self._session = self._session or Session(settings, self._began, self._warn)
        return self._session

    def _retire(self) -> None:
        session, self._session = self._session, None
        if session:
            session.stop()
            self._beside(session.filer.close)

    def _beside(self, work: Callable[[], None]) -> None:
        self._waiters = [*(w for w in self._waiters if w.is_alive()), threading.Thread(target=work, daemon=True)]
        self._waiters[-1].start()

    def _began(self, take: Future[Reply]) -> None:
        self._unreported.append(take)
        take.add_done_callback(self._announce)

    def _announce(self, take: Future[Reply]) -> None:
        """The log and the desktop get no words: they outlive `ramble forget`."""
        reply = take.result()
        for warning in reply.warnings:
            output.warn(warning)
        if told := list(filter(None, [reply.summary, *reply.warnings])):
            notify(*told)

    def _warn(self, message: str) -> None:
        self._unsaid.append(message)
        output.warn(message)
        notify(message)

    def _answer(self, line: socket.socket, takes: list[Future[Reply]], last: Reply) -> None:
        replies = [*(take.result() for take in takes), last]
        unsaid, self._unsaid = self._unsaid, []
        answer = Reply(
            [row for reply in replies for row in reply.lines],
            [*dict.fromkeys(unsaid), *(row for reply in replies for row in reply.warnings)],
            max(reply.status for reply in replies),
        )
        with line, suppress(OSError):
            line.sendall(json.dumps(asdict(answer)).encode())


@contextmanager
def _listening() -> Iterator[socket.socket]:
    path = socket_path()
    with (runtime_folder() / "talk.lock").open("w") as lock, socket.socket(socket.AF_UNIX) as server:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RambleError("A listener is running already. `ramble talk quit` ends it.") from error
        path.unlink(missing_ok=True)
        server.bind(str(path))
        path.chmod(0o600)
        server.listen()
        try:
            yield server
        finally:
            path.unlink(missing_ok=True)
