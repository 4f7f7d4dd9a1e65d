"""The embedded router: turns its models' chances into decisions, with doubt going to the journal.

Given an adviser, it first lets a language model weigh in on the chances that are in doubt.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from route import changes
from route.advice import Adviser
from route.changes import Chances
from route.decision import Correction, Decision, Memo, Piece, Route, Said, Suggestion, Suggests, Words
from route.items import piece_id, text_of
from route.judge import Judge, Setting, Verdict
from route.language import LANGUAGES, Lexicon
from route.lessons import Answers, Lessons
from route.live import Live
from route.pieces import clauses, piece_text, split
from route.reader import News, Passage, Task
from route.speech import CURRENT_FOR
from route.tasks import named_most, names_apart, task
from route.words import holds_figure, points_back, words

BY = "embedded"

# The least chance at which each is done, chosen on the tuning fortnights, the shipped set and the validation sets.
STATE_ABOVE = 0.5
DISCARD_ABOVE = 0.78
ASK_ABOVE = 0.35  # Whether it is a task.
REPEAT_ABOVE = 0.5
LEAN_ABOVE, LEAN_POINTING_BACK_ABOVE = 0.6, 0.2
WHOLE_TASK_ABOVE = 0.7  # Beside a close, when no part of the sentence is a task alone.
FOREIGN_STATE_ABOVE = 0.8
FOREIGN_STATE, FOREIGN_CLOSES = 0.55, 0.2  # Where a language model starts from, in a language unknown here.

# Shares of known words: below the first it closes nothing, and below the second it discards nothing.
UNDERSTOOD = 0.5
FLUENT = 0.8

LONGEST_DISCARD_WORDS = 50


class EmbeddedRouter:
    def __init__(self, corrections: Sequence[Correction] = ()) -> None:
        self._judge = judge = Judge()
        self._lexicon = Lexicon({code: judge.classifier.words(code) for code in LANGUAGES})
        self._lessons = Lessons([(judge.opinion(one.text), one.route) for one in corrections if not one.item])
        self._answers = Answers(corrections, judge.item)

    def route(self, memo: Memo, adviser: Adviser | None = None) -> list[Decision]:
        live, familiar = Live(memo.items), self._familiarity(memo)
        texts = [None, *(said.text for said in memo.utterances), None]
        decisions, setting, since = [], Setting(), 0
        for position, said in enumerate(memo.utterances):
            memo.progress(position)
            setting = setting if setting.current in live.texts and position - since <= CURRENT_FOR else Setting()
            setting = replace(setting, before=texts[position], after=texts[position + 2])
            decision = self._decide(said, setting, live, familiar, adviser)
            _apply(decision, said, setting.before or "", live)
            if decision.route is Route.STATE:
                item = decision.repeats or decision.moves or piece_id(said.id, len(decision.pieces) - 1)
                setting = setting if item == setting.current else Setting(current=item, brought_up_by=said.text)
                since = position
            decisions.append(replace(decision, by=(adviser and adviser.take_credit()) or BY))
        return decisions

    def _decide(self, said: Said, setting: Setting, live: Live, familiar: float, adviser: Adviser | None) -> Decision:
        judge, understood = self._judge, familiar >= UNDERSTOOD
        ruled = said.route or self._lessons.ruling(said.text)
        if understood:
            verdict = judge.verdict(said.text, setting, live, commanded=ruled is Route.STATE)
        else:
            verdict = judge.glance(said.text, setting)
            verdict = _open_minded(said, verdict, live) if adviser else verdict
        chances, news = verdict.routes, verdict.news
        if adviser:
            news = adviser.news(said.text, news, live.texts, may_close=understood)
            if not (ruled or changes.closed(news)):
                chances = adviser.routes(said.text, chances)
        route, sentence = ruled or self._choose(said.text, chances, familiar), judge.opinion(said.text)
        if adviser and route is Route.STATE and not changes.closed(news):
            news = adviser.repeats(said.text, news, live.texts)
        news = {item: self._answers.applied(sentence, judge.item(live.texts[item]), news[item]) for item in news}
        verdict = replace(verdict, routes=chances, news=news)

        if ruled in (None, Route.JOURNAL) and changes.closed(news):
            return self._closing(said, replace(verdict, new=0) if ruled else verdict, live)
        if ruled in (None, Route.STATE) and (moves := changes.moved(news)):
            return Decision(Route.STATE, BY, news[moves].moves, moves=moves)
        suggests = changes.suggested(news) if ruled in (None, Route.JOURNAL) else None
        if route is Route.STATE:
            tasks = (adviser.split if adviser else split)(said.spoken or said.text)
            if len(tasks) < 2 and (item := _repeated(news)):
                return Decision(route, BY, news[item].repeats, repeats=item, suggests=suggests)
            return self._opening(said, verdict, tasks, live)
        unsure = route is Route.JOURNAL and understood and not ruled and chances[Route.STATE] > ASK_ABOVE
        if unsure and not (suggests or self._lessons.follow(sentence) or _repeated(news)):
            suggests = Suggestion(Suggests.OPEN)
        return Decision(Route.JOURNAL if suggests else route, BY, chances[route], suggests=suggests)

    def _opening(self, said: Said, verdict: Verdict, tasks: Sequence[Words], live: Live) -> Decision:
        pieces = tuple(self._piece(said, Piece(one), live) for one in tasks) or (Piece(),)
        from_the_start = not pieces[0].words or pieces[0].words[0][0] == 0  # Else its own sentence has what it needs.
        leans = verdict.leans > (LEAN_POINTING_BACK_ABOVE if points_back(said.text) and not said.route else LEAN_ABOVE)
        return Decision(Route.STATE, BY, verdict.routes[Route.STATE], leans=leans and from_the_start, pieces=pieces)

    def _closing(self, said: Said, verdict: Verdict, live: Live) -> Decision:
        news = verdict.news
        closes: list[str] = []
        for item in changes.closed(news):
            if all(names_apart(said.text, live.texts[item], live.texts[other]) for other in closes):
                closes.append(item)
        pieces = self._tasks_beside(said, closes, live) if verdict.new > ASK_ABOVE else ()
        pieces = pieces or ((Piece(),) if verdict.new > WHOLE_TASK_ABOVE else ())
        route, dropped = Route.STATE if pieces else Route.JOURNAL, all(news[item].dropped > 0.5 for item in closes)
        return Decision(route, BY, news[closes[-1]].closes, tuple(closes), dropped=dropped, pieces=pieces)

    def _tasks_beside(self, said: Said, closes: Sequence[str], live: Live) -> tuple[Piece, ...]:
        """The parts of a sentence that are tasks, and no news of what it closes."""
        spoken, closed = said.spoken or said.text, tuple(live.texts[item] for item in closes)
        spans, pieces = clauses(spoken), []
        for part in (split(spoken) or [(span,) for span in spans]) if len(spans) > 1 else ():
            asks, told = self._judge.read(Passage(piece_text(spoken, part) + ".", items=closed))
            if asks[Task.NEW : Task.AGAIN].sum() > STATE_ABOVE and told[:, News.DONE].max() < 0.5:
                piece = self._piece(said, Piece(part), live)
                pieces.append(replace(piece, repeats=None) if piece.repeats in closes else piece)
        if len(pieces) == 1 and not pieces[0].repeats and points_back(text_of(spoken, pieces[0])):
            return (Piece(),)  # "I have to collect it" needs the rest.
        return tuple(pieces)

    def _piece(self, said: Said, piece: Piece, live: Live) -> Piece:
        """With the item that it repeats, if any."""
        text = text_of(said.spoken or said.text, piece)
        same = next((item for item, wording in live.shortlist(text).items() if task(wording) == task(text)), None)
        if same or not live.texts:
            return replace(piece, repeats=same)
        return replace(piece, repeats=_repeated(self._judge.verdict(text + ".", Setting(), live).news))

    def _familiarity(self, memo: Memo) -> float:
        """From 0 to 1. Whisper's verdict on the language stands, unless most of the words belie it."""
        share = self._lexicon.share(" ".join(said.text for said in memo.utterances))
        if memo.language is None:
            return share
        return float(memo.language in LANGUAGES and share >= UNDERSTOOD)

    def _choose(self, text: str, chances: Mapping[Route, float], familiar: float) -> Route:
        if familiar < UNDERSTOOD:
            return Route.STATE if chances[Route.STATE] > FOREIGN_STATE_ABOVE else Route.JOURNAL
        disposable = self._lexicon.share(text) >= UNDERSTOOD and len(words(text)) <= LONGEST_DISCARD_WORDS
        taught = self._lessons.follow(self._judge.opinion(text))
        if taught and (disposable or taught is not Route.DISCARD):
            return taught
        if disposable and familiar >= FLUENT and chances[Route.DISCARD] > DISCARD_ABOVE and not holds_figure(text):
            return Route.DISCARD
        return Route.STATE if chances[Route.STATE] > STATE_ABOVE else Route.JOURNAL


def _open_minded(said: Said, verdict: Verdict, live: Live) -> Verdict:
    """In a language that only the language model may know: chances that its answer can tip."""
    state, items = max(verdict.routes[Route.STATE], FOREIGN_STATE), live.shortlist(said.text)
    named = named_most(said.text, list(items.values()))
    news = {} if named is None else {list(items)[named]: Chances(closes=FOREIGN_CLOSES)}
    return Verdict({Route.JOURNAL: 1 - state, Route.STATE: state, Route.DISCARD: 0}, news)


def _repeated(news: Mapping[str, Chances]) -> str | None:
    item = max(news, key=lambda item: news[item].repeats, default=None)
    return item if item and news[item].repeats > REPEAT_ABOVE else None


def _apply(decision: Decision, said: Said, before: str, live: Live) -> None:
    for item in decision.closes:
        live.remove(item)
    for position, piece in enumerate(decision.pieces):
        text = text_of(said.spoken or said.text, piece) if piece.words else said.text
        if not piece.repeats:
            live.add(piece_id(said.id, position), f"{before} {text}" if decision.leans and not position else text)
