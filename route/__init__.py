"""Where each utterance goes: spoken commands, then the Ollama router or the embedded one."""

from route.choose import choose_router, rehearse
from route.commands import Phrases
from route.decision import Correction, Decision, Memo, Piece, Route, Router, Said, Suggestion, Suggests
from route.errands import one_item_each
from route.items import piece_id, pieces_of
from route.record import Cover, OffRecord
from route.rules import decide

__all__ = [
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
    "choose_router",
    "decide",
    "one_item_each",
    "piece_id",
    "pieces_of",
    "rehearse",
]
