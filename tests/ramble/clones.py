"""Machines that share a remote. They file by drafting revisions, which needs no model."""

import atexit
import hashlib
import shutil
import subprocess
import tempfile
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path

from capture import Fingerprint
from ramble.filing import effects
from ramble.memory import Change, Event, Ledger, Line, Memory, Span, corrections, journal, lookup
from ramble.memory.check import check
from ramble.memory.fields import make_id
from ramble.memory.forget import forget
from ramble.memory.ledger import KEPT, fingerprint_facts, path_for
from ramble.memory.sync import Synced, sync
from route import Decision, Route
from tests.ramble.harness import Owner

DAY = "journal/2026-03-14.md"
WALK = ("The heron was back.", "Call the plumber!", "Where was I?")


def fingerprint(name: str, size: int = 1000) -> Fingerprint:
    digest, head = (hashlib.sha256(text.encode()).hexdigest() for text in (f"{name} {size}", name))
    return Fingerprint(digest, head[:16], size, digest[:16])


def heard(ledger: Ledger, sentences, model: float = 0.0, first: int = 0) -> list[Line]:
    """A sentence takes five seconds. Another `model` puts its edges elsewhere, and so gives it another id.

    One that ends with "!" goes to state, one with "?" is discarded, and the rest go to the journal.
    """
    lines = []
    for place, text in enumerate(sentences, first):
        start, route = 5 * place + model, {"!": "state", "?": "discard"}.get(text[-1], "journal")
        line_id = make_id(ledger.id, start, text)
        events = (Event(Change.OPENED, line_id, (Span(line_id),)),) if route == "state" else ()
        lines.append(Line(line_id, start, start + 4, route, "embedded", text, events=events))
    return lines


class Clone(Owner):
    ceiling, keep_discards = 40, True

    @property
    def memory(self) -> Memory:
        return Memory(self.repo, self.ceiling, self.keep_discards)

    def file(self, name, *sentences, at="2026-03-14 08:00", model=0.0, size=1000, waiting=False, **fields) -> Ledger:
        """`fields` are for the first sentence."""
        time, content = datetime.fromisoformat(at).astimezone(), fingerprint(name, size)
        ledger = Ledger(path_for(time, content.digest), "audio", f"{name}.m4a", content, time, "mtime")
        lines = heard(ledger, sentences, model)
        if closes := fields.pop("closes", None):
            fields["events"] = (Event(Change.CLOSED, closes),)
        if repeats := fields.pop("repeats", None):
            fields["events"] = (Event(Change.MENTIONED, repeats, (Span(lines[0].id),)),)
        lines[0] = replace(lines[0], **fields)
        with self.memory.writing() as draft:
            if waiting:
                return draft.revise(ledger, "heard", [replace(line, route="waiting", events=()) for line in lines])
            return draft.revise(ledger, "filed", lines, rest=True)

    def decide(self, name: str, text: str, at="2026-03-14 09:00", **decision) -> Line:
        """Files one sentence as a router has decided it."""
        time, content = datetime.fromisoformat(at).astimezone(), fingerprint(name)
        ledger = Ledger(path_for(time, content.digest), "audio", f"{name}.m4a", content, time, "mtime")
        decision = Decision(**{"route": Route.STATE, "by": "embedded"} | decision)
        with self.memory.writing() as draft:
            line = effects.decided(heard(ledger, [text])[0], decision, None)
            return draft.revise(ledger, "filed", [line], rest=True).utterances[0]

    def go_on(self, name, *sentences, size=2000, model=0.0) -> None:
        """A longer copy of a recording arrives."""
        ledger = self.recording(name)
        lines = heard(ledger, sentences, model, first=len(ledger.utterances))
        with self.memory.writing() as draft:
            draft.revise(ledger, "continued", lines, facts=fingerprint_facts(fingerprint(name, size)), rest=True)

    def recording(self, name: str) -> Ledger:
        return lookup.recording(self.memory, f"{name}.m4a")

    def id_of(self, words: str) -> str:
        return next(line.id for ledger in self.memory.ledgers() for line in ledger.utterances if words in line.text)

    def fix(self, words: str, route: str) -> None:
        corrections.fix(self.memory, self.id_of(words), route)

    def done(self, words: str) -> None:
        corrections.done(self.memory, words)

    def forget(self, words: str) -> None:
        forget(self.memory, self.id_of(words))

    def read(self, name: str) -> str:
        return (self.repo / name).read_bytes().decode()

    def write(self, name: str, content: str | bytes) -> None:
        """By hand, and committed."""
        (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", name)
        self.git("commit", "--quiet", "--allow-empty", "-m", "Edit")

    def edit(self, name: str, old: str, new: str) -> None:
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    def row(self, words: str) -> str:
        return next(row for row in self.read("state.md").splitlines(keepends=True) if words in row)

    def sync(self) -> Synced:
        return sync(self.memory)

    def committed(self) -> dict[str, bytes]:
        return {name: content for name, content in self.files().items() if not name.startswith((".ramble", ".jj"))}

    def told(self) -> list[str]:
        """The utterances that a reader of the journal finds standing."""
        memory, found = self.memory, []
        for path in sorted(self.repo.glob("journal/*.md")):
            text = path.read_text()
            for entry in journal.entries(text):
                spans = journal.spans(text, entry, memory.ledger(entry.link))
                found += [span.text for span in spans if span.mark in journal.SPOKEN and not span.superseded]
        return found

    def assert_sound(self) -> None:
        assert not (findings := check(self.memory)), "\n".join(map(str, findings))
        assert not (status := self.git("status", "--porcelain")), status
        kept = [text for route, text in self.utterances() if route in KEPT]
        assert sorted(self.told()) == sorted(kept), self.journal()


def machine(folder: Path, name: str) -> Clone:
    """One that starts a repository of its own, with the folder's remote as its origin."""
    if not (folder / "remote").exists():
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder / "remote"], check=True)
    clone = Clone(folder / name, folder / "inbox")
    clone.memory.create()
    clone.git("remote", "add", "origin", "../remote")
    return clone


def cloned(folder: Path, name: str) -> Clone:
    subprocess.run(["git", "clone", "--quiet", "--template=", "remote", name], cwd=folder, check=True)
    clone = Clone(folder / name, folder / "inbox")
    clone.git("remote", "set-url", "origin", "../remote")
    return clone


@cache
def _prepared(sentences: tuple[str, ...]) -> tempfile.TemporaryDirectory:
    folder = tempfile.TemporaryDirectory(prefix="clones-")
    atexit.register(folder.cleanup)
    box = machine(Path(folder.name), "box")
    box.file("walk", *sentences) if sentences else None
    box.sync()
    cloned(Path(folder.name), "laptop")
    return folder


def two_machines(folder: Path, *sentences: str) -> tuple[Clone, Clone]:
    """In step, and with a recording called "walk" if it has sentences. Copying is far quicker than making them."""
    shutil.copytree(_prepared(sentences).name, folder, ignore=shutil.ignore_patterns("*.sample"), dirs_exist_ok=True)
    return Clone(folder / "box", folder / "inbox"), Clone(folder / "laptop", folder / "inbox")


def meet(first: Clone, second: Clone) -> Synced:
    """The second merges the first's work. Plain git then takes the result to the first, which is quicker."""
    first.git("push", "--quiet", "origin", "main")
    synced = second.sync()
    second.assert_sound()
    first.git("pull", "--quiet", "--ff-only", "origin", "main")
    assert first.committed() == second.committed()
    return synced


class Killed(BaseException):
    pass


def killed_after(steps, function, writes):
    """The function, but each call that writes takes one of the steps, and dies on taking a 0."""

    def step(*arguments, **options):
        if steps and writes(arguments) and not steps.pop():
            raise Killed
        return function(*arguments, **options)

    return step
