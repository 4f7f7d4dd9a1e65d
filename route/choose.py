"""Which models route: the embedded router always, and the language model where it has earned a say."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from models import BadReply, Llm, LlmUnavailable, Scheduler
from route.advice import Adviser, Tally
from route.decision import Correction, Decision, Memo
from route.prompt import Kind
from route.self_test import AT_ITS_WORD, Marks, known_marks, take_test, verdict

if TYPE_CHECKING:
    from route.embedded import EmbeddedRouter


def asks_everything(kind: str, llm: Llm) -> bool:
    """Otherwise the language model is asked only what is in doubt."""
    return llm.on_gpu or kind == "ollama"


class ChosenRouter:
    """Serves one run, and loads nothing until the first memo.

    Under `auto`, `fell_back` is told why the language model has no say, and the embedded router finishes the run.
    `say` is told of the self-test. Corrections come oldest first. A `live` take waits for no CPU, and for no test.
    """

    def __init__(
        self,
        kind: Literal["auto", "ollama", "embedded"],
        scheduler: Scheduler,
        fell_back: Callable[[str], None],
        *,
        say: Callable[[str], None] = lambda _: None,
        charter: str = "",
        corrections: Sequence[Correction] = (),
        live: bool = False,
    ) -> None:
        self._kind, self._scheduler, self._fell_back, self._say = kind, scheduler, fell_back, say
        self._charter, self._corrections, self._live = charter, corrections, live
        self._warned = False
        self.alone = kind == "embedded" or (kind == "auto" and live and not scheduler.llm_has_run_on_gpu)
        self.tally = Tally()

    def route(self, memo: Memo) -> list[Decision]:
        if not self.alone:
            try:
                if adviser := self._adviser():
                    self.tally.sentences += len(memo.utterances)
                    return self._embedded.route(memo, adviser)
            except LlmUnavailable as error:
                if self._kind == "ollama":
                    raise
                self._fell_back(f"Routing with the embedded router. {error}")
            self.alone = True
        return self._embedded.route(memo)

    def rehearse(self, memo: Memo) -> None:
        """Has the embedded router's models work out, and remember, what they will need for this memo.

        Unlike routing, this may be done for several memos at once.
        """
        self._embedded.route(memo)

    def _adviser(self) -> Adviser | None:
        llm = self._scheduler.llm()
        marks = known_marks(llm) if self._live else take_test(llm, self._say)
        trusted = {kind: mark for kind, mark in marks.items() if mark.passed}
        if self._kind == "ollama":
            self._object(llm.name, marks)
            trusted = dict.fromkeys(Kind, AT_ITS_WORD) | trusted
        elif self._live and not (llm.on_gpu and len(marks) == len(Kind)):
            return None
        elif not trusted:
            raise BadReply(f"{verdict(llm.name, marks)} `ramble doctor` shows how; try another --llm.")
        thorough = asks_everything(self._kind, llm)
        return Adviser(llm, trusted, self.tally, self._charter, self._corrections, thorough=thorough)

    def _object(self, name: str, marks: Marks) -> None:
        """To a model that is used although it failed."""
        if marks and all(mark.unanswered == mark.asked for mark in marks.values()):
            raise BadReply(f"{name} answers neither yes nor no. Try another --llm.")
        if not (self._warned or all(mark.passed for mark in marks.values())):
            self._warned = True
            self._say(f"{verdict(name, marks)} It is asked everything all the same, since the router is ollama.")

    @cached_property
    def _embedded(self) -> "EmbeddedRouter":
        from route.embedded import EmbeddedRouter

        return EmbeddedRouter(self._corrections)
