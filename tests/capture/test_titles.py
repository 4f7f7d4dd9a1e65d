import pytest

from capture import title_of


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("Hill walk.m4a", "Hill walk"),
        ("Bees.m4a", "Bees"),
        ("Hill_walk 2.m4a", "Hill walk 2"),
        ("Voice lessons (with Ana).m4a", "Voice lessons (with Ana)"),
        ("Hill walk_260314_0731.m4a", "Hill walk"),
        ("2026-03-14 7.31 AM - Top 10 ideas.m4a", "Top 10 ideas"),
        ("14. März 2026 um 07.31 Spaziergang.m4a", "Spaziergang"),
        ("산책 메모.m4a", "산책 메모"),
        ("Hill walk.sync-conflict-20261101-101010-ABCDEF7.m4a", "Hill walk"),
    ],
)
def test_an_owners_name_is_a_title(name, title):
    assert title_of(name) == title


@pytest.mark.parametrize(
    "name",
    [
        *("New Recording.m4a", "New Recording 12.m4a", "Voice 003.m4a", "memo.m4a", "ZOOM0001.WAV", "STE-000.wav"),
        *(
            "Äänite 12.m4a",
            "Nouvel enregistrement 3.m4a",
            "Neue Aufnahme.m4a",
            "새로운 녹음 4.m4a",
            "Voice Memo (2).m4a",
        ),
        *("WhatsApp Ptt 2026-08-13 at 9.26.26 PM.ogg", "PTT-20240726-WA0001.opus", "audio_1@27-04-2026_14-49-02.ogg"),
        *("Mar 14 at 7-31 AM.m4a", "20260111 135431-096B2196.m4a", "Sound record (2024-01-15 10:05:00).wav"),
        *("2026. 3. 14. 오후 3.05.m4a", "20260314_233105_Z.ogg", "1683824594803.aac", "signal-2026-03-14-073105.aac"),
        "3f2a9c1e-beef-4d2a-cafe-0123456789ab.m4a",
    ],
)
def test_a_recorders_name_is_none(name):
    assert title_of(name) == ""
