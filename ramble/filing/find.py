"""Step 1, finding: which files hold something new. What became of each is cached, so none is hashed twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from capture import CaptureError, Found, Recording, extends, identify, scan, settle
from ramble.filing import old_memos, sidecars, versions
from ramble.filing.reservations import Reservations
from ramble.filing.sounds import Sounds
from ramble.filing.work import Arrival, Continuation, Work, new_work
from ramble.memory import Memory
from ramble.memory.index import Summary
from ramble.memory.names import shown
from ramble.memory.own_files import is_own_file
from ramble.memory.spelling import SAME_SAYING
from ramble.privacy import audio_copies

_CACHE = "inbox-2"
# What became of a file. A refused one is tried at every scan: that is cheap, and a cause such as a missing permission
# can pass without the file changing. What an older release called "ignored" is looked at again.
IGNORED, KNOWN, REFUSED, UNREADABLE = "no recording", "known", "refused", "unreadable"
_FAILED = (REFUSED, UNREADABLE)


def _key(path: Path) -> str:
    """A hash, because a note may be named after words that are off the record."""
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


@dataclass
class Findings:
    work: list[Work] = field(default_factory=list)  # Oldest first.
    failures: list[tuple[str, str]] = field(default_factory=list)  # Not reported before.
    growing: list[Path] = field(default_factory=list)
    known: int = 0
    copies: list[str] = field(default_factory=list)  # Notes taken for copies, which may be the same words said again.
    transcripts: list[str] = field(default_factory=list)  # Notes taken for a recorder's own transcript.
    renamed: dict[str, tuple[datetime, str]] = field(default_factory=dict)  # Better times, by transcript.
    deferred: bool = False  # A file continues, or may transcribe, one that is still in hand.


class Finder:
    def __init__(self, memory: Memory, archive: Path | None = None, *, reserve: bool = False) -> None:
        self._memory = memory
        self.reservations = Reservations(memory.root, enabled=reserve)
        self._skip = [memory.root, audio_copies.folder(), *([archive] if archive else [])]
        self._seen = memory.files.recall(_CACHE)  # By `_key`: size, mtime, outcome, a digest or a cause, and folder.
        self._changed: dict[str, list[object]] = {}
        self._in_hand: dict[Path, tuple[Found, Recording]] = {}
        self._met: set[Path] = set()  # Those that were new to this run, which a second look must not call old.

    def look(self, paths: Sequence[Path], wait_s: float = 2.0, on_audio: Callable[[], None] = lambda: None) -> Findings:
        listing = scan([path.absolute() for path in paths], skip=self._skip)
        look = Findings(failures=[(str(path), cause) for path, cause in listing.problems])
        self._memory.index.refresh()
        ready, growing = settle([found for found in listing.files if self._is_news(found, look)], wait_s)
        look.growing = [found.path for found in growing]

        fresh = []
        for found in ready:
            if recording := self._identify(found, look):
                fresh.append((found, recording))
                new = recording.text is None and not self._memory.index.alike(recording.fingerprint)
                if new and not self.reservations.held_elsewhere(recording.fingerprint.digest):
                    on_audio()  # Whisper can load while the other files are hashed.
        with self.reservations.choosing():
            self._choose(fresh, sidecars.Neighbours(listing.files), look)
        if look.work:
            self._memory.index.refresh()  # Another process may have filed one and let go of it just now.
        return look

    def _choose(self, fresh: list[tuple[Found, Recording]], files: sidecars.Neighbours, look: Findings) -> None:
        # Longest first, so that a whole recording stands for its stalled copies; then the one that is best dated.
        fresh.sort(key=lambda one: (-one[1].fingerprint.size, one[1].time_from == "mtime", one[1].recorded_at))
        in_hand, by_sound, sounds = defaultdict(list), defaultdict(list), Sounds(self._memory)
        for _, recording in self._in_hand.values():
            in_hand[recording.fingerprint.head].append(recording)
            by_sound[recording.sound_start].append(recording)
        for found, recording in fresh:
            others, alike = in_hand[recording.fingerprint.head], by_sound[recording.sound_start]
            original = self._original(recording, others) or sounds.original(recording, alike)
            if original := original or self._before_renaming(found, recording):
                if self._gives_a_date(recording, original, look):
                    continue
                self._note(found, KNOWN, original)
                look.known += 1
                filed = self._memory.index.find(original) if recording.text else None
                if filed and recording.recorded_at.timestamp() > filed.recorded + SAME_SAYING.total_seconds():
                    look.copies.append(shown(found.path, filed.source))
            elif any(other.text is None and extends(found.path, other.fingerprint) for other in others):
                look.deferred = True
            elif not (recording.text and self._may_be_a_transcript(found, recording.text, files, look)):
                others.append(recording)
                alike.append(recording)
                if not self.reservations.take(recording.fingerprint.digest):
                    continue  # Another process has it.
                self._in_hand[found.path] = found, recording
                self._met.add(found.path)
                self._note(found, KNOWN, recording.fingerprint.digest)
                look.work.append(replace(self._work_for(recording), size=found.size))
        look.work.sort(key=lambda work: (work.ledger.recorded_at, work.name))

    def _before_renaming(self, found: Found, note: Recording) -> str | None:
        """The digest of a note that was filed by this file's mtime, under a name that is gone."""
        for one in self._memory.index.alike(note.fingerprint) if note.text and note.time_from == "name" else ():
            if one.fingerprint.stem == note.fingerprint.stem and not self.originals([one.fingerprint.digest]):
                ledger = self._memory.ledger(one.path)
                if (ledger.first_dated or ledger.recorded_at).timestamp() == found.mtime_ns // 10**9:
                    return one.fingerprint.digest
        return None

    def _gives_a_date(self, recording: Recording, original: str, look: Findings) -> bool:
        """Whether its name corrects a guess. It is known only at the look after that, so a failure loses nothing."""
        filed = self._memory.index.find(original) if recording.time_from == "name" else None
        ledger = filed and self._memory.index.ledger(filed.path)
        if not ledger or ledger.time_from not in old_memos.GUESSED or ledger.recorded_at == recording.recorded_at:
            return False
        if not ledger.waiting:
            look.renamed[ledger.path], look.deferred = (recording.recorded_at, recording.time_from), True
        return True

    def _may_be_a_transcript(self, note: Found, text: str, files: sidecars.Neighbours, look: Findings) -> bool:
        """A note that is named after a recording waits for it, and is passed over if it says the same."""
        if sidecars.was_filed(self._memory, note.path):
            return False
        ledgers = sidecars.recordings_for(self._memory, note.path.name)
        for audio in files.beside(note.path):
            outcome, digest = self._outcome(audio)
            if filed := self._memory.index.find(digest) if outcome == KNOWN else None:
                ledgers += filter(None, [self._memory.index.ledger(filed.path)])
            elif outcome in (KNOWN, ""):
                look.deferred = True
                return True
        if said := next((one for one in ledgers if sidecars.is_transcript(text, one)), None):
            self._note(note, KNOWN, said.fingerprint.digest)
            look.transcripts.append(shown(note.path, said.source))
        return bool(said)

    def _work_for(self, recording: Recording) -> Work:
        relatives = self._memory.index.alike(recording.fingerprint)
        if recording.text is None and recording.path:
            for summary in reversed(relatives):
                if summary.ids and summary.kind == "audio" and extends(recording.path, summary.fingerprint):
                    return Continuation(self._memory.ledger(summary.path), recording, audio=recording.path)
        return new_work(recording, relatives)

    def let_go(self, work: Work, cause: str | None = None) -> None:
        """The work is over. Unless it failed or was filed, the next look finds its file again."""
        if isinstance(work, Arrival) and work.recording.path in self._in_hand:
            found, recording = self._in_hand.pop(work.recording.path)
            self.reservations.give_up(recording.fingerprint.digest)
            if cause:
                self._note(found, UNREADABLE, cause)

    def survey(self, inbox: Path | None) -> tuple[list[Path], dict[str, str]]:
        """The files that wait in the inbox, and by path why any failed. With no inbox, the failures in any folder."""
        if inbox is None:
            return [], {str(path): row[3] for path, row in self._still_there(lambda row: row[2] in _FAILED)}
        listing = scan([inbox], skip=self._skip)
        outcomes = {str(one.path): self._outcome(one) for one in listing.files}
        failed = {path: cause for path, (outcome, cause) in outcomes.items() if outcome in _FAILED}
        waiting = [one.path for one in listing.files if self._is_news(one, Findings()) and str(one.path) not in failed]
        return waiting, failed | {str(path): cause for path, cause in listing.problems if path != inbox}

    def filed(self, folder: Path) -> Iterable[tuple[Path, Summary]]:
        """The files in a folder whose content has been filed."""
        for found in scan([folder], skip=self._skip).files:
            outcome, digest = self._outcome(found)
            if outcome == KNOWN and (summary := self._memory.index.find(digest)) and summary.status == "filed":
                yield found.path, summary

    def originals(self, digests: Iterable[str]) -> list[Path]:
        """Where files with this content were last seen, if they are still there."""
        wanted = set(digests)
        return [path for path, _ in self._still_there(lambda row: row[3] in wanted)]

    def _still_there(self, wanted: Callable[[list[Any]], bool]) -> list[tuple[Path, list[Any]]]:
        rows = {key: row for key, row in self._seen.items() if wanted(row)}
        paths = (path for folder in {row[4] for row in rows.values()} for path in Path(folder).glob("*"))
        return sorted((path, rows[key]) for path in paths if (key := _key(path)) in rows)

    def save(self) -> None:
        """Adds to the cache as it now is, since another process may have written to it."""
        if self._changed:
            self._seen = self._memory.files.recall(_CACHE) | self._changed
            self._memory.files.remember(_CACHE, self._seen)
            self._changed = {}

    def _outcome(self, found: Found) -> tuple[str, str]:
        size, mtime_ns, outcome, detail, _ = self._seen.get(_key(found.path), (0, 0, "", "", ""))
        return (outcome, detail) if (size, mtime_ns) == (found.size, found.mtime_ns) else ("", "")

    def _is_news(self, found: Found, look: Findings) -> bool:
        outcome, detail = self._outcome(found)
        if found.path in self._in_hand or (self._memory.outbox and self._memory.outbox.holds(found.path)):
            return False
        if outcome == KNOWN and self._memory.index.find(detail):
            look.known += found.path not in self._met
            return False
        return found.named or outcome not in (IGNORED, UNREADABLE)

    def _note(self, found: Found, outcome: str, detail: str = "") -> None:
        row = [found.size, found.mtime_ns, outcome, detail, str(found.path.parent)]
        if self._seen.get(key := _key(found.path)) != row:
            self._seen[key] = self._changed[key] = row

    def _identify(self, found: Found, look: Findings) -> Recording | None:
        try:
            recording = identify(found)
        except CaptureError as error:
            if found.named or self._outcome(found) != (REFUSED, str(error)):
                look.failures.append((str(found.path), str(error)))
            self._note(found, REFUSED, str(error))
            return None
        if own := recording and is_own_file(recording.text or ""):
            look.failures += [(str(found.path), "is one of ramble's own files, so it is not filed")] * found.named
        if recording is None or own:
            self._note(found, IGNORED)
            return None
        return recording

    def _is_copy(self, note: Recording, other: Recording | Summary) -> bool:
        digest, name = other.fingerprint.digest, (note.folder, note.source)
        if digest == note.fingerprint.digest:
            return True
        if isinstance(other, Summary) and (other.folder, other.source) == name:
            later = (one for one in self._memory.index.versions(other.note) if one.n > other.n)
            return not any((one.folder, one.source) == name for one in later)  # If so, it has changed back.
        saved_at = [row[1] / 1e9 for row in self._seen.values() if row[3] == digest]
        return versions.is_copy(note, other, saved_at, lambda: bool(self.originals([digest])))

    def _original(self, recording: Recording, in_hand: Sequence[Recording]) -> str | None:
        """The digest of a recording that already holds all of this one."""
        mine = recording.fingerprint
        if self._memory.index.find(mine.digest):
            return mine.digest
        filed = self._memory.index.alike(mine)
        if recording.text is not None:
            others: list[Recording | Summary] = [*in_hand, *(one for one in filed if one.source != "typed")]
            same = (other for other in others if other.fingerprint.stem == mine.stem)
            return next((other.fingerprint.digest for other in same if self._is_copy(recording, other)), None)
        whole = [(other.path, other.fingerprint.digest) for other in in_hand if other.path]
        for summary in filed:
            copies = [audio_copies.find(summary.id), *self.originals([summary.fingerprint.digest])]
            whole += [(copy, summary.fingerprint.digest) for copy in copies if copy]
        return next((digest for path, digest in whole if path != recording.path and extends(path, mine)), None)
