"""After "scratch that": whether the words amend the sentence before, or are a new one that replaces it."""

from route.words import gist, words

_SUBJECTS = frozenset({"i", "we", "he", "she", "they", "it", "there", "the", "my"})


def amends(text: str, scratched: str) -> bool:
    """In doubt they amend, which keeps both."""
    said = [word.partition("'")[0] for word in words(gist(text))]
    if not said or said[:2] == ["i", "meant"]:
        return bool(said)
    subject = said[0] in _SUBJECTS and len(said) > (said[0] in ("the", "my")) * 2 + 1
    return not (subject or (len(said) > 1 and said[0] in words(scratched)[:4]) or len(said) > 8)
