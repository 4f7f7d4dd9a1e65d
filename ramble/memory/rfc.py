"""Decisions kept in rfcs/NAME/ as a problem, an exploration and a recommendation, and their owner's acceptance."""

import re
from dataclasses import dataclass

from ramble.errors import RambleError, UsageError
from ramble.memory.files import appended, lines_of, plain_lines, split_bom
from ramble.memory.git import GitError
from ramble.memory.store import Memory
from ramble.text import escape

PARTS = {
    "problem": "What has to be decided, and why now? Leave solutions out.",
    "exploration": "The options, and what speaks for and against each.",
    "recommendation": "What to do, and why. Write this only once the problem has been accepted.",
}
ACCEPTABLE = ("problem", "recommendation")
LONGEST_NAME = 80

_GAP = r"(?:[^\S\r\n]|[*_-])*"  # Spaces, and the marks of a list or of bold type.
_STATUS = re.compile(rf"(?<![^\r\n]){_GAP}status{_GAP}:{_GAP}(?P<status>[^\r\n*_]*)", re.IGNORECASE)
_NOT_WORDS = re.compile(r"<!--.*?-->|\A\s*#\s[^\n]*", re.DOTALL)


@dataclass(frozen=True)
class Rfc:
    name: str
    stages: dict[str, str]  # Of each part: "empty", "draft" or "accepted".


def is_accepted(text: str) -> bool:
    status = _STATUS.search(split_bom(text)[1])
    return bool(status and status["status"].lower().startswith("accepted"))


def status_line(text: str) -> int:
    status = _STATUS.search(split_bom(text)[1])
    return len(lines_of(status.string[: status.end()])) if status else 1


def with_status(text: str, word: str) -> str:
    """A file that has no status line gets one at its end."""
    bom, body = split_bom(text)
    if status := _STATUS.search(body):
        return bom + body[: status.start("status")] + word + body[status.end("status") :]
    return appended(text, f"Status: {word}\n")


def first_words(text: str) -> int | None:
    """The number of the first line that is more than the title, the status or a comment."""
    bare = _NOT_WORDS.sub(lambda match: "\n" * match[0].count("\n"), "\n".join(plain_lines(text)))
    lines = enumerate(bare.split("\n"), 1)
    return next((number for number, line in lines if line.strip() and not _STATUS.match(line)), None)


def new(memory: Memory, title: str) -> list[str]:
    """Makes and commits the three files, and returns their paths."""
    name = _slug(title)
    if not 0 < len(name.encode()) <= LONGEST_NAME:
        raise UsageError(f"An RFC's name needs a letter or digit, and may have {LONGEST_NAME} bytes at most.")
    with memory.locked():
        memory.recover()
        if _find(memory, name):
            raise RambleError(f"There is an RFC called {name} already, so nothing changed.")
        for part, prompt in PARTS.items():
            status = "Status: draft\n\n" if part in ACCEPTABLE else ""
            memory.files.write(_path(name, part), f"# {part.title()}: {escape(title)}\n\n{status}<!-- {prompt} -->\n")
        paths = [_path(name, part) for part in PARTS]
        memory.commit(paths, f"Start the RFC {name}", "rfc")
    return paths


def listed(memory: Memory) -> list[Rfc]:
    def stage(text: str) -> str:
        return "accepted" if is_accepted(text) else "draft" if first_words(text) else "empty"

    names = sorted({path.parent.name for part in PARTS for path in memory.root.glob(f"rfcs/[!.]*/{part}.md")})
    return [Rfc(name, {part: stage(memory.files.read(_path(name, part))) for part in PARTS}) for name in names]


def accept(memory: Memory, wanted: str, part: str | None = None) -> str:
    """Commits, as the owner, the status line alone. Without a part it is the next one. Returns the file's path."""
    if part not in (None, *ACCEPTABLE):
        raise UsageError(f"Accept the problem or the recommendation, not {part!r}.")
    with memory.locked():
        memory.require_writable()
        if not (found := _find(memory, _slug(wanted.removeprefix("rfcs/")))):
            raise RambleError(f"There is no RFC called {wanted!r}; `ramble rfc list` shows them.")
        path = _next_to_accept(memory, found, part)
        if memory.git.identity:
            raise RambleError(
                "An acceptance is your own commit, and git does not know who you are. "
                "Set user.name and user.email with `git config`, then try again."
            )
        written = memory.files.read(path)
        is_draft = _STATUS.search(split_bom(written)[1]) and not is_accepted(written)
        draft = written if is_draft else with_status(written, "draft")
        try:
            # The words go first, in a commit of their own if they have changed.
            for text, verb in ((draft, "Draft"), (with_status(draft, "accepted"), "Accept")):
                memory.files.write(path, text)
                memory.git.commit([path], f"{verb} {path}", None)
        except GitError as error:
            memory.files.write(path, written)
            memory.git.ask("reset", "--quiet", "--", path)
            raise RambleError(f"{path} is not accepted, because the commit failed: {error}") from error
    return path


def _next_to_accept(memory: Memory, found: Rfc, part: str | None) -> str:
    """A status that was changed but never committed accepts nothing."""
    waiting = [
        one
        for one in ACCEPTABLE
        if found.stages[one] != "accepted"
        or not is_accepted(memory.git.ask("cat-file", "--filters", f"HEAD:{_path(found.name, one)}") or "")
    ]
    part = part or (waiting[0] if waiting else "recommendation")
    path = _path(found.name, part)
    if part not in waiting:
        raise RambleError(f"{path} is accepted already.")
    if part != waiting[0]:
        raise RambleError(f"The problem comes first: `ramble rfc accept {found.name} problem`.")
    # A title can state a problem, but it recommends nothing.
    if not (memory.root / path).exists() or (part == "recommendation" and not first_words(memory.files.read(path))):
        raise RambleError(f"There is nothing to accept in {path} yet.")
    return path


def _find(memory: Memory, slug: str) -> Rfc | None:
    return next((one for one in listed(memory) if _slug(one.name) == slug), None)


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower()))


def _path(name: str, part: str) -> str:
    return f"rfcs/{name}/{part}.md"
