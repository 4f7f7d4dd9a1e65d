"""Timed words, written as a script."""

from transcribe import Word


def timed(script, language="en"):
    """Words take 0.3 s each. "<2>" is a pause of two seconds, "|" the edge of a window, and "*" marks doubt."""
    words, now_s, first = [], 0.0, True
    for text in script.split():
        if text.startswith("<"):
            now_s += float(text.strip("<>"))
        elif text != "|":
            words.append(Word(now_s, now_s := now_s + 0.3, f" {text.lstrip('*')}", text[0] == "*", language, first))
        first = text == "|" or (first and text.startswith("<"))
    return words
