"""Makes models ready: takes a snapshot, asks for a plan, carries out one step, and asks again."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from models.bookings import Bookings, Slot
from models.claim import CPU_PAUSE_S, Claim, correction, pause_for_speech
from models.cuda import explain_failure
from models.errors import LlmUnavailable, ModelError
from models.estimate import COMPUTE_TYPES
from models.llm import Llm
from models.plan import Need, Refuse, Unload, Wait, WhisperPlan, plan_whisper, without_card
from models.plan_llm import LlmNeed, LlmPlan, plan_llm
from models.policy import Policy
from models.snapshot import Booking, Resident, Snapshot
from models.whisper_files import Whisper, cached_whisper, find_whisper, foresee

if TYPE_CHECKING:
    from models.llm_loader import LlmLoader

GPU_DEFAULT, CPU_DEFAULT = "turbo", "small"
POLL_S = 0.2
RETRY_CUDA_S = 240.0  # Less than the usual idle time, so that the worker after a rest tries the card again.


@dataclass(frozen=True)
class Survey:
    """What would happen now. `llm` is None when routing does not use Ollama."""

    snapshot: Snapshot
    whisper_name: str
    whisper: WhisperPlan | Unload | Wait | Refuse
    llm: LlmPlan | Unload | Refuse | None


class Scheduler:
    def __init__(self, policy: Policy, warn: Callable[[str], None]) -> None:
        self.policy = policy
        self._warn = warn
        self._said: dict[str, str | None] = {}
        self._bookings = Bookings()
        self._current_loader: LlmLoader | None = None
        self._cuda_failure, self._retry_cuda_at = "", 0.0
        self._waited_in_vain = False  # If so, this run's later workers go to the CPU without waiting for the card.

    @property
    def cuda_failure(self) -> str | None:
        """Why the card is being left alone for now."""
        return self._cuda_failure if time.monotonic() < self._retry_cuda_at else None

    def claim_whisper(self, name: str | None, *, live: bool = False, below: WhisperPlan | None = None) -> Claim:
        """Books room for one worker. Without a name: turbo on a card, small on the CPU."""
        whisper = find_whisper(name) if name else None
        plan, slot = self._book(name, live, below)
        try:
            self._say("whisper", plan.reason if plan.fallback else None)
            whisper = whisper or self._default(plan)
            paused = plan.card is None and not live and pause_for_speech(self._bookings)
        except BaseException:
            slot.close()
            raise
        return Claim(whisper, plan, self._bookings, slot, keep_s=CPU_PAUSE_S if paused else 0)

    def give_up_cuda(self, why: str) -> None:
        """A real inference failed on the card, and not for lack of memory."""
        self._cuda_failure, self._retry_cuda_at = explain_failure(why), time.monotonic() + RETRY_CUDA_S
        if self.policy.device == "cuda":
            raise ModelError(f"{self._cuda_failure}. Set the device to auto to let Whisper use the CPU.")
        self._say("whisper", f"{self._cuda_failure}, so Whisper runs on the CPU.")

    def llm(self) -> Llm:
        """Plans and loads. Call it once for a recording, or a question of the owner's."""
        llm = Llm(self._loader, self._bookings)
        if llm.on_gpu and not self.llm_has_run_on_gpu:
            self._bookings.note(*self._gpu_note, value=True)
        return llm

    @property
    def llm_has_run_on_gpu(self) -> bool:
        """Lately. This is known without a call to Ollama, which may be on another host."""
        return bool(self._bookings.recall(*self._gpu_note))

    @property
    def _gpu_note(self) -> tuple[str, ...]:
        return "ran on a GPU", self.policy.llm

    def release(self) -> None:
        """Ends a run: unloads ramble's own language model, and gives a silent server or a full card another chance."""
        if self._bookings.recall("leases"):
            self._loader.leave()
        self._current_loader, self._waited_in_vain = None, False

    def survey(self, name: str | None) -> Survey:
        """Loads, unloads and downloads nothing."""
        residents, llm_need = self._ask_ollama()
        with self._bookings.locked():
            snapshot = self._snapshot(residents)
        if residents or llm_need:
            snapshot = replace(snapshot, ollama_is_local=self._loader.server.is_local)
        step = self._step(snapshot, self._need(name, snapshot, llm_need))
        on_cpu = isinstance(step, WhisperPlan) and step.card is None
        llm: LlmPlan | Unload | Refuse | None = None
        if self.policy.uses_llm:
            try:
                llm = plan_llm(snapshot, llm_need or self._loader.need(), self.policy)
            except LlmUnavailable as error:
                llm = Refuse(str(error))
        return Survey(snapshot, foresee(name or (CPU_DEFAULT if on_cpu else GPU_DEFAULT))[0], step, llm)

    @property
    def _loader(self) -> "LlmLoader":
        if self._current_loader is None:
            from models.llm_loader import LlmLoader

            self._current_loader = LlmLoader(self.policy, self._bookings, lambda message: self._say("llm", message))
        return self._current_loader

    def _book(self, name: str | None, live: bool, below: WhisperPlan | None) -> tuple[WhisperPlan, Slot]:
        started, stuck, said = time.monotonic(), frozenset[str](), False
        queued: Slot | None = None
        may_use_card = self.policy.device != "cpu" and not self.cuda_failure
        may_use_card = may_use_card and any(card.visible for card in self._snapshot(()).cards)
        with ExitStack() as stack:
            while True:
                residents, llm_need = self._ask_ollama(only_local=True) if may_use_card else ((), None)
                waited_s = time.monotonic() - started
                with self._bookings.locked():
                    snapshot = self._snapshot(residents)
                    need = self._need(name, snapshot, llm_need)
                    step = self._step(snapshot, replace(need, live=live, below=below, waited_s=waited_s, stuck=stuck))
                    if isinstance(step, WhisperPlan):
                        self._waited_in_vain = step.card is None and (self._waited_in_vain or said)
                        beside_mib = sum(snapshot.unexplained_mib(on) for on in snapshot.cards if on.uuid == step.card)
                        booking = Booking(os.getpid(), step.card, step.mib, live, beside_mib=beside_mib)
                        return step, self._bookings.book(replace(booking, active_at=time.time()))
                    if isinstance(step, Wait) and live and not queued:
                        queued = self._bookings.book(Booking(os.getpid(), step.card, live=True, waiting=True))
                        stack.callback(queued.close)
                if isinstance(step, Refuse):
                    raise ModelError(step.reason)
                if isinstance(step, Unload):
                    self._say("whisper", step.reason)
                    stuck |= {step.model}
                    with suppress(LlmUnavailable):
                        self._loader.unload(next(each for each in residents if each.name == step.model))
                    continue
                if not said:
                    self._say("whisper", step.reason)
                said = True
                time.sleep(POLL_S)

    def _ask_ollama(self, only_local: bool = False) -> tuple[tuple[Resident, ...], LlmNeed | None]:
        """A failing Ollama is ignored here, so that Whisper still gets a plan. The router reports the failure."""
        residents: tuple[Resident, ...] = ()
        need = None
        with suppress(LlmUnavailable):
            if self._loader.server.is_local or not only_local:
                residents = self._loader.residents()
                need = self._loader.need() if self.policy.uses_llm else None
        return residents, need

    def _snapshot(self, residents: tuple[Resident, ...]) -> Snapshot:
        from models.cards import read_cards

        bookings = self._bookings.current()  # First: a model that finishes loading in between is then still counted.
        return replace(read_cards(), residents=residents, bookings=bookings)

    def _need(self, name: str | None, snapshot: Snapshot, llm: LlmNeed | None) -> Need:
        label, shape = foresee(name or GPU_DEFAULT)
        pairs = [(card.uuid, compute_type) for card in snapshot.cards for compute_type in COMPUTE_TYPES]
        corrections = {pair: correction(self._bookings, label, *pair) for pair in pairs}
        to_load = llm and snapshot.ollama_is_local and not llm.among(snapshot.residents)
        return Need(shape, llm_mib=llm.room_mib(snapshot.residents) if llm and to_load else 0, corrections=corrections)

    def _step(self, snapshot: Snapshot, need: Need) -> WhisperPlan | Unload | Wait | Refuse:
        if failure := self.cuda_failure:
            return without_card(failure, need, self.policy)
        policy = replace(self.policy, gpu_wait_seconds=0) if self._waited_in_vain else self.policy
        return plan_whisper(snapshot, need, policy)

    def _default(self, plan: WhisperPlan) -> Whisper:
        """Offline, the default that is already in the cache beats no transcript."""
        wanted, other = (GPU_DEFAULT, CPU_DEFAULT) if plan.card else (CPU_DEFAULT, GPU_DEFAULT)
        try:
            return find_whisper(wanted)
        except ModelError as error:
            if (whisper := cached_whisper(other)) is None:
                raise
            self._say("default", f"{error} Using {whisper.name} meanwhile.")
            return whisper

    def _say(self, topic: str, message: str | None) -> None:
        """Once, until something else happens. None means that all is well again."""
        if message and message != self._said.get(topic):
            self._warn(message)
        self._said[topic] = message
