"""The transcript file: a ledger as Markdown. Whatever this does not know stays in the file, which only grows."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate

from ramble.errors import RambleError
from ramble.memory import format_1
from ramble.memory.events import Change, Event, Span
from ramble.memory.fields import ID, read_due, read_fields, read_time, write_due, write_fields
from ramble.memory.files import lines_of, plain_lines
from ramble.memory.ledger import (
    Action,
    Gathered,
    Ledger,
    Line,
    LineRoute,
    Revision,
    Suggested,
    fingerprint_facts,
    read_fingerprint,
)
from ramble.text import escape, one_line, unescape


def _any_spaces(pattern: str) -> re.Pattern[str]:
    """An editor or a formatter may have put a tab or a no-break space wherever the pattern has a space."""
    return re.compile(pattern.replace(" ", r"[^\S\r\n]"))


NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{4}-(?P<hash>[0-9a-f]{8})\.md")
HEADING = _any_spaces(rf"## (?P<action>\w+) `(?P<id>{ID})`(?P<fields>.*)")
FILED = _any_spaces(rf"<!-- filed ({ID}) -->")
ROW = _any_spaces(rf"\s*[-*+] +`(?P<id>{ID})` +(?P<what>\S+) +(?P<kind>\w+)(?P<fields>[^|]*?)(?: *\| ?(?P<words>.*))?")
ASIDE = _any_spaces(r"\s*[-*+] +(?P<kind>heard|warning) *\| ?(?P<words>.*)")
_TOPIC = _any_spaces(rf"[-*+] +topic +`(?P<id>{ID})`(?P<fields>.*)")
_OUR_ROW = _any_spaces(rf"\s*[-*+] +(?:(?:topic\s+)?`{ID}`|topic\s*$|(?:heard|warning)\s*\|)")
_REST_OF_ROW = _any_spaces(r"(?!\s*(?:[-*+] |#+ |<!--|>))\s*\S")  # Whatever starts no block of its own.
_FACT = _any_spaces(r"\w+:(?:\s*$| [\"'])")
_REST_OF_FACT = _any_spaces(r" +\S")
_TIMES = re.compile(r"(\d+):([\d.]+)-(\d+):([\d.]+)")
_SPAN = re.compile(rf"({ID})(?::(\d+)-(\d+))?")
_QUOTING = (
    Change.OPENED,
    Change.MENTIONED,
    Change.MOVED,
)  # Under an utterance, these take all its words unless they say otherwise.
_TYPED = (Change.OPENED, Change.REWORDED, Change.GROUPED)  # These may hold words, which the owner wrote.


class DamagedTranscript(RambleError):
    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}. Mend the line, or restore the file with git.")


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
    rows += [_write_line(line, revision.n) for line in revision.lines]
    rows += [_write_event(event, revision.n) for event in revision.events]
    rows += map(_write_topic, revision.topics)
    fields = {"at": revision.at, "n": revision.n, "on": revision.machine or None, **revision.facts}
    heading = f"## {revision.action} `{revision.id}`{write_fields(fields)}"
    return f"\n{heading}\n" + ("\n" + "\n".join(rows) + "\n" if rows else "")


def write_mark(revision: Revision) -> str:
    return f"\n<!-- filed {revision.id} -->\n"


def _write_line(line: Line, n: int) -> str:
    span = "-".join(
        f"{round(time * 100) // 6000}:{round(time * 100) % 6000 / 100:05.2f}" for time in (line.start_s, line.end_s)
    )
    fields = {key: getattr(line, key) for key in ("by", "confidence", "doubtful")}
    fields["suggests"] = line.suggests and ":".join(filter(None, line.suggests))
    fields["echoes"] = ",".join(line.echoes) or None
    heard = f"\n  - heard | {escape(line.heard)}" if line.heard else ""
    events = "".join(f"\n  {_write_event(event, n, line.id)}" for event in line.events)
    return f"- `{line.id}` {span} {line.route}{write_fields(fields)}{_words(line.text)}{heard}{events}"


def _write_event(event: Event, n: int, utterance: str = "") -> str:
    spans = ",".join(map(_write_span, event.spans))
    fields = {
        "words": None if spans in ("", utterance) else spans,
        "due": write_due(event.due),
        "group": event.names_group and _write_span(event.names_group),
        "dropped": event.dropped,
        "at": event.at,
        "n": None if event.n == n else event.n,
    }
    typed = event.text if event.change in _TYPED and not event.spans else ""
    return f"- `{event.item}` item {event.change}{write_fields(fields)}{_words(typed)}"


def _write_topic(row: Gathered) -> str:
    return f"- topic `{row.topic}`{write_fields({'title': row.title, 'said': ','.join(row.utterances) or None})}"


def _write_span(span: Span) -> str:
    return span.utterance if span.end is None else f"{span.utterance}:{span.start}-{span.end}"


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
    return " ".join(line.strip() for line in plain_lines(row))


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
    for number, row, raw in list(zip(numbers, rows, written, strict=False))[rules[1] + 1 :]:
        try:
            if heading := HEADING.fullmatch(row):
                blocks.append(_Block(heading, heading["id"] in marks))
            elif ASIDE.fullmatch(row) or _TOPIC.fullmatch(row) or re.match(rf"[-*+]\s+`{ID}`", row):
                blocks[-1].add(row, indent=len(raw) - len(raw.lstrip()))
        except (IndexError, KeyError, ValueError) as error:
            raise DamagedTranscript(path, number, "this line cannot be read") from error
    if not blocks:
        raise DamagedTranscript(path, rules[1] + 1, "nothing follows the front matter")
    revisions, standing = [], dict[str, Line]()
    for block in blocks:
        revisions.append(block.revision(standing))
        standing |= {line.id: line for line in revisions[-1].lines}
    return replace(ledger, revisions=(*revisions,))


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
        at, self._format_1 = read_time(facts.pop("at")), "n" not in facts
        n = format_1.counter(at) if self._format_1 else int(facts.pop("n"))
        machine = facts.pop("on", "")
        self._bare = Revision(heading["id"], Action(heading["action"]), at, n, machine, facts=facts, filed=filed)
        self._lines: list[Line] = []
        self._indent = 0  # Of the last line. An event that is indented further belongs to it.
        self._events: list[Event] = []
        self._warnings: list[str] = []
        self._topics: list[Gathered] = []
        self._old_fields: list[dict[str, str]] = []
        self._old_changes: list[format_1.OldChange] = []

    def add(self, row: str, indent: int) -> None:
        if aside := ASIDE.fullmatch(row):
            if aside["kind"] == "heard":
                self._lines[-1] = replace(self._lines[-1], heard=unescape(aside["words"]))
            else:
                self._warnings.append(unescape(aside["words"]))
            return
        if topic := _TOPIC.fullmatch(row):
            fields = read_fields(topic["fields"])
            said = re.findall(ID, fields.get("said", ""))
            return self._topics.append(Gathered(topic["id"], fields.get("title"), (*said,)))
        if not (match := ROW.fullmatch(row)):
            raise ValueError(row)
        fields, words = read_fields(match["fields"]), unescape(match["words"] or "")
        if match["what"] != "item":
            self._lines.append(_read_line(match, fields, words))
            self._old_fields.append(fields)
            self._indent = indent
        elif self._format_1:
            mentioned = read_time(fields["mentioned"]) if "mentioned" in fields else None
            self._old_changes.append(format_1.OldChange(match["kind"], match["id"], mentioned, words))
        elif match["kind"] in list(Change):
            self._add_event(_read_event(match, fields, words, self._bare.n), indent)

    def _add_event(self, event: Event, indent: int) -> None:
        if not self._lines or indent <= self._indent:
            return self._events.append(event)
        line = self._lines[-1]
        if event.change in _QUOTING and not event.spans:
            event = replace(event, spans=(Span(line.id),))
        self._lines[-1] = replace(line, events=(*line.events, event))

    def revision(self, before: Mapping[str, Line]) -> Revision:
        revision = replace(self._bare, lines=(*self._lines,), events=(*self._events,), warnings=(*self._warnings,))
        revision = replace(revision, topics=(*self._topics,))
        return (
            format_1.with_events(revision, self._old_fields, self._old_changes, before) if self._format_1 else revision
        )


def _read_line(row: re.Match[str], fields: Mapping[str, str], words: str) -> Line:
    if not (span := _TIMES.fullmatch(row["what"])):
        raise ValueError(row["what"])
    return Line(
        id=row["id"],
        start_s=round(int(span[1]) * 60 + float(span[2]), 2),
        end_s=round(int(span[3]) * 60 + float(span[4]), 2),
        route=LineRoute(row["kind"].lower()),
        by=fields["by"],
        text=words,
        confidence=float(fields["confidence"]) if "confidence" in fields else None,
        doubtful="doubtful" in fields,
        suggests=Suggested(*fields["suggests"].split(":")[:2]) if "suggests" in fields else None,
        echoes=(*re.findall(ID, fields.get("echoes", "")),),
    )


def _read_event(row: re.Match[str], fields: Mapping[str, str], words: str, n: int) -> Event:
    return Event(
        Change(row["kind"]),
        row["id"],
        _read_spans(fields.get("words", "")),
        words,
        at=read_time(fields["at"]) if "at" in fields else None,
        n=int(fields.get("n", n)),
        due=read_due(fields.get("due", "")),
        names_group=next(iter(_read_spans(fields.get("group", ""))), None),
        dropped="dropped" in fields,
    )


def _read_spans(text: str) -> tuple[Span, ...]:
    found = _SPAN.findall(text)
    return tuple(Span(utterance, int(start or 0), int(end) if end else None) for utterance, start, end in found)
