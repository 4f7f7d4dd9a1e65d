"""Decides where Whisper runs. Pure: the scheduler takes the snapshot, carries out the step, and asks again."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from models.estimate import whisper_mib
from models.policy import Policy
from models.shape import Shape
from models.snapshot import HEADROOM_MIB, Card, Resident, Snapshot, gib

BATCHES = (32, 16, 8, 4, 2, 1)  # Beyond 32 a batch doubles the memory for a few percent of speed.
FULL_BATCH = 4  # Slower than 32, but loading two models in turn for every memo is slower still.
LIVE_BATCH = 4
CPU_BATCH = 8
LIVE_WAIT_S = 15.0  # For a backlog to finish its batch and make way.


@dataclass(frozen=True)
class WhisperPlan:
    device: str
    card: str | None
    compute_type: str
    batch: int
    take_turns: bool
    reason: str
    mib: int = 0
    fallback: bool = False  # Less than was hoped for, so the reason is said aloud.


@dataclass(frozen=True)
class Unload:
    model: str
    reason: str


@dataclass(frozen=True)
class Wait:
    card: str
    reason: str


@dataclass(frozen=True)
class Refuse:
    reason: str


@dataclass(frozen=True)
class Need:
    shape: Shape
    live: bool = False
    below: WhisperPlan | None = None  # The plan that has just failed.
    llm_mib: int = 0  # What the language model will want that it does not hold yet.
    corrections: Mapping[tuple[str, str], float] = field(default_factory=dict)  # By card and compute type.
    waited_s: float = 0
    stuck: frozenset[str] = frozenset()  # Models that were asked to leave once already.


@dataclass(frozen=True)
class _Size:
    compute_type: str
    batch: int
    mib: int


def plan_whisper(snapshot: Snapshot, need: Need, policy: Policy) -> WhisperPlan | Unload | Wait | Refuse:
    if policy.device == "cpu":
        return _on_cpu(need, "Whisper runs on the CPU, as the device setting asks.", fallback=False)
    cards = sorted((card for card in snapshot.cards if card.visible), key=snapshot.room_mib, reverse=True)
    if not cards:
        return without_card(snapshot.no_card, need, policy)
    sizes = {card: found for card in cards if (found := _sizes(card, need))}
    if not sizes:
        return without_card("Whisper failed on the card even at its smallest", need, policy)
    least = {card: found[-1].mib for card, found in sizes.items()}
    spoken_for = {booking.card for booking in snapshot.bookings if booking.waiting and not need.live}
    for card in sizes:
        if least[card] <= snapshot.room_mib(card) and card.uuid not in spoken_for:
            return _on_card(snapshot, card, sizes[card], need)
    return _make_room(snapshot, least, spoken_for, need, policy)


def without_card(why: str, need: Need, policy: Policy) -> WhisperPlan | Refuse:
    if policy.device == "cuda":
        return Refuse(f"{why}, and the device setting is cuda. Set it to auto to let Whisper use the CPU.")
    return _on_cpu(need, f"{why}, so Whisper runs on the CPU.", fallback=True)


def _on_cpu(need: Need, reason: str, fallback: bool) -> WhisperPlan:
    batch = max(1, need.below.batch // 2) if need.below and need.below.device == "cpu" else CPU_BATCH
    return WhisperPlan("cpu", None, "int8", batch, False, reason, fallback=fallback)


def _sizes(card: Card, need: Need) -> list[_Size]:
    """From best to least: smaller batches first, then int8. After a failure, only what is strictly smaller."""
    types = ["float16", "int8_float16"] if card.has_float16 else ["int8_float32"]
    pairs = [(kind, batch) for kind in types for batch in BATCHES if batch <= LIVE_BATCH or not need.live]
    if below := need.below:
        failed = (below.compute_type != "float16", -below.batch)
        pairs = [(kind, batch) for kind, batch in pairs if (kind != "float16", -batch) > failed]
        ceiling = whisper_mib(need.shape, below.compute_type, below.batch) if below.device == "cuda" else 0
        pairs = [pair for pair in pairs if pair[1] <= below.batch and whisper_mib(need.shape, *pair) < ceiling]
    return [
        _Size(kind, batch, math.ceil(whisper_mib(need.shape, kind, batch) * need.corrections.get((card.uuid, kind), 1)))
        for kind, batch in pairs
    ]


def _on_card(snapshot: Snapshot, card: Card, sizes: list[_Size], need: Need) -> WhisperPlan:
    room = snapshot.room_mib(card)
    fitting = [size for size in sizes if size.mib <= room]
    best_type = "float16" if card.has_float16 else "int8_float32"
    full = [size for size in fitting if size.compute_type == best_type and size.batch >= FULL_BATCH]
    llm_fits_elsewhere = any(need.llm_mib <= snapshot.room_mib(other) for other in snapshot.cards if other != card)
    llm_mib = 0 if llm_fits_elsewhere or need.llm_mib > room else need.llm_mib
    size = next((size for size in full if size.mib + llm_mib <= room), fitting[0])
    take_turns = size.mib + llm_mib > room

    takes = f"{size.compute_type} in batches of {size.batch} takes {gib(size.mib)}"
    takes += f" of the {gib(room)} to spare on {card.name}"
    smaller = not full or need.below is not None
    if smaller:
        reason = f"Whisper runs smaller {'after a failure' if need.below else 'to fit the card'}: {takes}"
    elif take_turns or (need.llm_mib > room and not llm_fits_elsewhere):
        reason = f"Whisper fits, but the language model ({gib(need.llm_mib)}) does not fit beside it: {takes}"
    else:
        reason = f"Everything fits and stays loaded: Whisper at {takes}"
    reason += "; Whisper and the language model take turns." if take_turns else "."
    return WhisperPlan("cuda", card.uuid, size.compute_type, size.batch, take_turns, reason, size.mib, smaller)


def _make_room(
    snapshot: Snapshot, least: dict[Card, int], spoken_for: set[str | None], need: Need, policy: Policy
) -> WhisperPlan | Unload | Wait | Refuse:
    short = {card: mib - snapshot.room_mib(card) for card, mib in least.items()}
    if need.waited_s < LIVE_WAIT_S:
        for card in short:
            backlogs = sum(each.mib for each in snapshot.bookings if each.card == card.uuid and not each.live)
            if card.uuid in spoken_for or (need.live and backlogs >= short[card]):
                return Wait(card.uuid, f"Live speech goes first on {card.name}; the backlog pauses for it.")
    for card in (card for card in short if card.uuid not in spoken_for):
        if leaving := to_unload(snapshot.residents_on(card), short[card], need.stuck, policy):
            return Unload(leaving.name, f"Unloading {leaving.name} from Ollama to make room for Whisper.")
    card = min(short, key=short.__getitem__)
    why = f"{card.name} has {gib(snapshot.room_mib(card))} to spare and Whisper needs {gib(least[card])}"
    if others := [each.name for each in snapshot.residents_on(card) if not each.ours and not policy.unload_others]:
        why += f" (Ollama holds {', '.join(others)}, which unload_others would let ramble unload)"
    could_ever_fit = any(mib + HEADROOM_MIB <= card.total_mib for card, mib in least.items())
    if could_ever_fit and not need.live and need.waited_s < policy.gpu_wait_seconds:
        return Wait(card.uuid, f"{why}; waiting up to {policy.gpu_wait_seconds:g} s for room.")
    return without_card(why, need, policy)


def to_unload(residents: Iterable[Resident], short_mib: int, stuck: frozenset[str], policy: Policy) -> Resident | None:
    """The next model to leave: ramble's own, else the smallest that frees enough, else the largest.

    None if unloading all that is allowed would still not be enough.
    """
    allowed = [each for each in residents if each.vram_mib and each.name not in stuck]
    allowed = sorted((each for each in allowed if each.ours or policy.unload_others), key=lambda each: each.vram_mib)
    if not allowed or sum(each.vram_mib for each in allowed) < short_mib:
        return None
    ours, enough = [each for each in allowed if each.ours], [each for each in allowed if each.vram_mib >= short_mib]
    return (ours or enough or allowed[-1:])[0]
