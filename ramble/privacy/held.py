"""Words that may be off the record, kept outside the repository until their owner files or deletes them.

The transcript has only a `held` line without words. The words are in a file here, which is written first.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ramble.errors import RambleError
from ramble.memory import Ledger, Line, Memory
from ramble.memory.files import flush, replacing
from ramble.memory.ledger import OWNER, Action, LineRoute
from ramble.privacy import audio_copies
from ramble.text import count

NO_LONGER_HELD = "That is no longer held, so nothing changed."
_SPOKEN = ("text", "heard", "doubtful")


@dataclass(frozen=True)
class Passage:
    """What is held of one recording, with its words."""

    ledger: Ledger
    lines: tuple[Line, ...]


@dataclass
class _Kept:
    repo: str
    sha256: str  # Of the longest copy of the recording.
    words: dict[str, dict[str, object]]  # By utterance.
    unfiled: bool = False  # Until its transcript has been seen.


def keep(memory: Memory, ledger: Ledger, digest: str, lines: Iterable[Line]) -> None:
    """With the lock held, and before the transcript is written."""
    if new := {line.id: {key: getattr(line, key) for key in _SPOKEN} for line in lines if line.route == LineRoute.HELD}:
        path = _path(memory, ledger)
        old = _read(path) if path.exists() else _Kept("", "", {}, unfiled=not ledger.revisions)
        _write(path, _Kept(str(memory.root.resolve()), digest, new | old.words, old.unfiled))


def passage(memory: Memory, ledger: Ledger) -> Passage | None:
    """None if nothing of this recording is held on this machine."""
    path = _path(memory, ledger)
    words = _read(path).words if path.exists() else {}
    lines = tuple(replace(line, **words[line.id]) for line in ledger.held if line.id in words)  # type: ignore[arg-type]
    return Passage(ledger, lines) if lines else None


def passages(memory: Memory) -> list[Passage]:
    """In spoken order."""
    ledgers = (memory.ledger(summary.path) for summary in memory.index.holding())
    return [found for ledger in ledgers if (found := passage(memory, ledger))]


def notices(memory: Memory) -> list[str]:
    """That something is held, and never what."""
    holding = [(one.held, _path(memory, memory.ledger(one.path)).exists()) for one in memory.index.holding()]
    return [
        f"{count(amount, 'sentence')} may be off the record. `ramble review`{where} files or deletes what is held."
        for here, where in ((True, ""), (False, ", on the machine that heard it,"))
        if (amount := sum(number for number, found in holding if found == here))
    ]


def still_held(ledger: Ledger, lines: Iterable[Line]) -> set[str]:
    """The ids of those lines that their owner can rule on now."""
    if ledger.waiting:
        raise RambleError(f"{ledger.source} has not been routed. Run `ramble run`, then try again.")
    return {line.id for line in lines} & {line.id for line in ledger.held}


def delete(memory: Memory, ledger: Ledger, lines: Sequence[Line]) -> Ledger:
    """They become off the record, as if ramble had been sure."""
    with memory.locked():
        with memory.writing() as draft:
            ledger = memory.ledger(ledger.path)
            if not (ids := still_held(ledger, lines)):
                raise RambleError(NO_LONGER_HELD)
            gone = [replace(line, route=LineRoute.PRIVATE, by=OWNER) for line in ledger.held if line.id in ids]
            ledger = draft.revise(ledger, Action.FIX, gone)
        tidy(memory)
    return ledger


def tidy(memory: Memory) -> None:
    """Drops the words that a transcript no longer calls held: filed, deleted or forgotten, here or in another clone."""
    paths = [path for path in audio_copies.held_folder().glob("*.json") if _belongs(memory, path)]
    half_written = list(audio_copies.held_folder().glob(f"*-{repository_mark(memory.root)}.tmp"))
    if not ((paths or half_written) and memory.exists):
        return
    with memory.locked():
        for path in half_written:
            path.unlink(missing_ok=True)
        memory.index.refresh()
        for path in filter(Path.exists, paths):
            kept = _read(path)
            summary = memory.index.find(kept.sha256)
            if kept.unfiled and summary:
                _write(path, kept := replace(kept, unfiled=False))
            elif kept.unfiled and path.stem.endswith(repository_mark(memory.root)):
                path.unlink()  # Its filing was cut short, so nothing would ever show it. The original is intact.
            if summary and summary.status == "filed":
                _bring_into_line(path, kept, memory.ledger(summary.path))


def _bring_into_line(path: Path, kept: _Kept, ledger: Ledger) -> None:
    """The file of words changes last, so that after a crash the audio is silenced and moved again."""
    still = {line.id: kept.words[line.id] for line in ledger.held if line.id in kept.words}
    if still == kept.words:
        return
    recording_id = path.name.partition("-")[0]
    audio_copies.silence(recording_id, audio_copies.secret_spans(ledger.lines.values()))
    if still:
        return _write(path, replace(kept, words=still))
    if set(path.parent.glob(f"{recording_id}-*.json")) == {path}:  # Another repository may hold it too.
        audio_copies.move(recording_id, held=False)
    path.unlink()
    flush(path.parent)


def _path(memory: Memory, ledger: Ledger) -> Path:
    found = (
        path
        for copy in ledger.fingerprints
        for path in sorted(audio_copies.held_folder().glob(f"{copy.digest[:12]}-*.json"))
        if _belongs(memory, path)
    )
    return next(found, audio_copies.held_folder() / f"{ledger.id}-{repository_mark(memory.root)}.json")


def repository_mark(root: Path) -> str:
    """Tells one repository's files from another's in the data directory."""
    return hashlib.sha256(bytes(root.resolve())).hexdigest()[:12]


def _belongs(memory: Memory, path: Path) -> bool:
    """To this repository, or to one that has been moved and may be this one."""
    return path.stem.endswith(repository_mark(memory.root)) or not Path(_read(path).repo, "ramble.toml").exists()


def _read(path: Path) -> _Kept:
    try:
        return _Kept(**json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise RambleError(f"The held words in {path} cannot be read. Mend the file, or move it away.") from error


def _write(path: Path, kept: _Kept) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, path.with_suffix(".tmp")) as temporary:
        temporary.write_text(json.dumps(vars(kept), indent=1))
