"""The embedded router: turns the classifier's chances into decisions, with doubt going to the journal.

Given an adviser, it first lets a language model weigh in on the chances that are in doubt.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from models.embedder import Embedder, Floats, shared_embedder
from route import changes
from route.advice import Adviser
from route.changes import Chances
from route.classifier import Classifier, Opinion
from route.decision import Correction, Decision, Memo, Piece, Route, Said, Suggestion, Suggests
from route.features import Reading
from route.items import piece_id, text_of
from route.language import LANGUAGES, Lexicon
from route.lessons import Answers, Lessons
from route.live import Live
from route.news import CLOSING, News, NewsReader
from route.pieces import clauses, piece_text, split
from route.speech import CURRENT_FOR, Part, Speech, context
from route.tasks import named_most, names_apart, task
from route.words import holds_figure, points_back, words

BY = "embedded"

# How much the speech network counts for against the classifier, in choosing a route.
SPEECH_COUNTS = 0.5
DISCARD_LEAD = 0.15  # The most that the classifier adds, since it cannot tell a piece of a keeper from a false start.
# The same for the log odds of closing, from the news network and from the classifier. Fitted to held-out memos.
NEWS_COUNTS, LINK_COUNTS, CLOSING_BIAS = 0.9, 0.45, -0.7
OPEN_COUNTS = 0.7  # Towards a repeat. A new task that is taken for one is lost to the list.
DROPPED_ODDS, STRUCK_ODDS = 2.0, 4.0  # In place of the classifier's, which has learnt little of these.

# The least chance at which each is done, chosen on the shipped set and scripts/router/validation.jsonl.
STATE_ABOVE = 0.5
DISCARD_ABOVE = 0.78
ASK_ABOVE = 0.35  # Whether it is a task.
REPEAT_ABOVE = 0.6
CIRCLE_ABOVE = 0.5
LEAN_ABOVE = 0.3
FOREIGN_STATE_ABOVE = 0.8
FOREIGN_STATE, FOREIGN_CLOSES = 0.55, 0.2  # Where a language model starts from, in a language unknown here.
REST_AGREES_ABOVE = 0.7
CLAUSE_TASK_ABOVE = 0.8
APART_ABOVE = 0.4

NEAR, MOST_NEAR = 0.2, 4  # The items that a sentence may be news of, by the cosine of their embeddings.

# Shares of known words: below the first it closes nothing, and below the second it discards nothing.
UNDERSTOOD = 0.5
FLUENT = 0.8

LONGEST_DISCARD_WORDS = 50
SAME_MEANING, SAME_KIND = 0.9, 0.3


@cache
def _shipped() -> tuple[Classifier, Embedder, Speech, NewsReader]:
    """Loaded once in a process: a watcher or a listener makes a new router for every filing."""
    classifier = Classifier.load()
    return classifier, shared_embedder(), Speech.load(), NewsReader(classifier.weights["rarity"])


class EmbeddedRouter:
    def __init__(
        self,
        corrections: Sequence[Correction] = (),
        classifier: Classifier | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._classifier = classifier or _shipped()[0]
        self._embedder = embedder or _shipped()[1]
        self._speech, self._reader = _shipped()[2:]
        self._lexicon = Lexicon({code: self._classifier.words(code) for code in LANGUAGES})
        self._lessons = Lessons([(self._form_opinion(one.text), one.route) for one in corrections if not one.item])
        self._opinion = lru_cache(maxsize=512)(self._form_opinion)  # Enough for the memos that are read ahead.
        self._item = lru_cache(maxsize=1024)(self._form_opinion)  # Live items come back often. About 200 kB each.
        self._answers = Answers(corrections, self._item)

    def route(self, memo: Memo, adviser: Adviser | None = None) -> list[Decision]:
        live = Live(memo.items)
        familiar = self._familiarity(memo)
        decisions = []
        current: tuple[str, Reading] | None = None  # The item just spoken of, and the sentence that brought it up.
        since = 0
        for position, said in enumerate(memo.utterances):
            memo.progress(position)
            current = current if current and current[0] in live.texts and position - since <= CURRENT_FOR else None
            around = [self._opinion(one.text) for one in memo.utterances[max(0, position - 1) : position + 2]]
            own = min(position, 1)
            sentence, items = around[own], self._shortlist(said.text, live) if familiar >= UNDERSTOOD else {}
            links = self._classifier.links(sentence, list(items.values()))
            before, after = (around[n].reading if 0 <= n < len(around) else None for n in (own - 1, own + 1))
            setting = context(sentence.reading, before, after, current[1] if current else None)
            parts = self._speech.parts(sentence.reading, setting)
            chances = _chances(self._classifier.routes(around, own, links), parts)
            ruled = said.route or self._lessons.ruling(said.text)
            news = self._news(said, items, links)
            if adviser and familiar < UNDERSTOOD:
                chances, news = self._open_minded(said, chances, live)
            if adviser:
                news = adviser.news(said.text, news, live.texts, may_close=familiar >= UNDERSTOOD)
                if not (ruled or changes.closed(news, opens=False)):
                    chances = adviser.routes(said.text, chances)
            route = ruled or self._choose(sentence, chances, familiar)
            if adviser and route is Route.STATE and not changes.closed(news, opens=False):
                news = adviser.repeats(said.text, news, live.texts)
            news = {item: self._answers.applied(sentence, self._item(live.texts[item]), news[item]) for item in news}
            circled = current[0] if current and familiar >= UNDERSTOOD and not said.route else None
            decision = _decision(route, chances[route], parts, news, circled, commanded=bool(said.route))
            decision = self._with_news(said, decision, news, live, ruled, adviser)
            if decision == Decision(Route.JOURNAL, BY, chances[route]) and not ruled and familiar >= UNDERSTOOD:
                unsure = chances[Route.STATE] > ASK_ABOVE and not self._lessons.follow(sentence) and not _repeated(news)
                decision = replace(decision, suggests=Suggestion(Suggests.OPEN) if unsure else None)
            _apply(decision, said, before.text if before else "", live)
            if decision.route is Route.STATE:
                item, since = decision.repeats or decision.moves or said.id, position
                current = current if current and current[0] == item else (item, sentence.reading)
                current = None if len(decision.pieces) > 1 else current
            decisions.append(replace(decision, by=(adviser and adviser.take_credit()) or BY))
        return decisions

    def _open_minded(
        self, said: Said, chances: Mapping[Route, float], live: Live
    ) -> tuple[dict[Route, float], dict[str, Chances]]:
        """In a language that only the language model may know: chances that its answer can tip."""
        state, items = max(chances[Route.STATE], FOREIGN_STATE), live.shortlist(said.text)
        named = named_most(said.text, list(items.values()))
        news = {} if named is None else {list(items)[named]: Chances(closes=FOREIGN_CLOSES)}
        return {Route.JOURNAL: 1 - state, Route.STATE: state, Route.DISCARD: 0}, news

    def _shortlist(self, text: str, live: Live) -> dict[str, Opinion]:
        return {item: self._item(wording) for item, wording in live.shortlist(text).items()}

    def _news(self, said: Said, items: Mapping[str, Opinion], links: Floats) -> dict[str, Chances]:
        sentence = self._opinion(said.text)
        meaning = sentence.reading.tokens.embedding
        near = {item: float(one.reading.tokens.embedding @ meaning) for item, one in items.items()}
        nearest = [item for item in sorted(near, key=near.__getitem__)[-MOST_NEAR:] if near[item] > NEAR]
        news = {item: Chances(repeats=float(link[1])) for item, link in zip(items, links, strict=True)}
        for (item, opinion), link in zip(items.items(), links, strict=True):
            if item in nearest:
                read = self._reader.chances(sentence.reading, opinion.reading)
                closes = 0 if _restates(sentence, opinion) else self._closing(said, opinion, read, link[0])
                dropped = float(read[News.DROPPED] / read[CLOSING].sum())
                repeats = max(news[item].repeats, OPEN_COUNTS * float(read[News.OPEN]))
                news[item] = Chances(closes, dropped, float(read[News.MOVED]), repeats)
        return news

    def _closing(self, said: Said, item: Opinion, read: Floats, link: float) -> float:
        """The clause about the item may be plainer than the sentence. The rest can undo it, unless it is a task."""
        spoken, whole = said.spoken or said.text, _weighed(read, link)
        spans = clauses(spoken) if whole <= changes.CLOSE_ABOVE else []
        parts = [piece_text(spoken, (span,)) + "." for span in spans]
        if len(parts) < 2 or (own := named_most(task(item.reading.text), parts)) is None:
            return whole
        clause, rest = self._opinion(parts.pop(own)), map(self._opinion, parts)
        plainer = max(read, self._reader.chances(clause.reading, item.reading), key=lambda one: one[CLOSING].sum())
        alone = _weighed(plainer, max(link, self._classifier.links(clause, [item])[0, 0]))
        agrees = read[CLOSING].sum() > REST_AGREES_ABOVE
        return alone if alone > 0.5 and (agrees or all(self._is_task(one, beside=[item]) for one in rest)) else whole

    def _is_task(self, clause: Opinion, beside: Sequence[Opinion]) -> bool:
        """Whether it would be one if it were said alone, and is no news of those items."""
        parts = self._speech.parts(clause.reading, context(clause.reading, None, None, None))
        chances = _chances(self._classifier.routes([clause], 0, self._classifier.links(clause, [])), parts)
        news = (self._reader.chances(clause.reading, item.reading) for item in beside)
        return chances[Route.STATE] > CLAUSE_TASK_ABOVE and all(one[News.NONE] > APART_ABOVE for one in news)

    def _with_news(
        self,
        said: Said,
        decision: Decision,
        news: Mapping[str, Chances],
        live: Live,
        ruled: Route | None,
        adviser: Adviser | None,
    ) -> Decision:
        """The decision, once it has closed, moved or asked about what the sentence is news of."""
        likely = changes.closed(news, opens=True) if ruled in (None, Route.JOURNAL) else []
        pieces = self._tasks_beside(said, likely, live) if likely and not ruled else ()
        closes: list[str] = []
        for item in changes.closed(news, opens=bool(pieces)) if likely else ():
            if all(names_apart(said.text, live.texts[item], live.texts[other]) for other in closes):
                closes.append(item)
        if closes:
            dropped, chance = all(news[item].dropped > 0.5 for item in closes), news[closes[-1]].closes
            route = Route.STATE if pieces else Route.JOURNAL
            return Decision(route, BY, chance, tuple(closes), dropped=dropped, pieces=pieces)
        if ruled in (None, Route.STATE) and (moves := changes.moved(news)):
            return Decision(Route.STATE, BY, news[moves].moves, moves=moves)
        opens = decision.route is Route.STATE and not decision.repeats
        suggests = changes.suggested(news, opens=opens) if ruled in (None, Route.JOURNAL) else None
        if suggests and suggests.item and not (opens and self._tasks_beside(said, [suggests.item], live)):
            return replace(decision, route=Route.STATE if decision.repeats else Route.JOURNAL, suggests=suggests)
        spoken = said.spoken or said.text
        tasks = (adviser.split if adviser else split)(spoken) if decision.route is Route.STATE else []
        if opens or len(tasks) > 1:
            pieces = tuple(self._piece(said, Piece(one), live) for one in tasks) or (Piece(),)
            return replace(decision, repeats=None, pieces=pieces)
        return decision

    def _tasks_beside(self, said: Said, closes: Sequence[str], live: Live) -> tuple[Piece, ...]:
        """The parts of a sentence that are tasks, and no news of what it closes."""
        spoken = said.spoken or said.text
        spans, closed = clauses(spoken), [self._item(live.texts[item]) for item in closes]
        pieces = []
        for part in (split(spoken) or [(span,) for span in spans]) if len(spans) > 1 else ():
            if self._is_task(self._opinion(piece_text(spoken, part) + "."), beside=closed):
                piece = self._piece(said, Piece(part), live)
                pieces.append(replace(piece, repeats=None) if piece.repeats in closes else piece)
        if len(pieces) == 1 and not pieces[0].repeats and points_back(text_of(spoken, pieces[0])):
            return (Piece(),)  # "I have to collect it" needs the rest.
        return tuple(pieces)

    def _piece(self, said: Said, piece: Piece, live: Live) -> Piece:
        """With the item that it repeats, if any."""
        text = text_of(said.spoken or said.text, piece)
        items = self._shortlist(text, live)
        links = self._classifier.links(self._opinion(text), list(items.values()))
        news = {item: Chances(repeats=float(link[1])) for item, link in zip(items, links, strict=True)}
        same = next((item for item in items if task(live.texts[item]) == task(text)), None)
        return replace(piece, repeats=same or _repeated(news))

    def _familiarity(self, memo: Memo) -> float:
        """From 0 to 1. Whisper's verdict on the language stands, unless most of the words belie it."""
        share = self._lexicon.share(" ".join(said.text for said in memo.utterances))
        if memo.language is None:
            return share
        return float(memo.language in LANGUAGES and share >= UNDERSTOOD)

    def _choose(self, sentence: Opinion, chances: Mapping[Route, float], familiar: float) -> Route:
        text = sentence.reading.text
        if familiar < UNDERSTOOD:
            return Route.STATE if chances[Route.STATE] > FOREIGN_STATE_ABOVE else Route.JOURNAL
        disposable = self._lexicon.share(text) >= UNDERSTOOD and len(words(text)) <= LONGEST_DISCARD_WORDS
        taught = self._lessons.follow(sentence)
        if taught and (disposable or taught is not Route.DISCARD):
            return taught
        if disposable and familiar >= FLUENT and chances[Route.DISCARD] > DISCARD_ABOVE and not holds_figure(text):
            return Route.DISCARD
        return Route.STATE if chances[Route.STATE] > STATE_ABOVE else Route.JOURNAL

    def _form_opinion(self, text: str) -> Opinion:
        return self._classifier.opinion(Reading(text, self._embedder.read(text)))


def _restates(sentence: Opinion, item: Opinion) -> bool:
    """Nearly the item's words, and the same kind of sentence, as when a correction made an item of a report."""
    meaning = sentence.reading.tokens.embedding @ item.reading.tokens.embedding
    return bool(meaning > SAME_MEANING and abs(sentence.leaning - item.leaning).sum() / 2 < SAME_KIND)


def _chances(kinds: Floats, parts: Floats) -> dict[Route, float]:
    """A weighted geometric mean, so that either can veto what it is sure is wrong."""
    journal, state, discard, leans = kinds.tolist()
    written = np.array([journal, state + leans, discard])
    journal, state, discard, leans, closes, repeats, circles = parts.tolist()
    spoken = np.array([journal + closes, state + leans + repeats + circles, discard])
    both = written ** (1 - SPEECH_COUNTS) * spoken**SPEECH_COUNTS
    _, state, discard = (both / both.sum()).tolist()
    discard = min(discard, float(spoken[-1]) + DISCARD_LEAD)
    return {Route.JOURNAL: 1 - state - discard, Route.STATE: state, Route.DISCARD: discard}


def _weighed(news: Floats, link: float) -> float:
    """The chance of closing. The two networks err on different sentences."""
    closes = news[CLOSING].sum()
    views = np.array([closes, link]).clip(1e-3, 1 - 1e-3)
    by_news, by_link = np.log(views / (1 - views))
    second = news[CLOSING] @ np.array([by_link, max(by_link, DROPPED_ODDS), STRUCK_ODDS]) / closes
    return float(1 / (1 + np.exp(-(NEWS_COUNTS * by_news + LINK_COUNTS * second + CLOSING_BIAS))))


def _repeated(news: Mapping[str, Chances]) -> str | None:
    item = max(news, key=lambda item: news[item].repeats, default=None)
    return item if item and news[item].repeats > REPEAT_ABOVE else None


def _decision(
    route: Route, chance: float, parts: Floats, news: Mapping[str, Chances], current: str | None, *, commanded: bool
) -> Decision:
    if route is not Route.STATE:
        return Decision(route, BY, chance)
    if item := _repeated(news):
        return Decision(route, BY, news[item].repeats, repeats=item)
    any_task = float(parts[[Part.STATE, Part.LEANS, Part.REPEATS, Part.CIRCLES]].sum())
    if current and parts[Part.CIRCLES] > CIRCLE_ABOVE * any_task:
        return Decision(route, BY, float(parts[Part.CIRCLES]), repeats=current)
    # More about the thing just spoken of, when that is no item, needs the sentence that named it.
    leans = float(parts[Part.LEANS]) + (0 if current or commanded else float(parts[Part.CIRCLES]))
    return Decision(route, BY, chance, leans=leans > LEAN_ABOVE * any_task)


def _apply(decision: Decision, said: Said, before: str, live: Live) -> None:
    for item in decision.closes:
        live.remove(item)
    for position, piece in enumerate(decision.pieces):
        text = text_of(said.spoken or said.text, piece) if piece.words else said.text
        if not piece.repeats:
            live.add(piece_id(said.id, position), f"{before} {text}" if decision.leans and not position else text)
