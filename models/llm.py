"""Asks the language model for JSON, and never lets a prompt or a reply be cut."""

import json
from typing import TYPE_CHECKING, Any

from models.errors import BadReply, PromptTooLong, ServerFault

if TYPE_CHECKING:
    from models.llm_loader import LlmLoader

# The slowest that still counts as working, in tokens a second: reading the prompt, and writing the reply.
_GPU_RATES, _CPU_RATES = (200, 10), (10, 2)


class Llm:
    def __init__(self, loader: "LlmLoader") -> None:
        self._loader = loader
        self._plan = loader.ready()

    @property
    def name(self) -> str:
        return self._plan.model

    @property
    def context(self) -> int:
        """Tokens, for prompt and reply together."""
        return self._plan.context

    def ask(self, system: str, prompt: str, schema: dict[str, Any], max_tokens: int) -> Any:
        """The reply is JSON, but Ollama enforces only part of a schema: the caller validates it."""
        try:
            reply = self._generate(system, prompt, schema, max_tokens)
        except ServerFault:
            reply = self._generate(system, prompt, schema, max_tokens)
        # An old server ignores `truncate` and cuts the prompt. It then reports having read exactly a full context.
        if reply.get("done_reason") == "length" or reply.get("prompt_eval_count") == self.context:
            raise PromptTooLong(f"{self.name} ran out of room ({self.context} tokens, {max_tokens} for the reply).")
        try:
            return json.loads(reply["response"])
        except (KeyError, TypeError, ValueError) as error:
            raise BadReply(f"{self.name} did not reply with valid JSON.") from error

    def _generate(self, system: str, prompt: str, schema: dict[str, Any], max_tokens: int) -> dict[str, Any]:
        """Through /api/generate: with thinking off, /api/chat drops the schema for some models."""
        self._plan = self._loader.ready()
        resident = self._plan.resident
        reading, writing = _GPU_RATES if resident and resident.vram_mib >= resident.size_mib else _CPU_RATES
        tokens = min(self.context, len((system + prompt).encode(errors="replace")) // 3)
        request = {"system": system, "prompt": prompt, "format": schema, "think": False}
        request |= {"truncate": False, "shift": False, "options": {"temperature": 0, "num_predict": max_tokens}}
        return self._loader.generate(self._plan, request, tokens / reading + max_tokens / writing)
