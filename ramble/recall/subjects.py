"""Grouping sentences by what they are about, for `week` and `rollup`.

Sentences are joined by their vectors, nearest first. A group is a subject if it comes back on several days, and a word
or two of it can be its title. The constants were chosen on the journals in scripts/subjects.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from models.embedder import WIDTH, Embedder
from ramble.memory.passages import Passage
from ramble.recall.database import Floats
from ramble.recall.indexer import Indexer
from ramble.recall.wording import ENOUGH, Title, Wording

SLIGHT = 3.0  # With less substance than this a sentence is about nothing, as "Okay, where was I?" is.
HALF_WEIGHT = 4.0  # The substance at which a sentence counts for half.
# Each of these is for a week, and then for years, in which more sentences are alike by chance.
SMALL_TALK = 0.7, 1.0  # How much of the average slight sentence is taken off every vector.
ALIKE = 0.16, 0.18  # Groups join above this. See `_likeness`.
WEEK_AND_YEARS = 300, 3000  # Sentences.
# How much a sentence takes from its neighbours: "It's leaking again" is about what came before.
FROM_BEFORE, FROM_AFTER = 0.55, 0.2
WARY, SUBSTANTIAL = 0.1, 3.0  # See `_wariness`.
STRAY = 0.07  # A cosine.
AT_ONCE = 1000  # Sentences that are all compared with each other. Later ones join their groups, as in a later rollup.
FEWEST_SENTENCES = 3
STRANGE_SENTENCE, STRANGE_GROUP = 0.4, 0.2  # Beyond these, they are not in English. See `Wording.strangeness`.


@dataclass(frozen=True)
class Said:
    """Sentences in spoken order, and a vector for each."""

    passages: Sequence[Passage]
    vectors: Floats


@dataclass(frozen=True)
class Subject:
    members: list[int]  # Places among the sentences, in order.
    fit: list[float]  # How much each has to say about it, from 0 to 1.
    title: Title | None = None
    known: int | None = None  # In place of a title: which of the known groups it adds to.


def gather(
    index: Indexer, embedder: Embedder, days: Collection[str], place_of: Callable[[Passage], int | None]
) -> Said:
    """Sentences of these journal files, from the search index, of which only as much is built as they need.

    `place_of` orders those of one recording, and gives None for one that is not wanted.
    """

    def work() -> Said:
        index.read({path: stamp for path, stamp in index.refresh().items() if path in days})
        with index.open() as database:
            found = database.in_files(list(days))
        keys = {
            n: (one.at, one.recording, place, one.line)
            for n, one in found.items()
            if (place := place_of(one)) is not None
        }
        index.embed_passages(embedder.embed, [n for n in index.unembedded(embedder.embed) if n in keys])
        numbers = sorted(keys, key=keys.__getitem__)
        with index.open() as database:
            return Said([found[n] for n in numbers], database.vectors(numbers, WIDTH))

    return index.mended(work)


def find(said: Said, embedder: Embedder, known: Sequence[Sequence[int]] = ()) -> list[Subject]:
    """The subjects, those of the most days first. `known` are groups of these sentences that others may join."""
    if not said.passages:
        return []
    wording = Wording([one.words for one in said.passages], embedder)
    substance = np.array([wording.substance(one.words) for one in said.passages], np.float32)
    weights = (substance / (substance + HALF_WEIGHT) + 0.01).astype(np.float32)
    own = _without_small_talk(said.vectors, weights)
    taken = {place for group in known for place in group}
    free = [
        place
        for place, one in enumerate(said.passages)
        if place not in taken and substance[place] > SLIGHT and wording.strangeness([one.words]) < STRANGE_SENTENCE
    ]
    days = [one.at.date() for one in said.passages]
    # In years of talk, anything at all comes up twice.
    fewest_days = max(2, int(math.log2(len({days[place] for place in free}) or 1)) - 2)

    titled: dict[str, tuple[Title, list[int]]] = {}
    added: list[tuple[int, list[int]]] = []
    for number, group in enumerate(_grouped(_in_context(said, own, weights), weights, free, known)):
        group = _without_strays(group, own, weights)
        if number < len(known):
            added += [(number, new)] if (new := [place for place in group if place not in taken]) else []
        elif wording.strangeness(said.passages[place].words for place in group) > STRANGE_GROUP:
            continue
        elif len(group) >= FEWEST_SENTENCES and len({days[place] for place in group}) >= fewest_days:
            centre = _unit(weights[group] @ said.vectors[group])
            if title := wording.title({place: days[place] for place in group}, centre):
                titled.setdefault(title.key, (title, []))[1].extend(group)

    taken.update(place for _, group in [*added, *titled.values()] for place in group)

    def subject(members: list[int], whole: list[int], title: Title | None, number: int | None) -> Subject:
        members = sorted([*members, *(place for place in _between(members, said) if place not in taken)])
        centre = _unit(weights[whole] @ said.vectors[whole])
        return Subject(members, (said.vectors[members] @ centre * weights[members]).tolist(), title, number)

    found = [subject(new, [*known[number], *new], None, number) for number, new in added]
    found += [subject(group, group, title, None) for title, group in titled.values()]
    return sorted(found, key=lambda one: (-len({days[place] for place in one.members}), -len(one.members)))


def is_errand(subject: Subject, said: Said, tasks: Collection[str]) -> bool:
    """Whether it is only a task that was named on one day and done on another. `tasks` are the lines about items."""
    size = len(subject.members)
    return size < ENOUGH and 2 * sum(said.passages[place].id in tasks for place in subject.members) > size


def _between(members: list[int], said: Said) -> Iterator[int]:
    """A sentence between two about one subject is about it too, whatever its words."""
    for before, after in pairwise(sorted(members)):
        if after == before + 2 and said.passages[before].at == said.passages[after].at:
            yield before + 1


def _unit(vectors: Floats) -> Floats:
    return cast(Floats, vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6))


def _without_small_talk(vectors: Floats, weights: Floats) -> Floats:
    slightness = (1 - weights) ** 2
    share = float(np.interp(len(vectors), WEEK_AND_YEARS, SMALL_TALK))
    return _unit(vectors - share * (slightness @ vectors) / (slightness.sum() + 1))


def _in_context(said: Said, own: Floats, weights: Floats) -> Floats:
    together = np.array([one.at == other.at for one, other in pairwise(said.passages)], np.float32)
    vectors = own.copy()
    vectors[1:] += own[:-1] * (FROM_BEFORE * together * weights[:-1])[:, None]
    vectors[:-1] += own[1:] * (FROM_AFTER * together * weights[1:])[:, None]
    return _unit(vectors)


def _without_strays(group: list[int], own: Floats, weights: Floats) -> list[int]:
    """Less the sentences that only their neighbours brought in: in their own words they are unlike the rest."""
    weighted = own[group] * weights[group, None]
    fits = np.sum(own[group] * _unit(weighted.sum(axis=0) - weighted), axis=1)
    return [place for place, fit in zip(group, fits, strict=True) if fit > STRAY]


def _grouped(vectors: Floats, weights: Floats, free: list[int], known: Sequence[Sequence[int]]) -> list[list[int]]:
    """The known groups with what has joined them, and then the new ones."""

    def points(groups: Sequence[list[int]]) -> Floats:
        means = [weights[group] @ vectors[group] / (weights[group].sum() or 1) for group in groups]
        return _likeness(np.array(means, np.float32).reshape(len(groups), vectors.shape[1]))

    groups = [list(group) for group in known]
    standing, least = points(groups), float(np.interp(len(vectors), WEEK_AND_YEARS, ALIKE))
    for part in np.array_split(free, math.ceil(len(free) / AT_ONCE)) if free else ():
        found = [part[places].tolist() for places in _join_nearest(vectors[part], weights[part], least)]
        wariness = _wariness(*(np.array([weights[group].sum() for group in some]) for some in (found, groups)))
        for group, alike in zip(found, points(found) @ standing.T - wariness, strict=True):
            if alike.size and alike.max() > least:
                groups[alike.argmax()] += group
            elif len(group) > 1:
                groups.append(group)
        standing = points(groups)
    return groups


def _likeness(means: Floats) -> Floats:
    """Points whose product says how alike two groups are: halfway between the mean cosine of their sentences, which
    splits a subject that has several sides, and the cosine of their means, which lets a large one swallow others."""
    return cast(Floats, means / np.sqrt(np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-6)))


def _join_nearest(vectors: Floats, weights: Floats, least: float) -> list[list[int]]:
    """Joins each two groups that are each other's nearest, until no two are alike."""
    groups, sums, weights = [[place] for place in range(len(vectors))], vectors * weights[:, None], weights.copy()
    while True:
        points, places = _likeness(sums / weights[:, None]), np.arange(len(groups))
        alike = points @ points.T
        alike -= _wariness(weights, weights)
        np.fill_diagonal(alike, -1)
        nearest = alike.argmax(axis=1)
        first = np.flatnonzero((nearest[nearest] == places) & (places < nearest) & (alike[places, nearest] > least))
        if not first.size:
            return groups
        for place in first:
            groups[place] += groups[nearest[place]]
        sums[first] += sums[nearest[first]]
        weights[first] += weights[nearest[first]]
        left = np.delete(places, nearest[first])
        groups, sums, weights = [groups[place] for place in left], sums[left], weights[left]


def _wariness(ours: Floats, theirs: Floats) -> Floats:
    """By their weights, how much more alike two groups must be: a stray sentence joins sooner than a subject does."""
    return cast(Floats, WARY * np.minimum(np.minimum.outer(ours, theirs) / SUBSTANTIAL, 1))
