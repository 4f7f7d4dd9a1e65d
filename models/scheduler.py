"""Carries out plans."""

from collections.abc import Callable
from dataclasses import dataclass

from models.errors import LlmUnavailable, ModelError
from models.plan import WhisperPlan
from models.policy import Policy
from models.whisper import Whisper, find_whisper


@dataclass
class Claim:
    whisper: Whisper
    plan: WhisperPlan

    def started(self, pid: int) -> None:
        pass

    def wanted(self) -> bool:
        return False

    def release(self) -> None:
        pass


class Scheduler:
    def __init__(self, policy: Policy, warn: Callable[[str], None]) -> None:
        self.policy = policy
        self._warn = warn

    def claim_whisper(self, name: str | None, *, live: bool = False, below: WhisperPlan | None = None) -> Claim:
        if self.policy.device == "cuda":
            raise ModelError("No NVIDIA card was found.")
        batch = max(1, below.batch // 2) if below else 8
        return Claim(find_whisper(name or "small"), WhisperPlan("cpu", None, "int8", batch, False, "No NVIDIA card."))

    def give_up_cuda(self, why: str) -> None:
        self._warn(why)

    def llm(self) -> None:
        raise LlmUnavailable("Ollama is not running.", absent=True)

    def release(self) -> None:
        pass
