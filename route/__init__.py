"""Where each utterance goes: spoken commands, then the embedded router, which may ask a language model."""

from route.choose import ChosenRouter
from route.commands import Phrases
from route.decision import Correction, Decision, Memo, Piece, Route, Router, Said, Suggestion, Suggests
from route.errands import one_item_each
from route.items import piece_id, pieces_of
from route.record import Cover, OffRecord
from route.rules import decide

__all__ = [
    "ChosenRouter",
    "Correction",
    "Cover",
    "Decision",
    "Memo",
    "OffRecord",
    "Phrases",
    "Piece",
    "Route",
    "Router",
    "Said",
    "Suggestion",
    "Suggests",
    "decide",
    "one_item_each",
    "piece_id",
    "pieces_of",
]
