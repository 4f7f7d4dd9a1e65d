"""The transcript file: a ledger as Markdown. Whatever this does not know stays in the file, which only grows."""

import json
import re
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from typing import cast, get_args

from ramble.errors import RambleError
from ramble.memory.fields import ID, read_fields, read_time, write_fields
from ramble.memory.files import lines_of, plain_lines
from ramble.memory.ledger import (
    Action,
    Change,
    ChangeKind,
    Ledger,
    Line,
    LineRoute,
    Revision,
    fingerprint_facts,
    read_fingerprint,
)
from ramble.memory.state import Item
from ramble.text import escape, one_line, unescape

NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{4}-(?P<hash>[0-9a-f]{8})\.md")
HEADING = re.compile(rf"## (?P<action>\w+) `(?P<id>{ID})`(?P<fields>.*)")
FILED = re.compile(rf"<!-- filed ({ID}) -->")
ROW = re.compile(rf"\s*[-*+] +`(?P<id>{ID})` +(?P<what>\S+) +(?P<kind>\w+)(?P<fields>[^|]*?)(?: *\| ?(?P<words>.*))?")
ASIDE = re.compile(r"\s*[-*+] +(?P<kind>heard|warning) *\| ?(?P<words>.*)")
_OUR_ROW = re.compile(rf"\s*[-*+] +(?:`{ID}`|(?:heard|warning)\s*\|)")
_REST_OF_ROW = re.compile(r"(?!\s*(?:[-*+] |#+ |<!--|>))\s*\S")  # Whatever starts no block of its own.
_FACT = re.compile(r"\w+:(?:\s*$| [\"'])")
_REST_OF_FACT = re.compile(r"[ \t]+\S")
_SPAN = re.compile(r"(\d+):([\d.]+)-(\d+):([\d.]+)")


class DamagedTranscript(RambleError):
    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}. Mend the line, or restore the file with git.")


def path_for(recorded_at: datetime, digest: str) -> str:
    day = recorded_at.date().isoformat()
    return f"transcripts/{day[:4]}/{day[5:7]}/{day}-{recorded_at:%H%M}-{digest[:8]}.md"


def write_head(ledger: Ledger) -> str:
    """Front matter. Each value is a JSON string, which is also YAML."""
    facts = {
        "kind": ledger.kind,
        "source": one_line(ledger.source),
        "recorded_at": ledger.recorded_at.isoformat(),
        "time_from": ledger.time_from,
        **fingerprint_facts(ledger.fingerprint),
        **ledger.facts,
    }
    quoted = {key: json.dumps(value, ensure_ascii=False).replace("<", r"\u003c") for key, value in facts.items()}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in quoted.items()) + "---\n"


def write_revision(revision: Revision) -> str:
    rows = [f"- warning | {escape(warning)}" for warning in revision.warnings]
    rows += map(_write_line, revision.lines)
    rows += map(_write_change, revision.changes)
    heading = f"## {revision.action} `{revision.id}`{write_fields({'at': revision.at, **revision.facts})}"
    return f"\n{heading}\n" + ("\n" + "\n".join(rows) + "\n" if rows else "")


def write_mark(revision: Revision) -> str:
    return f"\n<!-- filed {revision.id} -->\n"


def _write_line(line: Line) -> str:
    span = "-".join(
        f"{round(time * 100) // 6000}:{round(time * 100) % 6000 / 100:05.2f}" for time in (line.start_s, line.end_s)
    )
    fields = {key: getattr(line, key) for key in ("by", "confidence", "doubtful", "closes", "repeats", "leans")}
    heard = f"\n  - heard | {escape(line.heard)}" if line.heard else ""
    return f"- `{line.id}` {span} {line.route}{write_fields(fields)}{_words(line.text)}{heard}"


def _write_change(change: Change) -> str:
    fields = {key: getattr(change.item, key) for key in ("since", "mentioned", "pinned", "reworded")}
    return f"- `{change.item.id}` item {change.kind}{write_fields(fields)}{_words(change.item.text)}"


def _words(text: str) -> str:
    return f" | {escape(text)}" if text else ""


def whole_rows(text: str) -> list[str]:
    """A transcript's lines, with a row that a formatter has wrapped as one. Joined, they are the text again."""
    rows: list[str] = []
    goes_on = None
    for line in lines_of(text):
        if goes_on and goes_on.match(line):
            rows[-1] += line
        else:
            rows.append(line)
            goes_on = _REST_OF_ROW if _OUR_ROW.match(line) else _REST_OF_FACT if _FACT.match(line) else None
    return rows


def unwrapped(row: str) -> str:
    return " ".join(line.strip(" \t") for line in plain_lines(row))


def read(path: str, text: str) -> Ledger:
    written = whole_rows(text)
    rows = list(map(unwrapped, written))
    numbers = list(accumulate((len(lines_of(row)) for row in written), initial=1))
    rules = [index for index, row in enumerate(rows) if row == "---"]
    if len(rules) < 2:
        raise DamagedTranscript(path, 1, "the front matter is missing")
    try:
        ledger = _read_head(path, rows[rules[0] + 1 : rules[1]])
    except (KeyError, ValueError) as error:
        raise DamagedTranscript(path, rules[0] + 1, f"the front matter cannot be read ({error})") from error

    marks = set(FILED.findall(text))
    blocks: list[_Block] = []
    for number, row in zip(numbers[rules[1] + 1 :], rows[rules[1] + 1 :], strict=False):
        try:
            if heading := HEADING.fullmatch(row):
                blocks.append(_Block(heading, heading["id"] in marks))
            elif ASIDE.fullmatch(row) or re.match(rf"[-*+] +`{ID}`", row):
                blocks[-1].add(row)
        except (IndexError, KeyError, ValueError) as error:
            raise DamagedTranscript(path, number, "this line cannot be read") from error
    if not blocks:
        raise DamagedTranscript(path, rules[1] + 1, "nothing follows the front matter")
    return replace(ledger, revisions=tuple(block.revision() for block in blocks))


def read_fact(row: str) -> tuple[str, str]:
    key, _, value = map(str.strip, row.partition(":"))
    return key.lower(), json.loads(value) if value.startswith('"') else value.strip("'")


def _read_head(path: str, rows: list[str]) -> Ledger:
    facts = dict(read_fact(row) for row in rows if row)
    fingerprint = read_fingerprint(facts)
    del facts["sha256"], facts["prefix"]
    kind, source, recorded_at, time_from = map(facts.pop, ("kind", "source", "recorded_at", "time_from"))
    return Ledger(path, kind, source, fingerprint, read_time(recorded_at), time_from, facts)


class _Block:
    """A revision while its rows are being read."""

    def __init__(self, heading: re.Match[str], filed: bool) -> None:
        facts = read_fields(heading["fields"])
        self._bare = Revision(
            heading["id"], Action(heading["action"]), read_time(facts.pop("at")), facts=facts, filed=filed
        )
        self._lines: list[Line] = []
        self._changes: list[Change] = []
        self._warnings: list[str] = []

    def add(self, row: str) -> None:
        if aside := ASIDE.fullmatch(row):
            if aside["kind"] == "heard":
                self._lines[-1] = replace(self._lines[-1], heard=unescape(aside["words"]))
            else:
                self._warnings.append(unescape(aside["words"]))
        elif not (match := ROW.fullmatch(row)):
            raise ValueError(row)
        elif match["what"] != "item":
            self._lines.append(_read_line(match))
        elif match["kind"] in get_args(ChangeKind):
            self._changes.append(Change(cast(ChangeKind, match["kind"]), _read_item(match)))

    def revision(self) -> Revision:
        return replace(self._bare, lines=(*self._lines,), changes=(*self._changes,), warnings=(*self._warnings,))


def _read_line(row: re.Match[str]) -> Line:
    fields = read_fields(row["fields"])
    if not (span := _SPAN.fullmatch(row["what"])):
        raise ValueError(row["what"])
    return Line(
        id=row["id"],
        start_s=round(int(span[1]) * 60 + float(span[2]), 2),
        end_s=round(int(span[3]) * 60 + float(span[4]), 2),
        route=LineRoute(row["kind"].lower()),
        by=fields["by"],
        text=unescape(row["words"] or ""),
        confidence=float(fields["confidence"]) if "confidence" in fields else None,
        doubtful="doubtful" in fields,
        closes=fields.get("closes"),
        repeats=fields.get("repeats"),
        leans=fields.get("leans"),
    )


def _read_item(row: re.Match[str]) -> Item:
    fields = read_fields(row["fields"])
    since, mentioned = (read_time(fields[key]) if key in fields else None for key in ("since", "mentioned"))
    return Item(row["id"], unescape(row["words"] or ""), since, mentioned, "pinned" in fields, "reworded" in fields)
