"""Which language to transcribe a window in."""

# Detection takes an accent for a language, but half-heartedly: with base, accented English put another language at
# most 9 times ahead, and sentences really in another language put it over 300 times ahead.
_USUAL_WEIGHT = 30
_ENGLISH_WEIGHT = 10
_RIVAL = 0.02


def choose_language(odds: dict[str, float], usual: str | None) -> str:
    """The likeliest, once the owner's usual language is given the benefit of the doubt."""
    weights = {"en": _ENGLISH_WEIGHT, usual or "en": _USUAL_WEIGHT}
    return max(odds, key=lambda language: odds[language] * weights.get(language, 1))


def has_rival(odds: dict[str, float], chosen: str) -> bool:
    """Whether a part of the window may be in another language."""
    return any(language != chosen and share >= _RIVAL for language, share in odds.items())
