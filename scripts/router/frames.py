"""Fills the sentence frames of frames.toml with errands, goods and events."""

import re
import tomllib
from pathlib import Path

from route.speech import Part

FRAMES = tomllib.loads(Path(__file__).with_name("frames.toml").read_text(encoding="utf-8"))
# For each sort of frame: how often it is used, and the Parts that are right for it.
SORTS = {
    "task": (6, {Part.STATE}),
    "done": (2.5, {Part.CLOSES}),
    "still_open": (0.5, {Part.REPEATS, Part.STATE}),
    "near_miss": (1, {Part.JOURNAL, Part.REPEATS}),
    "talk": (3, {Part.JOURNAL}),
}
VERBS = {verb: forms.split() for verb, forms in FRAMES["verbs"].items() if verb != "regular"} | {
    verb: [verb.removesuffix("e") + ending for ending in ("ed", "ed", "ing")]
    for verb in FRAMES["verbs"]["regular"].split()
}
_PLAIN_OBJECT = re.compile(r"(?:the|my|our) \w+(?: \w+)?")


class Frames:
    def __init__(self, items, rng):
        """The errands are those of `items` that open with a known verb and hold one plain clause."""
        split = (item.rstrip(".").partition(" ") for item in sorted(items) if not re.search(r",| and ", item))
        self._errands = [(verb.lower(), rest) for verb, _, rest in split if verb.lower() in VERBS and rest]
        self._rng = rng

    def example(self):
        """A sentence and its Parts."""
        rng = self._rng
        (subject,) = rng.choices(("errand", "goods", "events"), (7, 1, 2))
        (sort,) = rng.choices(list(SORTS), [often for often, _ in SORTS.values()])
        if subject == "errand":
            slots = _forms(*rng.choice(self._errands))
        else:
            slots = {"it": self._fill(rng.choice(FRAMES["it"][subject]), {})}
        return self.fill(FRAMES[subject][sort], slots), SORTS[sort][1]

    def pair(self, subject):
        """The slots of two subjects. Errands mostly share their verb or their last word, and no more."""
        rng = self._rng
        if subject != "errand":
            return [{"it": self._fill(it, {})} for it in rng.sample(FRAMES["it"][subject], 2)]
        verb, rest = rng.choice(self._errands)
        own, by_verb = set(rest.lower().split()), rng.random() < 0.5
        apart = [one for one in self._errands if min(len(own - (its := set(one[1].lower().split()))), len(its - own))]
        alike = [one for one in apart if by_verb and one[0] == verb and own.isdisjoint(one[1].split()[-2:])]
        alike += [one for one in apart if not by_verb and one[1].split()[-1] == rest.split()[-1]]
        return _forms(verb, rest), _forms(*rng.choice(alike or apart))

    def fill(self, frames, slots):
        """One of the frames that the slots can fill."""
        return (
            self._fill(self._rng.choice([one for one in frames if "thing" in slots or "{thing}" not in one]), slots)
            + "."
        )

    def circled(self):
        """A task, more about it, the same task again, and another task in words like those."""
        rng = self._rng
        one, other = (_forms(verb, rest) | {"thing": rest} for verb, rest in rng.sample(self._errands, 2))
        task, goes_on, again = (rng.choice(FRAMES["errand"][sort]) for sort in ("task", "goes_on", "again"))
        task = task if "{done}" not in task else "I need to {do}"
        verb, _, rest = one["do"].partition(" ")
        briefly = one | {"thing": f"that {rest.split()[-1]}", "do": f"{verb} the {rest.split()[-1]}"}
        pairs = (task, one), (goes_on, one), (again, rng.choice((one, briefly))), (again, other)
        return [self._fill(frame, slots) + "." for frame, slots in pairs]

    def bare(self):
        """As on a list: "Wash car"."""
        verb, rest = self._rng.choice(self._errands)
        return re.sub(r"\b(?:the|a|an|my|our) ", "", f"{verb} {rest}") + self._rng.choice(("", "."))

    def _fill(self, frame, slots):
        text = re.sub(r"\{(\w+)\}", lambda m: slots.get(m[1]) or self._rng.choice(FRAMES["slots"][m[1]]), frame)
        return text.strip()


def _forms(verb, rest):
    did, done, doing = VERBS[verb]
    forms = {"do": f"{verb} {rest}", "did": f"{did} {rest}", "doing": f"{doing} {rest}", "done_it": f"{done} {rest}"}
    return forms | ({"thing": rest, "done": done} if _PLAIN_OBJECT.fullmatch(rest) and verb != "get" else {})
