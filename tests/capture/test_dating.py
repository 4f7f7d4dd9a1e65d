# ruff: noqa: RUF001
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture.dating import recorded_at

NOW = datetime.fromisoformat("2026-12-01T18:00:00+01:00")
COPIED = "2026-11-30T09:15:00+01:00"


def when(name, mtime=COPIED, length_s=0, **tags):
    moment, source = recorded_at(Path(name), datetime.fromisoformat(mtime).timestamp(), NOW, tags, length_s)
    return moment.isoformat(), source


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20231222_204618.m4a", "2023-12-22T20:46:18+01:00"),
        ("2023_12_22_20_46_18.m4a", "2023-12-22T20:46:18+01:00"),
        ("Voice 250526_121004.m4a", "2025-05-26T12:10:04+02:00"),
        ("Voice 012_250526_121004.m4a", "2025-05-26T12:10:04+02:00"),
        ("Sound record (2024-01-15 10:05:00).wav", "2024-01-15T10:05:00+01:00"),
        ("22.12.2023 20.46.18.mp3", "2023-12-22T20:46:18+01:00"),
        ("1683824594803.aac", "2023-05-11T19:03:14+02:00"),
        ("memo-1683824594.ogg", "2023-05-11T19:03:14+02:00"),
        ("20260111 135431-096B2196.m4a", "2026-01-11T13:54:31+01:00"),
        ("WhatsApp Ptt 2026-08-13 at 16.01.07.ogg", "2026-08-13T16:01:07+02:00"),
        ("WhatsApp Ptt 2026-08-13 at 9.26.26 PM.ogg", "2026-08-13T21:26:26+02:00"),
        ("Audio 2026-08-13 at 12.05.00\u202fAM.m4a", "2026-08-13T00:05:00+02:00"),
        ("Audio 2026-08-13 a las 12.05.00 p. m..m4a", "2026-08-13T12:05:00+02:00"),
        ("audio_1@27-04-2026_14-49-02.ogg", "2026-04-27T14:49:02+02:00"),
        ("14-03-2026-07-11-05.ogg", "2026-03-14T07:11:05+01:00"),
        ("04-27-2026 2.49 pm.ogg", "2026-04-27T14:49:00+02:00"),
        ("27042026_144902.ogg", "2026-04-27T14:49:02+02:00"),
        ("261015_0930.MP3", "2026-10-15T09:30:00+02:00"),
        ("REC261015093012.WAV", "2026-10-15T09:30:12+02:00"),
        ("14.03.26, 07.31.m4a", "2026-03-14T07:31:00+01:00"),
        ("Recording 20240116092813.m4a", "2024-01-16T09:28:13+01:00"),
        ("PXL_20240116_092813123.m4a", "2024-01-16T09:28:13+01:00"),
        ("2012-12-31-09-39-17.flac", "2012-12-31T09:39:17+01:00"),
        ("2026-03-14_07h31m05s.flac", "2026-03-14T07:31:05+01:00"),
        ("2026年3月14日 07時31分.m4a", "2026-03-14T07:31:00+01:00"),
        ("14 March 2026 at 7.31.m4a", "2026-03-14T07:31:00+01:00"),
        ("Walk, Mar 14th, 2026 7pm.m4a", "2026-03-14T19:00:00+01:00"),
        ("Dec 24 at 7-31 AM.m4a", "2025-12-24T07:31:00+01:00"),
        ("2026-03-14/07-31-05.m4a", "2026-03-14T07:31:05+01:00"),
        ("Call +4915112345678_20260314_073105.amr", "2026-03-14T07:31:05+01:00"),
        ("20260314T233105Z.ogg", "2026-03-15T00:31:05+01:00"),
        ("2026-03-14T23:31:05-07:00.ogg", "2026-03-14T23:31:05-07:00"),
        ("talk 2026-03-14 23.31.05+0530.ogg", "2026-03-14T23:31:05+05:30"),
        ("20260314_233105-0400.ogg", "2026-03-14T23:31:05-04:00"),
        ("2026-03-14 23.31 -0400.ogg", "2026-03-14T23:31:00-04:00"),
        ("2026-03-14_23-31-05_-03-30.ogg", "2026-03-14T23:31:05-03:30"),
        ("2026-03-14 11.31 PM GMT-4.ogg", "2026-03-14T23:31:00-04:00"),
        ("2026-03-14 23.31.05 EDT.ogg", "2026-03-14T23:31:05-04:00"),
        ("20260314_233105_Z.ogg", "2026-03-15T00:31:05+01:00"),
        ("20260314_233105 UTC.ogg", "2026-03-15T00:31:05+01:00"),
        ("20260314_233105-02.ogg", "2026-03-14T23:31:05+01:00"),
        ("20260314 0731-0800.ogg", "2026-03-14T07:31:00+01:00"),
        ("2026-03-14 07.31 z Adamem.ogg", "2026-03-14T07:31:00+01:00"),
        ("2026-03-14 07.31 du pain.ogg", "2026-03-14T07:31:00+01:00"),
        ("۲۰۲۶۰۳۱۴_۰۷۳۱۰۵.m4a", "2026-03-14T07:31:05+01:00"),
        ("تسجيل ١٤\u200f-٠٣\u200f-٢٠٢٦ ٣.٠٥ م.m4a", "2026-03-14T15:05:00+01:00"),
        ("१४ मार्च २०२६ ०७.३१.m4a", "2026-03-14T07:31:00+01:00"),
        ("۱۴۰۴-۱۲-۲۳ ۰۷.۳۱.m4a", "2026-03-14T07:31:00+01:00"),
        ("14031230_073105.m4a", "2025-03-20T07:31:05+01:00"),
        ("1403-07-01.m4a", "2024-09-22T12:00:00+02:00"),
        ("14 มี.ค. 2569 15.05.m4a", "2026-03-14T15:05:00+01:00"),
        ("14. März 2026.m4a", "2026-03-14T12:00:00+01:00"),
        ("14. Ma\u0308rz um 15-05.m4a", "2026-03-14T15:05:00+01:00"),
        ("Aufnahme 3. Okt. 2025, 15.05 Uhr.m4a", "2025-10-03T15:05:00+02:00"),
        ("14 de marzo de 2026 a las 15.05.m4a", "2026-03-14T15:05:00+01:00"),
        ("1er août 2026 à 15h05.m4a", "2026-08-01T15:05:00+02:00"),
        ("14 марта 2026 г., 15.05.m4a", "2026-03-14T15:05:00+01:00"),
        ("2026. március 14. du. 3.05.m4a", "2026-03-14T15:05:00+01:00"),
        ("14 Şubat 2026 saat 15.05.m4a", "2026-02-14T15:05:00+01:00"),
        ("2026. 3. 14. 오후 3.05.m4a", "2026-03-14T15:05:00+01:00"),
        ("2026년 3월 14일 오전 12시 5분.m4a", "2026-03-14T00:05:00+01:00"),
        ("2026年3月14日下午3点05分.m4a", "2026-03-14T15:05:00+01:00"),
        ("20260314_073105.sync-conflict-20261101-101010-ABCDEF7.m4a", "2026-03-14T07:31:05+01:00"),
        ("PTT-20240726-WA0001.opus", "2024-07-26T12:00:00+02:00"),
        ("20240726_0001.wav", "2024-07-26T12:00:00+02:00"),
        ("210101_001.WAV", "2021-01-01T12:00:00+01:00"),
    ],
)
def test_a_name_gives_the_time(name, expected):
    assert when(name) == (expected, "name")


@pytest.mark.parametrize(
    "name",
    [
        "New Recording 12.m4a",
        "ZOOM0001.WAV",
        "REC_120304.wav",
        "version 1.2.10.mp3",
        "1688-142285-0000.flac",
        "2414-128291-0001.flac",
        "096100005.flac",
        "I may 2 or 3 times.m4a",
        "Set 2 2026.m4a",
        "Take 3 out.m4a",
        "14031123.wav",
        "19700101_010203.wav",
        "1970-01-01-10-10-10.wav",
        "2031-05-05 10.00.00.wav",
        "2026-02-30 10.00.00.wav",
        "memo.sync-conflict-20261101-101010-ABCDEF7.m4a",
        "memo (conflicted copy 2026-11-01 101010).m4a",
        "memo (Anna's conflicted copy 2026-11-01).m4a",
        "memo (Annas in Konflikt stehende Kopie 2026-11-01).m4a",
    ],
)
def test_other_numbers_and_impossible_dates_are_not_the_time(name):
    assert when(name) == (COPIED, "mtime")


@pytest.mark.parametrize(
    ("tag", "zone"),
    [
        ("2026-07-02T03:30:02Z", "-07:00"),
        ("2026-07-02T03:50:02Z", "-07:00"),  # Written at the end.
        ("2026-07-01T15:00:00Z", "+05:30"),
        ("2026-07-01T18:50:00Z", "+02:00"),
        ("2026-07-01T20:30:00Z", "+02:00"),  # Local time, called UTC.
        ("2026-07-01T21:07:00Z", "+02:00"),  # Edited later.
        ("2026-07-05T03:30:00Z", "+02:00"),
    ],
)
def test_a_name_and_a_tag_together_give_the_zone(tag, zone):
    assert when("20260701_203000.m4a", length_s=1200, creation_time=tag) == (f"2026-07-01T20:30:00{zone}", "name")


def test_a_recording_that_crosses_midnight_belongs_to_the_day_it_began():
    began, ended, tags = (
        "2026-07-01T23:50:00+02:00",
        "2026-07-02T00:10:00+02:00",
        {"creation_time": "2026-07-01T22:10Z"},
    )
    assert when("Voice 003.m4a", COPIED, 1200, **tags, **{"com.android.version": "14"}) == (began, "tags")
    assert when("Voice 003.m4a", ended, 1200, **tags) == (began, "tags")
    assert when("20260701.m4a", COPIED, 1200, **tags) == (began, "name")
    assert when("Voice 003.m4a", "2026-07-02T00:30:00+02:00", 1200, **tags) == (ended, "tags")
    assert when("Memo.m4a", ended, 1200, **tags, encoder="com.apple.VoiceMemos (iOS 17)") == (ended, "tags")


def test_a_month_that_languages_disagree_on_is_told_by_the_tags():
    assert when("14 listopada 2025 15.05.m4a")[0] == "2025-11-14T15:05:00+01:00"
    assert when("14 listopada 2025 15.05.m4a", creation_time="2025-10-14T13:05:00Z")[0] == "2025-10-14T15:05:00+02:00"


def test_a_day_in_the_name_takes_its_hour_from_the_tags_or_the_mtime():
    name = "PTT-20260726-WA0001.opus"
    assert when(name, "2026-07-26T08:10:00+02:00") == ("2026-07-26T08:10:00+02:00", "name")
    assert when(name, creation_time="2026-07-26T05:00:00.000000Z") == ("2026-07-26T07:00:00+02:00", "name")


def test_day_and_month_are_told_apart_by_when_the_file_was_saved():
    name = "03-04-2026 10.00.00.m4a"
    assert when(name, "2026-03-04T10:05:00+01:00")[0] == "2026-03-04T10:00:00+01:00"
    assert when(name, "2026-03-25T10:05:00+01:00")[0] == "2026-03-04T10:00:00+01:00"
    assert when(name, "2026-04-10T10:05:00+02:00")[0] == "2026-04-03T10:00:00+02:00"
    assert when(name, creation_time="2026-03-04T09:01:00Z")[0] == "2026-03-04T10:00:00+01:00"
    assert when("04-03-2026 10.00.00.m4a")[0] == "2026-03-04T10:00:00+01:00"
    assert when("04-03-2026 10.00 AM.m4a")[0] == "2026-04-03T10:00:00+02:00"


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"creation_time": "2026-07-01T22:30:00.000000Z"}, ("2026-07-02T00:30:00+02:00", "tags")),
        ({"date": "2023-11-05", "creation_time": "17:54:35"}, ("2023-11-05T17:54:35+01:00", "tags")),
        ({"date": "2023:11:05", "creation_time": "17-54-35"}, ("2023-11-05T17:54:35+01:00", "tags")),
        (
            {"com.apple.quicktime.creationdate": "2026-07-01T20:30:00-0700", "creation_time": "2026-07-02T03:30:00Z"},
            ("2026-07-01T20:30:00-07:00", "tags"),
        ),
        ({"creation_time": "1970-01-01T00:00:00.000000Z"}, (COPIED, "mtime")),
        ({"creation_time": "2040-01-01T00:00:00.000000Z"}, (COPIED, "mtime")),
        ({"creation_time": "17:11:05"}, (COPIED, "mtime")),
        ({"date": "2019"}, (COPIED, "mtime")),
    ],
)
def test_tags_come_after_the_name(tags, expected):
    assert when("New Recording.m4a", **tags) == expected


@pytest.mark.parametrize(
    "mtime", ["1970-01-01T00:00:00+00:00", "1980-01-01T00:00:00+00:00", "2099-01-01T00:00:00+00:00"]
)
def test_with_no_believable_time_it_is_now(mtime):
    assert when("memo.m4a", mtime) == (NOW.isoformat(), "clock")


def test_the_nights_when_clocks_change():
    assert when("20260329_023000.m4a")[0] == "2026-03-29T03:30:00+02:00"
    assert when("20261025_023000.m4a", "2026-10-25T02:32:00+02:00")[0] == "2026-10-25T02:30:00+02:00"
    assert when("20261025_023000.m4a", "2026-10-25T02:32:00+01:00")[0] == "2026-10-25T02:30:00+01:00"


def test_a_memo_from_tokyo_keeps_its_day_and_is_not_in_the_future():
    assert when("20261202_015500.m4a") == ("2026-12-02T01:55:00+09:00", "name")


@given(
    st.datetimes(datetime(2011, 1, 1), datetime(2026, 11, 1)).filter(lambda moment: moment.hour != 2),
    st.sampled_from(["", "Rec_", "Meine Notiz 3 - ", "x"]),
    st.sampled_from(["%Y%m%d", "%Y-%m-%d", "%Y_%m_%d", "%d.%m.%Y", "%m-%d-%Y", "%d%m%Y", "%y%m%d", "%d %b %Y"]),
    st.sampled_from(["_%H%M%S", " %H.%M.%S", "T%H-%M-%S", " at %I.%M.%S %p", "-%H-%M-%S"]),
)
def test_any_mix_of_prefix_date_and_time_is_read(moment, prefix, day, clock):
    moment = moment.replace(microsecond=0, fold=0).astimezone().isoformat()
    name = prefix + datetime.fromisoformat(moment).strftime(day + clock) + ".m4a"
    assert when(name, moment) == (moment, "name")


@given(st.text("0123456789-_. :Tapmz+٣", max_size=30))
def test_no_name_gives_a_time_that_cannot_be(name):
    moment = datetime.fromisoformat(when(f"{name}.m4a")[0])
    assert moment.year > 1980 and (moment - NOW).total_seconds() <= 600
