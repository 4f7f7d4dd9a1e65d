"""Loading the language model into an Ollama that others may use too, and unloading only what ramble loaded."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import psutil

from models.bookings import Bookings
from models.cards import read_cards
from models.errors import LlmUnavailable
from models.estimate import LLM_GRAPH_MIB
from models.ollama import Installed, Ollama
from models.plan import Refuse, Unload
from models.plan_llm import LlmNeed, LlmPlan, borrow, plan_llm, spill
from models.policy import Policy
from models.snapshot import MIB, Booking, Resident, Snapshot

if TYPE_CHECKING:
    from ollama import GenerateResponse

LOAD_S = 30.0  # A cold load gets this long, and the time to read its weights from a slow disk.
DISK_MIB_PER_S = 50
UNLOAD_S = 30.0
FREED_S = 5.0  # From a model leaving Ollama's list to the driver showing its memory as free.
CLOCK_SLACK_S = 3.0


class LlmLoader:
    def __init__(self, policy: Policy, bookings: Bookings, say: Callable[[str | None], None]) -> None:
        self._policy = policy
        self._bookings = bookings
        self._say = say
        self._keep_alive_s = max(policy.idle_seconds, 1)  # Zero would unload it between two prompts.

    @cached_property
    def server(self) -> Ollama:
        return Ollama(self._policy.ollama_host, self._policy.llm)

    def residents(self) -> tuple[Resident, ...]:
        """A model is ours if it expires no later than we asked. If someone else pins or uses it, it is theirs."""
        residents = self.server.residents()
        leases, now = self._leases(), time.time()
        left_s = {name: lease["until"] + CLOCK_SLACK_S - now for name, lease in leases.items()}
        return tuple(replace(each, ours=max(each.expires_in_s, 0) < left_s.get(each.name, 0)) for each in residents)

    def need(self, model: Installed | None = None) -> LlmNeed:
        model = model or self.server.installed(self._policy.llm)
        if not model.chats:
            raise LlmUnavailable(f"{model.name} cannot generate text. Set RAMBLE_LLM to a chat model.")
        context = min(self._policy.llm_context, model.longest_context or self._policy.llm_context)
        cache_mib = context * model.kv_bytes_per_token * (_variable("OLLAMA_NUM_PARALLEL") or 1) // MIB
        recall, address = self._bookings.recall, self.server.address
        observed_mib = recall("size", address, model.weights, str(context))
        return LlmNeed(
            name=model.name,
            weights=model.weights,
            context=context,
            size_mib=observed_mib or model.weights_mib + cache_mib + LLM_GRAPH_MIB,
            free_ram_mib=psutil.virtual_memory().available // MIB if self.server.is_local else None,
            most_loaded=_variable("OLLAMA_MAX_LOADED_MODELS") or recall("most loaded", address) or 0,
            stuck=frozenset([model.name] if recall("spills with room to spare", address, model.name) else []),
        )

    def ready(self) -> tuple[LlmPlan, Installed]:
        """Plans and loads in one step. It runs for each recording, since models come and go between two."""
        try:
            model = self.server.installed(self._policy.llm)
        except LlmUnavailable as error:
            if not error.absent or not self._policy.use_resident_llm:
                raise
            plan = borrow(Snapshot(residents=self.residents()), self._policy, f"Ollama lacks {self._policy.llm}")
            if plan is None:
                raise
            model = self.server.installed(plan.model)
        else:
            plan = self._place(model)
            model = model if plan.model == model.name else self.server.installed(plan.model)
        self._say(plan.reason if plan.fallback else None)
        return plan, model

    def generate(
        self, plan: LlmPlan, model: Installed, request: dict[str, Any], working_s: float
    ) -> "GenerateResponse":
        """Only a load says how long the model is to stay. So a stay that its owner sets, even meanwhile, stands."""
        options = {"num_ctx": plan.context, **({"num_gpu": 0} if plan.on_cpu else {}), **request.get("options", {})}
        body = {**request, "model": plan.model, "options": options}
        deadline_s = LOAD_S + model.weights_mib / DISK_MIB_PER_S + working_s
        if plan.resident and not plan.resident.ours:
            return self.server.generate(body | ({"keep_alive": -1} if plan.resident.pinned else {}), deadline_s)
        name = plan.resident.name if plan.resident else plan.model
        self._lease(name, deadline_s + self._keep_alive_s)  # So that the model is known as ours if we are killed.
        try:
            return self.server.generate(
                body | ({} if plan.resident else {"keep_alive": self._keep_alive_s}), deadline_s
            )
        finally:
            self._lease(name, self._keep_alive_s)

    def unload(self, resident: Resident) -> None:
        """Returns when the memory is really free, or when waiting longer is no use."""
        before_mib = _free_mib()
        if not self.server.unload(resident.name, UNLOAD_S):
            return
        self._lease(resident.name, 0)
        if before_mib is not None and self.server.is_local:
            end = time.monotonic() + FREED_S
            while (_free_mib() or 0) < before_mib + 0.8 * resident.vram_mib and time.monotonic() < end:
                time.sleep(0.05)

    def leave(self) -> None:
        """Unloads our model, unless another living ramble used it last. What fails here, keep_alive does later."""
        with suppress(LlmUnavailable):
            users = {name: lease["pid"] for name, lease in self._leases().items()}
            done = [name for name, pid in users.items() if pid == os.getpid() or not psutil.pid_exists(pid)]
            for resident in self.residents() if done else ():
                if resident.ours and resident.name in done:
                    self.unload(resident)

    def _place(self, model: Installed) -> LlmPlan:
        need = self.need(model)
        while True:
            residents, is_local = self.residents(), self.server.is_local
            with self._bookings.locked():
                bookings = self._bookings.current()
                snapshot = replace(read_cards(), residents=residents, bookings=bookings, ollama_is_local=is_local)
                step = plan_llm(snapshot, need, self._policy)
                if isinstance(step, LlmPlan) and not step.resident:
                    slot = self._bookings.book(Booking(os.getpid(), step.card, need.card_mib))
                    break
            if isinstance(step, Refuse):
                raise LlmUnavailable(step.reason)
            if not isinstance(step, Unload):
                return step
            self._say(step.reason)
            need = replace(need, stuck=need.stuck | {step.model})
            self.unload(next(each for each in residents if each.name == step.model))
        try:
            return self._load(step, model, need, snapshot)
        finally:
            slot.close()

    def _load(self, plan: LlmPlan, model: Installed, need: LlmNeed, before: Snapshot) -> LlmPlan:
        """Then looks at what Ollama really did, and notes it for the next plan."""
        self.generate(plan, model, {}, working_s=0)
        after, address = self.residents(), self.server.address
        if (loaded := need.among(after)) is None:
            return plan
        staying = {each.name for each in before.residents if not each.ours and each.expires_in_s > LOAD_S}
        if evicted := ", ".join(sorted(staying - {each.name for each in after})):
            self._say(f"Ollama unexpectedly evicted {evicted} to load {plan.model}. ramble will allow for that.")
            if plan.on_cpu or loaded.size_mib <= need.size_mib:  # So its limit on loaded models was the cause.
                self._bookings.note("most loaded", address, value=len(before.residents), days=1)
        if loaded.vram_mib == loaded.size_mib:
            self._bookings.note("size", address, need.weights, str(need.context), value=loaded.size_mib)
        elif not plan.on_cpu and (plan.card or loaded.vram_mib):
            if any(need.card_mib <= before.room_mib(card) for card in before.cards):
                self._bookings.note("spills with room to spare", address, need.name, value=True, days=1)
            return replace(plan, resident=loaded, reason=spill(loaded), fallback=True)
        return replace(plan, resident=loaded)

    def _leases(self) -> dict[str, dict[str, Any]]:
        leases = (self._bookings.recall("leases") or {}).get(self.server.address, {})
        return {name: lease for name, lease in leases.items() if lease["until"] + CLOCK_SLACK_S > time.time()}

    def _lease(self, name: str, seconds: float) -> None:
        """Tells other ramble processes that this model is ours for so long. Zero ends that."""
        with self._bookings.locked():
            leases = {other: lease for other, lease in self._leases().items() if other != name}
            if seconds:
                leases[name] = {"until": time.time() + seconds, "pid": os.getpid()}
            servers = (self._bookings.recall("leases") or {}) | {self.server.address: leases}
            self._bookings.note("leases", value={address: held for address, held in servers.items() if held})


def _free_mib() -> int | None:
    cards = read_cards().cards
    return sum(card.free_mib for card in cards) if cards else None


def _variable(name: str) -> int:
    """A setting of the server's, if it happens to be in our environment too."""
    value = os.environ.get(name, "").strip()
    return int(value) if value.isdecimal() else 0
