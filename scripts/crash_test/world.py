"""The repositories that commands are killed in, the commands, and everything that their owner could see afterwards."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import time
import zlib
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from ramble.config import load
from ramble.health.status import gather
from ramble.memory.check import check
from ramble.privacy import held
from scripts.crash_test.victim import here
from scripts.voice import speak, write_audio

FORMAT_1 = Path(__file__).parents[2] / "tests/ramble/format-1-clones"
# Each of these is said once, and is to be off the record, held or forgotten.
SECRETS = ("elephant", "walrus", "ocelot", "pangolin", "narwhal", "wombat", "lemur")
PRIVATE = "Off the record. I sold the narwhal. Back on the record. "
NOTES = (
    f"I slept well for once. I need to buy milk, call the bank on Friday and renew my passport. {PRIVATE}It rained.",
    "I called the plumber. Remind me to book the van for Monday at 3pm. This stays between us. I fear the wombat.",
)
TYPED = "I need to oil the gate and post the lemur tomorrow. This stays between us. I fear the wombat."

Command = tuple[object, ...]


@dataclass(frozen=True)
class Scenario:
    command: Command
    weight: int
    repeatable: bool = False  # It may be given again without looking, and may have been done in part.
    gone: tuple[str, ...] = ()  # Words that must be nowhere afterwards.
    forget_afterwards: bool = False  # All that it filed is then forgotten, so that a stray copy shows.
    repo: str = "box"


def enter(folder: Path) -> None:
    """Makes this folder the home of ramble and git. Only the models stay where they are."""
    cache = os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", f"{cache}/huggingface")
    for name in [name for name in os.environ if name.startswith(("RAMBLE_", "GIT_"))]:
        del os.environ[name]
    places = {f"XDG_{kind}_HOME": f"{folder}/home/{kind.lower()}" for kind in ("CONFIG", "DATA", "STATE")}
    models = {"WHISPER": "tiny", "LANGUAGE": "en", "DEVICE": "cpu", "ROUTER": "embedded"}
    os.environ.update(places | {f"RAMBLE_{key}": value for key, value in models.items()})
    os.environ.update(HOME=f"{folder}/home", TOKENIZERS_PARALLELISM="false")
    (folder / "nothing").mkdir(parents=True)
    os.chdir(folder)


def use(repo: str) -> None:
    os.environ.update(RAMBLE_REPO=repo, RAMBLE_OUTBOX=f"home/outbox-{repo}")


def git(repo: str, *arguments: str) -> bytes:
    identity = ("-c", "user.name=Owner", "-c", "user.email=owner@example.org")
    return subprocess.run(["git", *identity, "-C", repo, *arguments], capture_output=True, check=True).stdout


def _do(*arguments: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
        assert here(*arguments) == 0, said.getvalue()


def _id(words: str) -> str:
    return next(one.id for ledger in load().memory().ledgers() for one in ledger.utterances if words in one.text)


def prepare() -> dict[str, Scenario]:
    """A box that has work of its own, and a remote with a laptop's. This also loads the models."""
    day = [date.today() - timedelta(days=9 - number) for number in range(9)]
    use("box")
    _do("add", "I need to call the plumber and fix the fence by Sunday. I dreamt of a walrus.", "--at", day[0])
    git(".", "init", "--quiet", "--bare", "--initial-branch=main", "--template=", "remote")
    git("box", "remote", "add", "origin", "../remote")
    _do("sync")
    git(".", "clone", "--quiet", "remote", "laptop")
    use("laptop")
    _do("add", "The heron was back. I need to order seeds and call the vet on Tuesday.", "--at", day[1])
    _do("done", "fence")
    _do("forget", _id("walrus"))
    _do("sync")
    shutil.rmtree("laptop"), shutil.rmtree("home/outbox-laptop")
    use("box")

    spoken = {
        f"filed/{day[2]}_080000.m4a": ("The river was very still this morning.", "I need to paint the elephant."),
        f"audio/{day[7]}_080000.m4a": ("I need to call the dentist on Friday.", "This stays between us.", "I am sad."),
    }
    for name, sentences in spoken.items():
        write_audio(Path(name), speak(*sentences, pause_s=1.2))
    Path("notes").mkdir()
    for number, note in enumerate(NOTES):
        Path(f"notes/{day[5 + number]}_080000.txt").write_text(note)
    for path in Path().glob("[afn]*/20*"):
        os.utime(path, (time.time() - 60,) * 2)
    _do("run", "filed")
    _do("add", "The roses are out. This stays between us. I met the ocelot.", "--at", day[3])
    _do("add", "I need to feed the pangolin and pay the rent on Thursday.", "--at", day[4])
    _do("search", "--catch-up")
    _do("run", "notes", "--dry-run")
    for path, words in ((Path("box/state.md"), "elephant"), (Path("home/outbox-box/list.md"), "rent")):
        path.write_text(re.sub(rf"\[ \](?=.*{words})", "[x]", path.read_text()))  # By hand, and not yet recorded.

    git(".", "init", "--quiet", "--initial-branch=main", "--template=", "old")
    for part in ("shared", "box"):
        shutil.copytree(FORMAT_1 / part, "old", dirs_exist_ok=True)
        git("old", "add", "--all")
        git("old", "commit", "--quiet", "-m", "As 0.1.0 left it")
    shutil.rmtree("box/.git/hooks")

    memory = load().memory()
    [passage], live = held.passages(memory), memory.state().live
    assert any(item.due for item in live) and len({item.spoken_in for item in live}) < len(live), "no dates or pieces"
    in_text = ("narwhal", "wombat", "lemur")
    return {
        "run notes": Scenario(("run", "notes"), 12, repeatable=True, gone=("narwhal",)),
        "run notes, to forget": Scenario(("run", "notes"), 5, True, in_text, forget_afterwards=True),
        "run audio": Scenario(("run", "audio"), 3, repeatable=True),
        "add": Scenario(("add", TYPED), 6, gone=in_text, forget_afterwards=True),
        "add --at": Scenario(("add", TYPED, "--at", day[8]), 8, repeatable=True),
        "fix": Scenario(("fix", _id("pangolin"), "journal"), 6),
        "fix held: file": Scenario(("fix", passage.ledger.id, "file"), 4),
        "fix held: delete": Scenario(("fix", passage.ledger.id, "delete"), 4, gone=("ocelot",)),
        "undo": Scenario(("undo",), 9),
        "forget text": Scenario(("forget", _id("pangolin")), 9, gone=("pangolin",)),
        "forget audio": Scenario(("forget", _id("elephant")), 6, gone=("elephant",)),
        "close": Scenario(("close", "--note", "A good day."), 8, repeatable=True),
        "sync": Scenario(("sync",), 10, repeatable=True),
        "migrate": Scenario(("run", "notes"), 10, repeatable=True, repo="old"),
    }


def recordings_since(known: set[str]) -> set[str]:
    return {ledger.id for ledger in load().memory().ledgers() if ledger.lines} - known


def outcome(repo: str) -> dict[str, object]:
    """Ids and the times of day are left out, since they differ from one try to the next."""
    settings = load()
    memory = settings.memory()
    items, traces = memory.state(), _traces(repo)
    return {
        "utterances": sorted((one.text, one.route) for ledger in memory.ledgers() for one in ledger.utterances),
        "items": [(item.text, item.due, item.group, item.pinned) for item in (*items.live, *items.resting())],
        "state.md": _read(memory.root / "state.md"),
        "outbox": _read(settings.outbox / "list.md") + _read(settings.outbox / "receipts.md"),
        "journal": sorted(row for path in memory.root.glob("journal/*") for row in _read(path)),
        "held": [one.text for passage in held.passages(memory) for one in passage.lines],
        "audio": sorted(
            (path.parent.name, path.read_bytes() in map(Path.read_bytes, Path().glob("[af]*/*.m4a")))
            for path in Path("home/data").rglob("*")
            if path.is_file() and path.suffix != ".json" and path.stat().st_size
        ),
        "traces": traces,
        "pushed": git(repo, "rev-parse", "HEAD") == git("remote", "rev-parse", "main"),
        "faults": [*map(str, check(memory)), *gather(settings).attention],
        "uncommitted": git(repo, "status", "--porcelain").decode().splitlines(),
    }


def _read(path: Path) -> list[str]:
    text = re.sub(r"<!--.*?-->|\]\(.*?\)|\d\d:\d\d", "", path.read_text())
    return [row for row in text.splitlines() if row.strip()]


def _traces(repo: str) -> list[tuple[str, str]]:
    """Which secrets are where: in any byte of any file, even a half-written object of git's."""
    contents = [(f"{name}/.git", git(name, "cat-file", "--batch", "--batch-all-objects")) for name in (repo, "remote")]
    for path in (path for name in (repo, "remote", "home") for path in Path(name).rglob("*") if path.is_file()):
        content, place = path.read_bytes(), "/".join(path.parts[:2])
        with contextlib.suppress(zlib.error):
            content = zlib.decompressobj().decompress(content)
        contents.append(("remote/.git" if path.parts[0] == "remote" else place, content))
    found = {(word, place) for place, content in contents for word in SECRETS if word.encode() in content}
    on_file = {(word, f"{repo}/.ramble") for word, place in found if place == f"{repo}/transcripts"}
    return sorted(found - on_file)  # A cache or a temporary file may hold whatever the transcripts do.
