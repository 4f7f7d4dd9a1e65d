"""The sentences of typed text, and what a note's Markdown says of each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from capture import Recording
from ramble.memory import LineRoute
from ramble.memory.own_files import is_own_line
from ramble.memory.state import DONE_ON, ENDED, lead_of
from ramble.text import one_line
from route import Phrases
from route.commands import command
from transcribe import sentences

Marked = tuple[str, LineRoute | None]  # Words, and their route if the Markdown gives them one.
_BREAK: Marked = ("", None)

_WRAPPED_FROM = 60  # A shorter line was ended on purpose.
_KEY = r"""["']?[\w$@.-]+(?: [\w-]+)?["']?(?::| ?=)"""
# Between two rules there may be anything, so front matter has to begin with a key, and hold no prose.
_FRONT_MATTER = re.compile(
    rf"(---|\+\+\+)[ \t]*\n((?:(?:#.*)?\n)*{_KEY}.*\n"
    rf"(?>(?:(?:{_KEY}|[ \t#\[\]-]).*)?\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|$)"
)
_SIGNS = {"•": "-", "◦": "-", "☐": "- [ ]", **dict.fromkeys("☑☒✓✔✅", "- [x]")}  # As notes apps export their lists.
_SIGN = re.compile(rf"^([ \t]*)(?:[-*] )?([{''.join(_SIGNS)}])\ufe0f?(?= )")
_STRUCK = re.compile(r"(?<![\w~])(~~?)(?=\S)[^~]+(?<=\S)\1(?![\w~])|<(s|del|strike)>[^<]+</\2>")
_STRIKES = re.compile(r"^~~?|~~?(?=\W*$)|</?(?:s|del|strike)>")
_COMMENT = re.compile(r"^[ \t]*(?:<!--(?:(?!<!--).)*?-->|%%.*?%%)", re.MULTILINE | re.DOTALL)


def marked_sentences(recording: Recording, phrases: Phrases) -> list[Marked]:
    """Only a file is read as Markdown. Text that was given to `add` keeps every character."""
    text, found = recording.text or "", list[Marked]()
    if not recording.path:
        blocks = _blocks(((line, None) for line in text.splitlines()), phrases)
        found = [(one, None) for block, _ in blocks for one in sentences(block)]
    else:
        if front := _FRONT_MATTER.match(text):
            found, text = [(one, LineRoute.DISCARD) for one in sentences(front[2])], text[front.end() :]
        for block, route in _blocks(_without_marks(text, recording.source.lower().endswith(".md")), phrases):
            found += _routed(block, route)
    return [(words, route) for one, route in found if (words := one_line(one))]


@dataclass
class _Layout:
    """What the parser makes of a note's lines, by their numbers."""

    markup: set[int] = field(default_factory=set)  # Rules, fences and underlines.
    alone: dict[int, str] = field(default_factory=dict)  # The words of headings, and of lines of code.
    finished: set[int] = field(default_factory=set)  # Indented under a task that is done.
    listed: set[int] = field(default_factory=set)  # The items of lists that have several. A lone number may be a date.


def _layout(lines: list[str], indents_are_code: bool) -> _Layout:
    unread = ["inline", "reference", "html_block", *([] if indents_are_code else ["code"])]
    tokens = MarkdownIt("commonmark").disable(unread).parse("\n".join(lines))
    found, open_items = _Layout(), []
    for token, following in pairwise([*tokens, Token("end", "", 0)]):
        span = range(*(token.map or (0, 0)))
        if token.type == "hr":
            found.markup.update(span)
        elif token.type == "heading_open":
            found.markup.update(span[1:][-1:])
            if token.markup != "-":  # Dashes under a line are more often meant as a rule.
                found.alone[span[-1] - (token.markup == "=")] = following.content.rpartition("\n")[2]
        elif token.type in ("fence", "code_block"):
            fences = [end for end in {span[0], span[-1]} if token.markup and _is_fence(lines[end], token.markup)]
            found.markup.update(fences)
            if len(fences) == 2 or "~" not in token.markup:  # One row of tildes is an ornament.
                found.alone |= {number: lines[number] for number in span}
        elif token.type == "list_item_open":
            open_items.append(span[0])
            if _mark(lines[span[0]]) in ENDED:
                indent = len(lead_of(lines[span[0]])["indent"])
                found.finished.update(number for number in span if len(lead_of(lines[number])["indent"]) > indent)
        elif token.type == "list_item_close":
            first = open_items.pop()
            if following.type == "list_item_open" and following.map:
                found.listed.update((first, following.map[0]))
    return found


def _is_fence(line: str, markup: str) -> bool:
    """With nothing more on its line than the name of a language."""
    return bool(re.fullmatch(rf"{markup[0]}{{3,}} ?[\w+#-]*\s*", line[lead_of(line).end() :]))


def _without_marks(text: str, indents_are_code: bool) -> Iterator[Marked]:
    lines = [_SIGN.sub(lambda sign: sign[1] + _SIGNS[sign[2]], line) for line in text.splitlines()]
    layout, hidden = _layout(lines, indents_are_code), _commented_out("\n".join(lines))
    for number, line in enumerate(lines):
        lead, mark = lead_of(line), _mark(line)
        if number in layout.markup or is_own_line(line):
            yield _BREAK
        elif number in layout.alone or number in hidden:
            yield from (_BREAK, (layout.alone.get(number, line), LineRoute.JOURNAL), _BREAK)
        elif mark is not None:
            yield _BREAK
            yield DONE_ON.sub("", line[lead.end() :]), LineRoute.JOURNAL if mark in ENDED else LineRoute.STATE
        else:
            start = 0 if re.match(r"\s*>\d", line) else lead.end("indent")  # ">5 km" is no quotation.
            if lead["bullet"] and (number in layout.listed or not lead["bullet"][0].isdigit()):
                start = lead.end("bullet")
                yield _BREAK
            yield line[start:], LineRoute.JOURNAL if number in layout.finished else None


def _mark(line: str) -> str | None:
    """What is in a task's box, or Logseq's word for that. None if the line is no task."""
    lead = lead_of(line)
    mark = lead["word"] or (lead["box"] and lead["box"].strip())
    if not lead["bullet"]:
        return mark if mark in ("", "x", "X") else None
    return None if mark and len(mark) == 1 and mark.isalnum() and mark not in ENDED else mark  # "[1]" is a footnote.


def _commented_out(text: str) -> set[int]:
    """The lines that hold nothing but a comment, HTML's or Obsidian's."""
    lines, number, counted = set[int](), 0, 0
    for comment in _COMMENT.finditer(text):
        number, counted = number + text.count("\n", counted, comment.start()), comment.start()
        rest = text[comment.end() : comment.end() + 80].partition("\n")[0]
        lines.update(range(number, number + comment[0].count("\n") + (not rest.strip())))
    return lines


def _blocks(lines: Iterable[Marked], phrases: Phrases) -> Iterator[Marked]:
    """Stretches that no sentence runs across, each with the route of its first line."""
    block: list[str] = []
    route = None
    for line, its_route in lines:
        if block and not _runs_on(block, line, phrases):
            yield "\n".join(block), route
            block = []
        if line.strip():
            route = route if block else its_route
            block.append(line)
    yield "\n".join(block), route


def _runs_on(block: list[str], line: str, phrases: Phrases) -> bool:
    """Whether a line break is only wrapping. Phones' notes often have a thought a line, and no full stops."""
    above = command(block[-1], phrases)
    if not line.strip() or command(line, phrases) or (above and not above.rest and above.kind != "state"):
        return False
    return len(block[-1]) >= _WRAPPED_FROM or (line.strip()[0].islower() and not block[0].strip()[0].islower())


def _routed(block: str, route: LineRoute | None) -> Iterator[Marked]:
    """A sentence that is mostly struck out is no task. Of an open task's sentences, only the first surely is one."""
    left = iter("".join(_STRUCK.sub(lambda struck: re.sub(r"\S", "~", struck[0]), block).split()))
    for sentence in sentences(block):
        pairs = zip("".join(sentence.split()), left, strict=False)
        stands = [letter == shown for letter, shown in pairs if letter.isalnum()]
        if 2 * sum(stands) < len(stands):
            yield sentence if any(stands) else _STRIKES.sub("", sentence), LineRoute.JOURNAL
        else:
            yield sentence, route
            route = None if route == LineRoute.STATE else route
