"""Whether the embedded router knows the language of some words. Typed text comes with no language, so words decide."""

from collections.abc import Iterable, Mapping

from route.words import words

LANGUAGES = ("en", "es", "de", "fr")


class Lexicon:
    def __init__(self, known: Mapping[str, Iterable[str]]) -> None:
        self._known = {language: frozenset(known[language]) for language in LANGUAGES}

    def share(self, text: str) -> float:
        """The largest share of the letters that lie in words of any one language."""
        said = [word for word in words(text) if not word.isdigit()]
        if not said:
            return 1
        return max(sum(word in known for word in said) for known in self._known.values()) / len(said)
