"""A file past its limit is refused by name, quickly, in little memory, and before anything is written."""

import json
import subprocess
import sys

from ramble.config import config_path

# One process for all the cases, since starting is most of the cost. Reading any of the files whole would break a cap.
UNDER_CAPS = """
import contextlib, io, json, os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from ramble.cli import main

for path, arguments in json.loads(sys.argv[1]):
    before = open(path, "rb").read() if os.path.isfile(path) else None
    if path != "/dev/zero":
        with open(path, "ab") as file:
            file.truncate(4 * 10**9)
    sys.argv[1:] = arguments
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
        try:
            main()
        except SystemExit as end:
            status = end.code
    print(json.dumps([status, said.getvalue()]))
    if path != "/dev/zero":
        os.unlink(path) if before is None else open(path, "wb").write(before)
"""


def test_a_file_of_4_gb_is_refused_by_name(owner, tmp_path):
    ledger = owner.say("Remind me to buy stamps.")
    owner.drop("note.txt", b"Remind me to buy glue.")
    config_path().parent.mkdir(parents=True)
    writers = ["add Remind me to buy rope.", "run", "close", "status"]
    commands = {
        owner.repo / "state.md": [*writers, "state", "check", "brief"],
        owner.repo / "CHARTER.md": [*writers, "eval"],
        owner.repo / "vocabulary.txt": ["run", "close"],
        owner.repo / "ramble.toml": ["log", "run"],
        owner.repo / "state.sync-conflict-20260314-070000-PHONE.md": ["state", "run"],
        owner.repo / ledger.day: ["add Remind me to buy rope.", "check"],
        config_path(): ["status", "config"],
        tmp_path / "set.jsonl": [f"eval {tmp_path / 'set.jsonl'}"],
        "/dev/zero": ["eval /dev/zero"],
    }
    cases = [(str(path), command.split()) for path, some in commands.items() for command in some]
    head = owner.git("rev-parse", "HEAD")
    done = subprocess.run(
        [sys.executable, "-c", UNDER_CAPS, json.dumps(cases)],
        env=owner.env | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (path, arguments), (status, said) in zip(cases, map(json.loads, done.stdout.splitlines()), strict=True):
        assert path in said and "the limit of" in said and "unexpected" not in said, (path, arguments, said)
        assert status == 1 or arguments == ["brief"], (path, arguments, said)
    assert (owner.git("rev-parse", "HEAD"), owner.git("status", "--porcelain")) == (head, "")
