"""Makes written sentences look as people say them and Whisper writes them. No change here alters a label."""

import re

OPENERS = (
    *("um", "uh", "so", "okay", "right", "yeah", "oh", "anyway", "sorry", "hang on", "what else", "where was I", "and"),
    *("well", "yes", "no", "I mean", "you know", "all right", "let me think", "oh my God", "wow", "ugh", "but"),
    "hello",
)
FILLERS = ("um", "uh", "er", "like", "you know", "I mean", "sort of", "kind of", "basically", "actually")
CLOSERS = ("you know", "so yeah", "I think", "I guess", "anyway", "okay", "so", "right", "and yeah", "bye", "thanks")
CASUAL = {
    "going to ": "gonna ",
    "want to ": "wanna ",
    "I will ": "I'll ",
    "I'll ": "I will ",
    "I've got to ": "I gotta ",
}
PAUSE = re.compile(r"(?:\.\.\.|…) *")


def roughen(text, rng, *, english=True):
    text = PAUSE.sub(lambda _: rng.choice((" ", " ", " ", ", ", "... ", ". ")), text).strip()
    if english:
        text = _spoken(text, rng)
    if rng.random() < 0.25:
        text = re.sub(r"[,;:!]|[.?](?= |$)", "", text) + rng.choice(("", "", "."))
    elif rng.random() < 0.1:
        text = re.sub(r"[.?!]$", rng.choice(("", ".", ",", "!")), text)
    return _misheard(text, rng) if rng.random() < 0.12 else text


def _spoken(text, rng):
    if rng.random() < 0.2:
        for written, said in rng.sample(list(CASUAL.items()), 2):
            text = text.replace(written, said)
    said = text.split()
    if len(said) > 3 and rng.random() < 0.12:
        said.insert(rng.randrange(1, len(said)), rng.choice(FILLERS) + rng.choice(("", ",")))
    if len(said) > 3 and rng.random() < 0.08:
        start = rng.choice((0, rng.randrange(len(said) - 2)))
        said[start:start] = (" ".join(said[start : start + rng.randint(1, 3)]) + ",").split()
    text = " ".join(said)
    if rng.random() < 0.15:
        openers = rng.choice((rng.sample(OPENERS, rng.choice((1, 1, 2, 4))), [rng.choice(OPENERS)] * rng.randint(1, 4)))
        text = ", ".join([*openers, text])
    if rng.random() < 0.05:
        text = f"{text.rstrip('.')}, {rng.choice(CLOSERS)}."
    return text


def _misheard(text, rng):
    """One long word gets another vowel or falls in two, as a name does."""
    long_words = re.findall(r"[A-Za-z]{6,}", text)
    if not long_words:
        return text
    word = rng.choice(long_words)
    place = rng.randrange(2, len(word) - 2)
    return text.replace(word, word[:place] + rng.choice((" ", *"aeiou")) + word[place + rng.randint(0, 1) :], 1)


def cut(text, rng):
    """Two pieces, as when a pause is taken for the end of a sentence. None if it is too short."""
    pauses = list(PAUSE.finditer(text.rstrip(".… ")))
    gaps = pauses if pauses and rng.random() < 0.5 else list(re.finditer(" ", text))
    if len(text.split()) < 5:
        return None
    gap = rng.choice(gaps)
    return text[: gap.start()].rstrip(",.") + rng.choice(("", ".", ".")), text[gap.end() :]
