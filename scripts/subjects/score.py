"""Scores the grouping behind `week` and `rollup` on a labelled journal.

A group stands for the label that more than half of its sentences have. Without one it is false. A subject counts if it
was spoken of on two days of the stretch.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from models.embedder import Embedder
from ramble.memory.passages import Passage
from ramble.recall import subjects
from ramble.recall.subjects import Said
from scripts.subjects.journals import NO_SUBJECT, read


@dataclass(frozen=True)
class Journal:
    said: Said
    labels: list[str]
    embedder: Embedder

    @classmethod
    def named(cls, name: str, embedder: Embedder) -> "Journal":
        rows = [(at, *sentence) for at, memo in read(name).items() for sentence in memo]
        passages = [Passage("", 0, text, at) for at, _, text in rows]
        return cls(Said(passages, embedder.embed([text for *_, text in rows])), [row[1] for row in rows], embedder)

    def days(self, first: int, last: int) -> list[int]:
        """The sentences of these days, counted from 0."""
        start = self.said.passages[0].at.date()
        span = start + timedelta(first), start + timedelta(last)
        return [place for place, one in enumerate(self.said.passages) if span[0] <= one.at.date() <= span[1]]

    def rolled_up(self, *stretches: list[int]) -> dict[str, list[int]]:
        """By title, the topics that come of a rollup after each stretch."""
        topics: dict[str, list[int]] = {}
        for stretch in stretches:
            places = sorted({*stretch, *(place for members in topics.values() for place in members)})
            said = Said([self.said.passages[place] for place in places], self.said.vectors[places])
            titles, known = list(topics), [list(map(places.index, members)) for members in topics.values()]
            for one in subjects.find(said, self.embedder, known):
                title = one.title.text if one.title else titles[one.known or 0]
                topics.setdefault(title, []).extend(places[member] for member in one.members)
        return topics

    def count(self, stretches: Sequence[list[int]]) -> Counter[str]:
        places, counts, largest = [place for one in stretches for place in one], Counter[str](), Counter[str]()
        for members in self.rolled_up(*stretches).values():
            label, right = Counter(self.labels[place] for place in members).most_common(1)[0]
            true = label != NO_SUBJECT and 2 * right > len(members)
            counts.update(groups=1, false=not true, grouped=len(members), right=right * true)
            largest[label] = max(largest[label], right * true)
        for label in {self.labels[place] for place in places} - {NO_SUBJECT}:
            days = [self.said.passages[place].at.date() for place in places if self.labels[place] == label]
            if len(set(days)) > 1:
                counts.update(subjects=1, found=largest[label] > 0, sentences=len(days), gathered=largest[label])
        return counts

    def scores(self) -> dict[str, Counter[str]]:
        weeks = [self.days(first, first + 6) for first in range(0, 28, 7)]
        return {
            "Each week alone": sum((self.count([week]) for week in weeks), Counter()),
            "One rollup of four weeks": self.count([self.days(0, 27)]),
            "A rollup after each week": self.count(weeks),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journal", choices=("tuning", "tuning-2", "tuning-3", "unseen"))
    journal = Journal.named(parser.parse_args().journal, Embedder())
    print(f"{len(journal.labels)} sentences. Titles: {', '.join(journal.rolled_up(journal.days(0, 27)))}")
    for name, n in journal.scores().items():
        print(
            f"{name}: {n['found']} of {n['subjects']} subjects found; {n['false']} of {n['groups']} groups false; "
            f"{n['right'] / n['grouped']:.0%} of grouped sentences belong; "
            f"{n['gathered'] / n['sentences']:.0%} of a subject's sentences are in its main group"
        )


if __name__ == "__main__":
    main()
