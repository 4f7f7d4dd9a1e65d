"""Which router serves, and what happens when Ollama cannot."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

from models import Llm, LlmUnavailable
from route.decision import Correction, Decision, Memo, Router
from route.ollama import OllamaRouter


def choose_router(
    kind: Literal["auto", "ollama", "embedded"],
    llm: Callable[[], Llm],
    warn: Callable[[str], None],
    *,
    charter: str = "",
    corrections: Sequence[Correction] = (),
) -> Router:
    """Loads nothing until the first memo. Corrections come oldest first."""
    ollama = OllamaRouter(llm, charter, corrections)
    return ollama if kind == "ollama" else _Fallback(ollama if kind == "auto" else None, corrections, warn)


def rehearse(router: Router, memo: Memo) -> None:
    """Has the embedded router, if it is the one that serves, work out what it will need for this memo.

    It remembers its models' answers. Unlike routing, this may be done for several memos at once.
    """
    if isinstance(router, _Fallback) and not router.ollama:
        router.route(memo)


class _Fallback:
    """Ollama, if given, until it first fails; the embedded router from then on."""

    def __init__(self, ollama: Router | None, corrections: Sequence[Correction], warn: Callable[[str], None]) -> None:
        self.ollama = ollama
        self._corrections = corrections
        self._warn = warn

    def route(self, memo: Memo) -> list[Decision]:
        if self.ollama:
            try:
                return self.ollama.route(memo)
            except LlmUnavailable as error:
                self.ollama = None
                self._warn(f"Routing with the embedded router. {error}")
        return self._embedded.route(memo)

    @cached_property
    def _embedded(self) -> Router:
        from route.embedded import EmbeddedRouter

        return EmbeddedRouter(self._corrections)
