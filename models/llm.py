"""Asks the language model for a yes or no, or for JSON, and never lets a prompt or a reply be cut."""

import json
import math
from typing import TYPE_CHECKING, Any

from models.bookings import Bookings
from models.claim import pause_for_speech
from models.errors import BadReply, PromptTooLong, ServerFault

if TYPE_CHECKING:
    from ollama import GenerateResponse

    from models.llm_loader import LlmLoader

# The slowest that still counts as working, in tokens a second: reading the prompt, and writing the reply.
_GPU_RATES, _CPU_RATES = (200, 10), (4, 1)
BARE_ANSWER_ODDS = 3.0  # What a yes is worth when it comes with no probability.
LEAST_ANSWER_CHANCE = 0.2  # Of yes and no together. Below it, the model wanted to say something else.
_TEN_YEARS_IN_DAYS = 3650


class Llm:
    """The model as it was placed when this was made."""

    def __init__(self, loader: "LlmLoader", bookings: Bookings) -> None:
        self._loader, self._bookings = loader, bookings
        self._plan, self._model = loader.ready()

    @property
    def name(self) -> str:
        return self._plan.model

    @property
    def context(self) -> int:
        """Tokens, for prompt and reply together."""
        return self._plan.context

    @property
    def on_gpu(self) -> bool:
        resident = self._plan.resident
        return bool(resident and resident.vram_mib and resident.vram_mib >= resident.size_mib)

    def recall(self, key: str) -> Any:
        """What was remembered about this very model, under any name."""
        return self._bookings.recall(key, self._model.digest)

    def remember(self, key: str, value: Any) -> None:
        self._bookings.note(key, self._model.digest, value=value, days=_TEN_YEARS_IN_DAYS)

    def odds_of_yes(self, system: str, prompt: str) -> float | None:
        """The log odds that its first token is yes rather than no, in any spelling. None if it is neither."""
        if not self.on_gpu:
            pause_for_speech(self._bookings)
        reply = self._generate(system, prompt, 1, logprobs=True, top_logprobs=20)
        if not (tokens := reply.logprobs and reply.logprobs[0].top_logprobs):
            return {"yes": BARE_ANSWER_ODDS, "no": -BARE_ANSWER_ODDS}.get(_word(reply.response or ""))
        chances = [(_word(one.token), math.exp(min(one.logprob, 0))) for one in tokens]
        yes, no = (sum(chance for word, chance in chances if word == answer) for answer in ("yes", "no"))
        if not yes + no > LEAST_ANSWER_CHANCE:
            return None
        unlisted = max(min(1 - sum(chance for _, chance in chances), *(chance for _, chance in chances)), 1e-9)
        return math.log((yes or unlisted) / (no or unlisted))

    def ask(self, system: str, prompt: str, schema: dict[str, Any], max_tokens: int) -> Any:
        """The reply is JSON, but Ollama enforces only part of a schema: the caller validates it."""
        reply = self._generate(system, prompt, max_tokens, format=schema)
        if reply.done_reason == "length":
            raise PromptTooLong(f"{self.name} ran out of room ({max_tokens} tokens for the reply).")
        try:
            return json.loads(reply.response or "")
        except ValueError as error:
            raise BadReply(f"{self.name} did not reply with valid JSON.") from error

    def _generate(self, system: str, prompt: str, max_tokens: int, **more: Any) -> "GenerateResponse":
        reading, writing = _GPU_RATES if self.on_gpu else _CPU_RATES
        tokens = min(self.context, len((system + prompt).encode(errors="replace")) // 3)
        working_s = tokens / reading + max_tokens / writing
        # A penalty would count against whichever answer the examples gave last, and against a true quotation.
        options = {"temperature": 0, "repeat_penalty": 1, "num_predict": max_tokens}
        request = {"system": system, "prompt": prompt, "think": False, "options": options, **more}
        try:
            reply = self._loader.generate(self._plan, self._model, request, working_s)
        except ServerFault:
            self._plan, self._model = self._loader.ready()
            reply = self._loader.generate(self._plan, self._model, request, working_s)
        # An old server cuts a long prompt, and any server drops the prompt's beginning when a reply fills the context.
        if (reply.prompt_eval_count or 0) + (reply.eval_count or 0) >= self.context:
            raise PromptTooLong(f"{self.name} ran out of room ({self.context} tokens). Raise llm_context.")
        return reply


def _word(token: str) -> str:
    return "".join(filter(str.isalpha, token)).lower()
