"""Who holds which memory at one moment: all that a plan is made from. Sizes are in MiB."""

from dataclasses import dataclass, replace

MIB = 2**20
HEADROOM_MIB = 384  # Left alone on every card, so that a desktop can open a window.
CUDA_CONTEXT_MIB = 550  # What any process holds beside its model. Measured on an H200, and less on consumer cards.


def gib(mib: float) -> str:
    return f"{max(mib, 0) / 1024:.1f} GiB"


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    mib: int

    @property
    def is_ollama(self) -> bool:
        return self.name.startswith(("ollama", "llama-server"))


@dataclass(frozen=True)
class Card:
    uuid: str
    name: str
    total_mib: int
    free_mib: int
    processes: tuple[Process, ...] = ()  # Empty where the driver does not tell, as in many containers.
    visible: bool = True  # To ramble. Ollama has a CUDA_VISIBLE_DEVICES of its own.
    has_float16: bool = True

    def held_by(self, pid: int) -> int | None:
        return next((process.mib for process in self.processes if process.pid == pid), None)


@dataclass(frozen=True)
class Resident:
    """A model that Ollama has loaded."""

    name: str
    size_mib: int
    vram_mib: int
    context: int = 0
    expires_in_s: float = 0
    ours: bool = False  # ramble loaded it, and nobody has asked to keep it longer.
    chats: bool = True  # False for an embedding model.
    weights: str = ""  # Names that share their weights share one place in memory.

    @property
    def pinned(self) -> bool:
        return self.expires_in_s > 365 * 86400

    @property
    def tenure(self) -> str:
        return " (ramble's own)" if self.ours else " (pinned)" if self.pinned else ""


@dataclass(frozen=True)
class Booking:
    """Room that a living ramble process has claimed, or that its live speech waits for."""

    pid: int
    card: str | None  # None is the CPU.
    mib: int = 0
    live: bool = False
    waiting: bool = False
    worker: int = 0
    loaded_mib: int = 0  # What the worker surely holds, once it has run.
    active_at: float = 0
    beside_mib: int = 0  # The card's `unexplained_mib` when this was booked.


@dataclass(frozen=True)
class Snapshot:
    cards: tuple[Card, ...] = ()
    residents: tuple[Resident, ...] = ()
    bookings: tuple[Booking, ...] = ()
    ollama_is_local: bool = True
    no_card: str = "No NVIDIA card was found"  # Why, if no card is visible.
    driver_failed: bool = False

    def promised_mib(self, card: Card) -> int:
        """Claimed but not yet taken, so the driver still counts it as free."""
        claims = [booking for booking in self.bookings if booking.card == card.uuid and not booking.waiting]
        promised = sum(max(0, claim.mib - (card.held_by(claim.worker) or claim.loaded_mib)) for claim in claims)
        # Under WSL2 and in containers the driver cannot say what a worker holds. It is then taken to hold all the
        # memory that has come into use since it was booked.
        if unnamed := [claim for claim in claims if claim.worker and card.held_by(claim.worker) is None]:
            gone = self.unexplained_mib(card) - min(claim.beside_mib for claim in unnamed)
            held = min(gone, sum(claim.mib for claim in unnamed))
            promised -= max(0, held - sum(claim.loaded_mib for claim in unnamed))
        return promised

    def unexplained_mib(self, card: Card) -> int:
        """In use, and not by Ollama."""
        ollama_mib = sum(each.vram_mib + CUDA_CONTEXT_MIB for each in self.residents_on(card))
        return card.total_mib - card.free_mib - ollama_mib

    def room_mib(self, card: Card) -> int:
        return card.free_mib - self.promised_mib(card) - HEADROOM_MIB

    def residents_on(self, card: Card) -> list[Resident]:
        """Ollama does not say which card a model is on, so it is matched to the runner nearest in size."""
        runners = [(each, process) for each in self.cards for process in each.processes if process.is_ollama]

        def home(resident: Resident) -> Card | None:
            if runners:
                return min(runners, key=lambda runner: abs(runner[1].mib - resident.vram_mib))[0]
            return min(self.cards, key=lambda each: each.free_mib - each.total_mib)

        used_mib = card.total_mib - card.free_mib
        here = [each for each in self.residents if self.ollama_is_local and each.vram_mib and home(each) == card]
        return [replace(each, vram_mib=min(each.vram_mib, used_mib)) for each in here]

    def holders(self, card: Card) -> list[tuple[str, int]]:
        """The whole card by name and size, ending with what is free."""
        residents = self.residents_on(card)
        workers = {booking.worker: booking for booking in self.bookings}
        named = [(f"Ollama: {each.name}{each.tenure}", each.vram_mib) for each in residents]
        for process in card.processes:
            if residents and (process.is_ollama or not process.name):  # A nameless one may be Ollama's.
                continue
            if process.pid in workers:
                kind = "live speech" if workers[process.pid].live else "backlog"
                named.append((f"ramble: Whisper, {kind} (pid {process.pid})", process.mib))
            else:
                named.append((f"{process.name or 'a program'} (pid {process.pid})", process.mib))
        used_mib, promised_mib = card.total_mib - card.free_mib, min(self.promised_mib(card), card.free_mib)
        named.sort(key=lambda holder: -holder[1])
        named.append(("the driver and others", used_mib - sum(mib for _, mib in named)))
        named.append(("ramble: claimed, not yet in use", promised_mib))
        return [*(holder for holder in named if holder[1] > 0), ("free", card.free_mib - promised_mib)]
