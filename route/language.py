"""How much of a text is in a language that the embedded router knows. Typed text has only its words to tell by."""

from collections.abc import Iterable, Mapping

from route.words import words

LANGUAGES = ("en", "es", "de", "fr")


class Lexicon:
    def __init__(self, known: Mapping[str, Iterable[str]]) -> None:
        self._known = [frozenset(known[language]) for language in LANGUAGES]

    def share(self, text: str) -> float:
        """The largest share of its words that any one language has."""
        said = words(text)
        found = max(sum(word in known or word.isdigit() for word in said) for known in self._known)
        return found / max(1, len(said))
