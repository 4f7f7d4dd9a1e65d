"""Spoken commands: which phrase, if any, opens an utterance."""

import re
import unicodedata
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from typing import Literal, cast

from route.words import FILLERS

Kind = Literal["journal", "state", "scratch", "private", "public"]


@dataclass(frozen=True)
class Phrases:
    journal: tuple[str, ...] = ("note to self", "journal")
    state: tuple[str, ...] = ("remind me", "to-do")
    scratch: tuple[str, ...] = ("scratch that",)
    private: tuple[str, ...] = ("off the record",)
    public: tuple[str, ...] = ("back on the record",)


@dataclass(frozen=True)
class Command:
    kind: Kind
    rest: str  # The words after the phrase; empty when the phrase stood alone.


def _one_of(choices: str) -> str:
    return "(?:" + "|".join(choice.strip().replace(" ", r"\W+") for choice in choices.split(",")) + r")\b"


_FILLER = _one_of(",".join(FILLERS))
_LEAD_INS: dict[Kind, str] = {
    "journal": _one_of("quick, another, a, just, one more, dear"),
    "state": _one_of("can you, could you, another, a, just, one more, new"),
    "scratch": _one_of("just, let s, never mind"),
}
PAUSE = re.compile(r"\s*[,.:;!?\u2026\u2013\u2014\u3001\u3002]|\s+-|--")
_AFTERTHOUGHT = _one_of(
    "u+m+, u+h+, erm?, okay, ok, so, please, sorry, actually, now, again, never mind,"
    "(?:last )?(?:bit|part|sentence|thing|line), last one"
)
_NOTHING_MORE = re.compile(rf"(?:\W*{_AFTERTHOUGHT})*+\W*", re.IGNORECASE)
# With no pause after the phrase, the next words tell a command from a sentence that only starts like one.
_NEW_CLAUSE = re.compile(
    r"\W*"
    + _one_of(
        "i, we, he, she, they, it s, it was, it is, there s, let s, today, tonight, tomorrow, yesterday, this morning,"
        "actually, no, um, uh, not, make, buy, call, ring, phone, email, text, send, pay, book, get, pick up, order,"
        "cancel, renew, return, fix, check, ask, tell, finish, clean, take, bring, find, schedule, submit, remember"
    ),
    re.IGNORECASE,
)
_ABOUT_THE_PHRASE = re.compile(
    r"[\s\"\u201d]*(?!(?:is|was|are|were|has)\W+(?:it|he|she|they|we|you|there|my|this|that|any\w*)\b)"
    + _one_of(
        "is, was, isn, wasn, are, were, aren, has, means, meant, sounds, sounded, seems, used to,"
        "conversations?, remarks?, comments?, briefings?, interviews?, quotes?, sources?, chats?, meetings?,"
        "mode, feature, commands?, phrase, apps?, buttons?, messages"
    ),
    re.IGNORECASE,
)
_NO_REMINDER = re.compile(r"\W*" + _one_of("why, how, what, who, where, never, of, again"), re.IGNORECASE)


@lru_cache(maxsize=1024)  # Every live item is read again with each memo.
def command(text: str, phrases: Phrases) -> Command | None:
    """The command that opens this utterance, after any fillers. Privacy is tried first."""
    text = unmarked(text)
    for kind in sorted((cast(Kind, field.name) for field in fields(phrases)), key=lambda kind: kind != "private"):
        for phrase in sorted(getattr(phrases, kind), key=len, reverse=True):
            found = re.match(_opening(kind, phrase), text, re.IGNORECASE)
            if not found:
                continue
            rest = text[found.end() :]
            if _NOTHING_MORE.fullmatch(rest):
                return Command(kind, "")
            if PAUSE.match(rest) or _commands_without_a_pause(kind, phrase, rest):
                return Command(kind, re.sub(r"^[\s,.:;!?\u2026\u2013\u2014-]+", "", rest))
    return None


def commands(text: str, phrases: Phrases) -> list[Command]:
    """One command can follow another: "Scratch that, remind me on Thursday"."""
    found: list[Command] = []
    while len(found) < 4 and (said := command(text, phrases)):
        found.append(said)
        text = said.rest
    return found


def anywhere(kind: Kind, phrases: Phrases, text: str) -> re.Match[str] | None:
    """Where one of a command's phrases first stands in a text, whatever it means there."""
    return _any_of(kind, getattr(phrases, kind)).search(text)


def unmarked(text: str) -> str:
    """Without Markdown's emphasis, and with one form of each character."""
    return re.sub(r"(?<!\w)[_*]+|[_*]+(?!\w)", "", unicodedata.normalize("NFKC", text))


@cache
def _any_of(kind: Kind, phrases: tuple[str, ...]) -> re.Pattern[str]:
    spelt = [(r"\b" if phrase[:1].isascii() else "") + _spelt(kind, phrase) for phrase in phrases]
    return re.compile("|".join(spelt) or "(?!)", re.IGNORECASE)


def _spelt(kind: Kind, phrase: str) -> str:
    words = re.findall(r"[^\s\-,.:;!?'\u2019]+", unicodedata.normalize("NFKC", phrase))
    spelt = r"[\W_]*".join(map(re.escape, words)) or "(?!)"
    if kind == "private" and words[:1] == ["off"]:  # Whisper hears "of the record", and a miss cannot be undone.
        spelt += "|" + spelt.replace("off", "of", 1) + r"(?=\s*[,.:]|$)"
    ends = r"\b" if phrase[-1:].isascii() else ""  # Some scripts put no space between words.
    return f"(?:{spelt}){ends}"


@cache
def _opening(kind: Kind, phrase: str) -> str:
    return rf"\W*+(?:(?:{_FILLER}|{_LEAD_INS.get(kind, '(?!)')})\W*+){{0,12}}?{_spelt(kind, phrase)}"


def _commands_without_a_pause(kind: Kind, phrase: str, rest: str) -> bool:
    if _ABOUT_THE_PHRASE.match(rest):
        return False
    if kind == "private":
        return True
    # A wrong scratch or a wrong end to privacy costs most, and "journal" or "to do" open many ordinary sentences.
    if kind in ("scratch", "public") or len(phrase.split()) == 1 or phrase.casefold() == "to do":
        return bool(_NEW_CLAUSE.match(rest))
    return not (kind == "state" and _NO_REMINDER.match(rest))
