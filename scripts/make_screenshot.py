"""Writes docs/review.svg: the review screen itself, over an invented week. Run `python -m scripts.make_screenshot`."""

import asyncio
import re
import tempfile
from datetime import datetime
from pathlib import Path

from ramble.config import load
from ramble.filing.pipeline import Pipeline
from ramble.review.app import Review
from ramble.review.audit import Audit

TARGET = Path(__file__).parent.parent / "docs" / "review.svg"
WEEK = {
    "2026-03-09 07:42": "Okay, is this recording? Frost on the allotment again. I need to call the dentist. "
    "I need to pay the rent. The conference is next Tuesday at three. Come on, Biscuit, this way.",
    "2026-03-11 18:05": "My grandmother kept bees, and I never once asked her why. Maybe there's a course somewhere. "
    "Um, where was I. The library books are due on Friday.",
    "2026-03-14 07:31": "I paid the rent. The conference got moved, it's now Thursday at four. "
    "The dentist was nice. Ana said the draft reads like someone else wrote it. "
    "She might be right about the second chapter. Right, that's all.",
}


async def photograph(audit: Audit) -> str:
    app = Review(audit)
    async with app.run_test(size=(90, 20)) as pilot:
        await pilot.press("y")
        await pilot.pause()
        return app.export_screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = load(repo=Path(folder), router="embedded")
        with Pipeline(settings, print) as pipeline:
            for at, text in WEEK.items():
                pipeline.add(text, datetime.fromisoformat(at).astimezone())
        picture = asyncio.run(photograph(Audit(settings.memory(), datetime(2026, 3, 8).astimezone())))
    # Without its web fonts, looking at the picture fetches nothing.
    TARGET.write_text(re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL), encoding="utf-8")


if __name__ == "__main__":
    main()
