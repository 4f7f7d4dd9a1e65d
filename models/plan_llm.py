"""Decides where the language model runs. Pure, like the plan for Whisper.

Ollama makes room for a model by evicting others, so loading ours where it may not fit counts as unloading theirs.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from models.estimate import LLM_EVICTS_ABOVE, LLM_MARGIN_MIB
from models.plan import Refuse, Unload, to_unload
from models.policy import Policy
from models.snapshot import Resident, Snapshot, gib

MODELS_PER_CARD = 3  # Ollama's default limit, past which it evicts whatever the room.
_SETTINGS = "(use_resident_llm routes with a loaded model; unload_others lets ramble unload it)"


@dataclass(frozen=True)
class LlmNeed:
    name: str
    weights: str
    context: int
    size_mib: int  # As Ollama will report it once loaded.
    free_ram_mib: int | None = None  # Unknown on another host.
    most_loaded: int = 0  # The server's limit on models, where it is known.
    stuck: frozenset[str] = frozenset()  # Models that it is no use unloading again.

    @property
    def card_mib(self) -> int:
        return self.size_mib + LLM_MARGIN_MIB

    def room_mib(self, residents: Iterable[Resident]) -> int:
        """What it takes to load all of it on a card, without Ollama evicting one of these."""
        at_risk = any(each.vram_mib and not each.ours for each in residents)
        return max(self.card_mib, math.ceil(self.size_mib / LLM_EVICTS_ABOVE) if at_risk else 0)

    def among(self, residents: tuple[Resident, ...]) -> Resident | None:
        return next((each for each in residents if each.name == self.name or each.weights == self.weights), None)


@dataclass(frozen=True)
class LlmPlan:
    model: str
    context: int
    reason: str
    resident: Resident | None = None  # None: it has to be loaded.
    on_cpu: bool = False  # Forced there.
    card: str | None = None  # Booked while it loads.
    fallback: bool = False


def plan_llm(snapshot: Snapshot, need: LlmNeed, policy: Policy) -> LlmPlan | Unload | Refuse:
    if resident := need.among(snapshot.residents):
        return _already_loaded(snapshot, resident, need)
    others = [each for each in snapshot.residents if not each.ours]
    crowded = len(snapshot.residents) >= (need.most_loaded or MODELS_PER_CARD * max(1, len(snapshot.cards)))
    card = max(snapshot.cards, key=snapshot.room_mib, default=None) if snapshot.ollama_is_local else None
    on_gpu = [each for each in others if each.vram_mib]
    short_of_ram = need.free_ram_mib is not None and need.size_mib > need.free_ram_mib
    fits = need.room_mib(others) <= snapshot.room_mib(card) if card else not on_gpu and not (others and short_of_ram)
    if fits and not crowded:
        reason = f"{need.name} ({gib(need.card_mib)}) fits on {card.name}." if card else f"Ollama places {need.name}."
        return LlmPlan(need.name, need.context, reason, card=card.uuid if card else None)
    if borrowed := borrow(snapshot, policy, f"{need.name} does not fit beside it"):
        return borrowed
    if leaving := _leaving(snapshot, need, policy, by_size=card is not None and not crowded):
        return Unload(leaving.name, f"Unloading {leaving.name} from Ollama to make room for {need.name}.")
    if others and (crowded or short_of_ram):
        names = ", ".join(each.name for each in others)
        return Refuse(f"Loading {need.name} would make Ollama evict {names} {_SETTINGS}.")
    reason = f"There is no room for all of {need.name} ({gib(need.card_mib)}); Ollama puts what fits on the card."
    return _on_cpu(snapshot, need) or LlmPlan(need.name, need.context, reason, card=card.uuid if card else None)


def borrow(snapshot: Snapshot, policy: Policy, why: str) -> LlmPlan | None:
    """Somebody else's loaded model, at the context it has: another would reload it."""
    lendable = [each for each in snapshot.residents if each.chats and not each.ours]
    if not policy.use_resident_llm or not lendable:
        return None
    chosen = max(lendable, key=lambda each: (each.vram_mib, each.size_mib))
    reason = f"Routing with {chosen.name}, which is already loaded: {why}."
    return LlmPlan(chosen.name, chosen.context or policy.llm_context, reason, chosen, fallback=True)


def _already_loaded(snapshot: Snapshot, resident: Resident, need: LlmNeed) -> LlmPlan | Unload:
    cards = snapshot.cards if snapshot.ollama_is_local else ()
    spilled = resident.vram_mib < resident.size_mib and bool(cards or resident.vram_mib)
    if resident.ours and resident.name not in need.stuck:
        if resident.context not in (0, need.context):
            return Unload(resident.name, f"Reloading {need.name} with a context of {need.context} tokens.")
        if spilled and any(need.card_mib <= snapshot.room_mib(card) + resident.vram_mib for card in cards):
            return Unload(resident.name, f"Reloading {need.name}: the card now has room for all of it.")
        # Asked for with every prompt: if the runner has died, Ollama would load the next one on the card.
        if not resident.vram_mib and (plan := _on_cpu(snapshot, need)):
            return replace(plan, resident=resident)
    reason = spill(resident) if spilled else f"{need.name} is already loaded."
    return LlmPlan(need.name, resident.context or need.context, reason, resident, fallback=spilled)


def _on_cpu(snapshot: Snapshot, need: LlmNeed) -> LlmPlan | None:
    """None if neither another model nor Whisper is on a card, so that there is no reason to stay off it."""
    if names := ", ".join(each.name for each in snapshot.residents if each.vram_mib and not each.ours):
        why = f"to leave {names} where it is {_SETTINGS}"
    elif snapshot.ollama_is_local and any(booking.card for booking in snapshot.bookings):
        why = "because Whisper holds the card"
    else:
        return None
    return LlmPlan(need.name, need.context, f"{need.name} runs on the CPU {why}.", on_cpu=True, fallback=True)


def spill(resident: Resident) -> str:
    share = 1 - resident.vram_mib / resident.size_mib
    return f"{share:.0%} of {resident.name} is on the CPU instead of the card, which slows routing."


def _leaving(snapshot: Snapshot, need: LlmNeed, policy: Policy, by_size: bool) -> Resident | None:
    if by_size:
        cards = sorted(snapshot.cards, key=snapshot.room_mib, reverse=True)
        needed_mib = need.room_mib(snapshot.residents)
        shortfalls = ((snapshot.residents_on(card), needed_mib - snapshot.room_mib(card)) for card in cards)
        return next(filter(None, (to_unload(*each, need.stuck, policy) for each in shortfalls)), None)
    allowed = [each for each in snapshot.residents if each.name not in need.stuck]
    allowed = [each for each in allowed if each.ours or policy.unload_others]
    return max(allowed, key=lambda each: (each.ours, each.vram_mib, each.size_mib), default=None)
