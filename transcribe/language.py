"""Which language to transcribe a window in."""


def choose_language(odds: dict[str, float], usual: str | None, speech_s: float) -> str:
    """Detection takes an accent for a language, so the usual one is left only on strong evidence."""
    favourite = usual or "en"
    weight = 30 if speech_s < 10 else 5
    return max(odds, key=lambda language: odds[language] * (weight if language == favourite else 1))
