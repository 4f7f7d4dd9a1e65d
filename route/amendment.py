"""After "scratch that": whether the words amend the sentence before, or are a new one that replaces it."""

from models import ModelError
from route.words import gist

# A wrong discard costs more than an item that holds both. After a full stop, a new sentence is the likelier.
_AMENDS_ABOVE = {True: 0.25, False: 0.6}


def amends(text: str, same_breath: bool) -> bool:
    """`same_breath`: the words are in the utterance that holds the phrase."""
    from route.meaning import chances

    try:
        return bool(gist(text)) and chances("scratch", text)["amends"] > _AMENDS_ABOVE[same_breath]
    except ModelError:
        return same_breath
