"""Claude Code's hooks for sessions opened in the repository: the brief as one starts, and a close as it ends."""

import json
import re
from typing import Any

from ramble.errors import RambleError
from ramble.memory.files import newline_of, split_bom
from ramble.memory.store import Memory

# The project's settings and not the user's, which would hand the journal to every session anywhere.
SETTINGS = ".claude/settings.json"
COMMANDS = {"SessionStart": "brief", "SessionEnd": "close"}
TIMEOUT_S = 60  # Without one, SessionEnd gets 1.5 s.


def add(memory: Memory) -> bool:
    """Returns whether a hook was missing. The file is committed unless that would take in edits of the owner's."""
    with memory.locked():
        memory.require_writable()
        old = memory.files.read(SETTINGS)
        clean = not memory.git.call("status", "--porcelain", "--", SETTINGS)
        try:
            memory.files.edit(SETTINGS, _with_hooks)
        except (ValueError, AttributeError, TypeError) as error:
            cause = "is not laid out as Claude Code's settings"
            if isinstance(error, ValueError):
                cause = f"is not JSON: {error}"
            raise RambleError(f"{memory.root / SETTINGS} {cause}. It is unchanged; mend it and try again.") from error
        added = memory.files.read(SETTINGS) != old
        if added and clean and memory.git.call("status", "--porcelain", "--", SETTINGS):
            memory.commit([SETTINGS], "Add Claude Code's hooks", "init")
    return added


def _with_hooks(text: str) -> str:
    """Every other setting keeps its value and place, and the file its indentation and line endings."""
    bom, body = split_bom(text)
    settings = json.loads(body) if body.strip() else {}
    hooks = settings.setdefault("hooks", {})
    missing = {event: name for event, name in COMMANDS.items() if not _runs(hooks.get(event, []), name)}
    if not missing:
        return text
    for event, name in missing.items():
        hook = {"type": "command", "command": f'ramble {name} --repo "$CLAUDE_PROJECT_DIR"', "timeout": TIMEOUT_S}
        hooks.setdefault(event, []).append({"hooks": [hook]})
    indent = re.search(r'^([ \t]+)"', body, re.MULTILINE)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return bom + written.replace("\n", newline_of(text))


def _runs(groups: Any, name: str) -> bool:
    """Whether some hook runs this command of ramble's already, with whatever path or flags the owner gave it."""
    commands = [hook.get("command", "") for group in groups for hook in group.get("hooks", [])]
    return any(re.search(rf"""\bramble["']?\s(?:.*\s)?{name}\b""", command) for command in commands)
