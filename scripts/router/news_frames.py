"""News of an item, and near misses, made from the frames of news_frames.toml."""

import tomllib
from dataclasses import replace
from pathlib import Path

from route.reader import News, Task
from route.speech import Part
from scripts.router.passages import CLOSED, NEW, STAYS, Example

FRAMES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def framed(frames, rng):
    """The same words are news of their own item, and none of its like."""
    (subject,) = rng.choices(("errand", "goods", "events"), (6, 2, 3))
    own, other = frames.pair(subject)
    sorts = [sort for sort in News if sort.name in FRAMES[subject]]
    (sort,) = rng.choices(sorts, [len(FRAMES[subject][sort.name]) ** 0.7 for sort in sorts])
    text, item, like = (
        frames.fill(FRAMES[subject][kind], slots) for kind, slots in ((sort.name, own), ("item", own), ("item", other))
    )
    task = {Task.NONE, Task.AGAIN} if sort in (News.MOVED, News.OPEN) else {Task.NONE}
    return Example(text, task, {like: {News.NONE}, item: {sort} if sort else STAYS})


def half_done(frames, rng):
    """An item that names two things is open until both are done."""
    subject = rng.choice(("errand", "errand", "goods"))
    both = [frames.pair(subject)[0] for _ in range(2)]
    wanted, done = ("{do}", "{did}") if subject == "errand" else ("{it}", "got the {it}")
    item = rng.choice(("I need to ", "to ", "")) + ("" if subject == "errand" else "buy ")
    item += " and ".join(frames.fill([wanted], slots)[:-1] for slots in both) + "."
    if rng.random() < 0.3:
        text = "I " + " and ".join(frames.fill([done], slots)[:-1] for slots in both)
        return Example(text, {Task.NONE}, {item: {News.DONE}})
    return Example(frames.fill(FRAMES[subject]["DONE"], rng.choice(both)), {Task.NONE}, {item: {News.OPEN}})


def shopping(frames, rng):
    """Several things were bought, and perhaps one was not."""
    things = list(dict.fromkeys(frames.pair("goods")[0]["it"] for _ in range(rng.randint(3, 6))))
    missed, *got = things
    listed = " and ".join(filter(None, (", ".join(got[:-1]), *got[-1:]))) or missed
    parts, items = [frames.fill(FRAMES["goods"]["bought"], {"it": listed})[:-1]], {missed: {News.NONE, News.OPEN}}
    if got and rng.random() < 0.7:
        parts.insert(rng.choice((0, 1, 1)), frames.fill(FRAMES["goods"]["missed"], {"it": missed})[:-1])
    items |= {thing: {News.DONE} for thing in got or things}
    wanted = rng.choice(FRAMES["goods"]["item"])
    items = {frames.fill([wanted], {"it": thing}): news for thing, news in items.items()}
    return Example(rng.choice((", but ", " but ", ", and ", ", ")).join(parts) + ".", {Task.NONE, Task.AGAIN}, items)


def other_deed(frames, rng):
    """Something else was done to the same thing, or the other person did it to the speaker."""
    slots = frames.pair("errand")[0]
    item, (verb, _, rest) = frames.fill(FRAMES["errand"]["item"], slots), slots["do"].partition(" ")
    did, (name, _, more) = slots["did"].split()[0], rest.partition(" ")
    if name.istitle() and name.isalpha() and verb not in ("book", "order"):
        return Example(f"{name} {did} me {more}".strip() + ".", {Task.NONE}, {item: STAYS})
    deed = rng.choice([one for one in FRAMES["errand"]["other_deeds"] if not one.startswith(did)])
    text = frames.fill([f"{{who}} {deed} {rest}", f"{{who}} {deed} {rest} {{then}}"], {"who": rng.choice(("I", " "))})
    return Example(text, {Task.NONE}, {item: STAYS})


def other_errand(frames, rng):
    """A task in the words of one on the list is a new one, unless it is the same errand."""
    subject = rng.choice(("errand", "errand", "goods"))
    own, other = frames.pair(subject)
    text, same, like = (frames.fill(FRAMES[subject]["item"], slots) for slots in (own, own, other))
    if rng.random() < 0.3:
        return Example(text, {Task.AGAIN}, {same: {News.OPEN}, like: {News.NONE}})
    return Example(text, {Task.NEW}, {like: {News.NONE}})


def task_or_talk(frames, rng):
    text, parts = frames.example() if rng.random() < 0.85 else (frames.bare(), {Part.STATE})
    return Example(text, {Task.NONE, *NEW} if len(parts) > 1 else {Task.NEW} if Part.STATE in parts else {Task.NONE})


def other_thing(one, telling, rng):
    """News of an item is none of the item with one telling word changed: the front bed, and the back bed."""
    for item, news in one.items.items():
        said = item.split()
        shared = [n for n in range(1, len(said)) if said[n].strip(".,") in telling and said[n].strip(".,") in one.text]
        if news <= CLOSED and shared:
            place = rng.choice(shared)
            said[place] = rng.choice(
                [word for word in rng.sample(telling, 30) if word.istitle() == said[place].istitle()] or ["other"]
            )
            if said[place] not in one.text:
                yield replace(one, items={" ".join(said): {News.NONE}}, current=None)
