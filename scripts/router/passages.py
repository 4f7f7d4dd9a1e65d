"""What the reader learns from: sentences of the diaries and memos, each with the items that it would be shown."""

import re
from dataclasses import dataclass, field, replace

from route.decision import Route
from route.reader import News, Task
from route.speech import CURRENT_FOR
from scripts.router.roughen import cut

NEW = {Task.NEW, Task.LEANS}
CLOSED = {News.DONE, News.DROPPED, News.STRUCK}
STAYS = {News.NONE, News.OPEN}
OF_LABEL = {"done": {News.DONE}, "drop": {News.DROPPED}, "move": {News.MOVED}, "=": {News.OPEN}}
_STRIKES = re.compile(
    r"\b(list|calendar|diary|my (schedule|agenda|tasks|groceries)|planner|reminders?|chores|cross|tick off)\b", re.I
)


@dataclass(frozen=True)
class Example:
    """Any answer in a set is right."""

    text: str
    task: set[Task]
    items: dict[str, set[News]] = field(default_factory=dict)
    before: str = ""
    current: str | None = None

    @property
    def told(self):
        """The items that it is news of."""
        return {item: news for item, news in self.items.items() if News.NONE not in news}


def from_diary(diary, rng):
    live = {}
    for lines in diary.values():
        before, current, since = "", None, 0
        for position, line in enumerate(lines):
            current = current if current in live and position - since <= CURRENT_FOR else None
            news = {label.task: OF_LABEL[label.does] for label in line.labels if label.does in OF_LABEL}
            items = {text: news.get(task, {News.NONE} if line.labels else STAYS) for task, text in live.items()}
            yield Example(line.text, _task(line.labels), items, before, live.get(current))
            for label in line.labels:
                if label.does in "+?":
                    whole = sum(other.does in "+?" for other in line.labels) == 1 and rng.random() < 0.3
                    words = line.text if whole else label.words or line.text
                    live[label.task] = f"{before * label.leans} {words}".strip()
                elif label.does in ("done", "drop"):
                    live.pop(label.task, None)
                elif label.task in live and rng.random() < (0.8 if label.does == "move" else 0.15):
                    live[label.task] += f" {line.text}"
                if label.task in live:
                    current, since = label.task, position
            before = line.text


def _task(labels):
    does = {label.does for label in labels}
    if "+" in does:
        return {Task.LEANS if any(label.leans for label in labels) else Task.NEW}
    return {Task.NONE} | (NEW if "?" in does else set()) | ({Task.AGAIN} if does & {"=", "move"} else set())


def from_memo(memo, *, exact):
    """Only memos that are `exact` tell dropped from done, moved from open, and open from a near miss."""
    live = {item.id: item.text for item in memo.memo().items}
    before, current, since = "", None, 0
    for position, sentence in enumerate(memo.sentences):
        answer = sentence.answer()
        current = current if current in live and position - since <= CURRENT_FOR else None
        vague = sentence.label is Route.JOURNAL and not answer.closes and not exact
        news = dict.fromkeys(live, STAYS if vague else {News.NONE})
        news |= dict.fromkeys(answer.closes, {News.DROPPED if answer.dropped else News.DONE} if exact else CLOSED)
        if again := answer.moves or answer.repeats:
            news[again] = {News.MOVED} if answer.moves else {News.OPEN} if exact else {News.OPEN, News.MOVED}
        new = {Task.AGAIN} if again else {Task.LEANS} if answer.leans else NEW if position and not exact else {Task.NEW}
        task = {
            kind
            for route in (sentence.label, sentence.also)
            if route
            for kind in (new if route is Route.STATE else {Task.NONE})
        }
        yield Example(sentence.text, task, {live[item]: news[item] for item in live}, before, live.get(current))
        for item in answer.closes:
            live.pop(item, None)
        if sentence.label is Route.STATE:
            current, since = again or f"sentence {position}", position
            live.setdefault(current, f"{before * answer.leans} {sentence.text}".strip())
        before = sentence.text


def run_on(first, second, rng):
    """Two sentences that Whisper wrote as one. None if the second is about an item that the first changes."""
    if first.told.keys() & second.told.keys() or second.told.keys() - first.items.keys():
        return None
    tasks = [one.task for one in (first, second) if one.task & NEW]
    task = (
        first.task if first.task <= NEW else {Task.NEW} if second.task <= NEW else {Task.NONE, Task.AGAIN}.union(*tasks)
    )
    rest = second.text if second.text.startswith(("I ", "I'")) else second.text[0].lower() + second.text[1:]
    text = first.text.rstrip(".?!") + rng.choice((", ", " ", ", and ", " and ", ", but ")) + rest
    return replace(first, text=text, task=task, items=first.items | second.told)


def joined(first, second, rng):
    """Two matters in one breath. What is said of one is not said of the other."""
    return run_on(Example(first.text, first.task, second.told | first.told), second, rng)


def struck(one):
    """The labels do not tell a request to strike an item from news that it is done."""
    ended = {item: {News.STRUCK} for item, news in one.told.items() if News.DONE in news and _STRIKES.search(one.text)}
    return replace(one, items=one.items | ended)


def ending(one, rng):
    """The second piece of a sentence that was cut at a pause. It is no item without the first."""
    pieces = cut(one.text, rng)
    if not pieces or not pieces[1]:
        return None
    items = {item: news | STAYS if News.NONE not in news else news for item, news in one.items.items()}
    return Example(
        pieces[1], {Task.LEANS} if one.task <= NEW else one.task | {Task.NONE}, items, pieces[0], one.current
    )


def unlisted(one):
    """People also finish things that were never on the list. That closes nothing else."""
    others = {item: news for item, news in one.items.items() if not news <= CLOSED}
    return (
        replace(one, items=others, current=one.current if one.current in others else None)
        if others != one.items
        else None
    )
