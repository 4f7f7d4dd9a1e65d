import subprocess
import sys
from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from route.date_phrases import phrases
from route.dates import due

WEDNESDAY = datetime(2026, 3, 11, 10, 5, tzinfo=timezone(timedelta(hours=-7)))


def shown(found):
    return found and found.strftime("%F %R" if type(found) is datetime else "%F").removeprefix("2026-")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The parent teacher conference is next Tuesday at three.", "03-17 15:00"),
        ("The landlord got back to me, the plumber's coming tomorrow at nine.", "03-12 09:00"),
        ("I need to hand in the keys on Wednesday.", "03-18"),
        ("Pay the milkman on Friday.", "03-13"),
        ("I have to ring Auntie Vi tonight.", "03-11"),
        ("Collect the boots the day after tomorrow.", "03-13"),
        ("The audit is on Friday next week.", "03-20"),
        ("The christening is a week on Sunday.", "03-22"),
        ("The christening is Sunday week.", "03-22"),
        ("Chase the quote in two weeks.", "03-25"),
        ("The lease ends a month from today.", "04-11"),
        ("The forms are due on the 3rd.", "04-03"),
        ("The forms are due on the twenty-first.", "03-21"),
        ("My resit is on June 2nd.", "06-02"),
        ("My resit is on the second of June at 9.15.", "06-02 09:15"),
        ("The visa runs out on January 5th.", "2027-01-05"),
        ("The visa runs out on 5 May 2028.", "2028-05-05"),
        ("The hearing is on 2026-04-20.", "04-20"),
        ("The fair is on the first Saturday in May.", "05-02"),
        ("I must file the accounts by the end of the month.", "03-31"),
        ("Take the bread out in twenty minutes.", "03-11 10:25"),
        ("Fetch Ivy at half past three.", "03-11 15:30"),
        ("Fetch Ivy at quarter to one.", "03-11 12:45"),
        ("The chiropractor is tomorrow at 6.15.", "03-12 18:15"),
        ("The chiropractor is tomorrow at two forty-five.", "03-12 14:45"),
        ("The chiropractor is tomorrow at 1130.", "03-12 11:30"),
        ("The ferry is on Friday at 6 a.m.", "03-13 06:00"),
        ("The ferry is on Friday at 18:40.", "03-13 18:40"),
        ("Ring Canada at eight tonight.", "03-11 20:00"),
        ("The scaffolders come at seven tomorrow morning.", "03-12 07:00"),
        ("Dinner with the Okoyes is on Saturday at eight.", "03-14 20:00"),
        ("I have to wake Finn at six on Friday.", "03-13 06:00"),
        ("Ring the pool at 9 a.m.", "03-12 09:00"),
        ("The bid has to be in by midnight on Friday.", "03-13 23:59"),
        ("The glazier is coming Monday between ten and twelve.", "03-16 10:00"),
        ("The glazier is coming Monday from ten to four.", "03-16 10:00"),
        ("See the notary on Monday, sorry, Tuesday.", "03-17"),
        ("The notary is Monday at three, no wait, four.", "03-16 16:00"),
        ("The notary is on Thursday, not Tuesday.", "03-12"),
        ("The notary got moved from Tuesday to Thursday.", "03-12"),
        ("I need to print the photos from Sunday by Friday.", "03-13"),
        ("The roofer rang on Monday and I have to pay him tomorrow.", "03-12"),
        ("um so the the tuner is coming on uh friday at two", "03-13 14:00"),
    ],
)
def test_a_day_or_a_time_is_read_against_when_it_was_spoken(text, expected):
    assert shown(due(text, WEDNESDAY)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Buy corn.",
        "I need to print the photos from Sunday.",
        "Type up Monday's interview.",
        "Renew the Sunday Telegraph.",
        "I need to hoover the second landing.",
        "Reserve a table for four.",
        "Leave the spare key at number nine.",
        "I need to ask May about the ladder.",
        "I should see the notary, maybe Thursday or Friday.",
        "I need to see the notary sometime next week.",
        "Put the compost out every Tuesday.",
        "I saw the notary on Monday.",
        "The tap burst at six this morning and I need to find a plumber.",
        "The forms are due on the 31st of June.",
        "The forms are due on March 3rd.",
        "The forms are due on 4/5.",
    ],
)
def test_no_date_is_guessed(text):
    assert due(text, WEDNESDAY) is None


@pytest.mark.parametrize(
    ("text", "was", "expected"),
    [
        ("The conference got moved, it's now Thursday at four.", datetime(2026, 3, 17, 15), "03-12 16:00"),
        ("It's now at four.", datetime(2026, 3, 17, 15), "03-17 16:00"),
        ("It's now at four.", date(2026, 3, 17), "03-17 16:00"),
        ("The talk is at eight now.", datetime(2026, 3, 17, 19), "03-17 20:00"),
        ("The talk moved from two to four.", datetime(2026, 3, 17, 14), "03-17 16:00"),
        ("It got pushed to Friday.", datetime(2026, 3, 12, 15), "03-13 15:00"),
        ("It got pushed to Friday.", datetime(2026, 3, 17, 15), "03-20 15:00"),
        ("The talk is Friday morning now.", datetime(2026, 3, 12, 15), "03-13"),
        ("It's been pushed back a week.", datetime(2026, 3, 17, 15), "03-24 15:00"),
        ("It's been pushed back a week.", None, None),
        ("They brought the talk forward a day.", date(2026, 3, 17), "03-16"),
        ("The talk is half an hour later.", datetime(2026, 3, 17, 15), "03-17 15:30"),
        ("The talk is half an hour later.", date(2026, 3, 17), None),
        ("The talk got moved.", date(2026, 3, 17), None),
    ],
)
def test_a_move_keeps_what_it_does_not_change(text, was, expected):
    assert shown(due(text, WEDNESDAY, was=was)) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("es", "Tengo que llamar al dentista mañana.", "03-12"),
        (None, "Tengo que llamar al dentista pasado mañana.", "03-13"),
        ("es", "La reunión es el martes a las 15:30.", "03-17 15:30"),
        ("es", "La reunión es el martes a las tres.", "03-17"),
        ("es", "Pagar el alquiler el 3 de abril.", "04-03"),
        ("es", "Comprar pan por la mañana.", None),
        ("es", "Mandar las fotos del domingo.", None),
        ("de", "Ich muss morgen um 15 Uhr zum Zahnarzt.", "03-12 15:00"),
        ("de", "Der Termin ist am Freitag Morgen.", "03-13"),
        ("de", "In zwei Wochen die Miete zahlen.", "03-25"),
        ("de", "Die Fotos von Sonntag schicken, so schnell es geht.", None),
        ("fr", "Je dois appeler le dentiste demain à 15h30.", "03-12 15:30"),
        ("fr", "Rendez-vous mardi prochain à 9 heures.", "03-17 09:00"),
        ("fr", "Je dois payer le loyer le 1er avril.", "04-01"),
        ("fr", "Je dois acheter sept oeufs.", None),
        ("fr", "Peut-être jeudi ou vendredi.", None),
        ("ja", "明日歯医者に電話する。", None),
    ],
)
def test_other_languages_get_the_dates_that_are_plain(language, text, expected):
    assert shown(due(text, WEDNESDAY, language)) == expected


def test_english_does_not_load_the_date_library():
    code = "import sys, datetime as d, route.dates as r; r.due('Buy corn.', d.datetime.now()); print(*sys.modules)"
    assert "dateparser" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


ODD_WORDS = (
    "at by the in of to from past half quarter a next week month 0 00 7 12 24 31st 0th 99th 999 29 2:30 25:61 "
    "13/13 2026-13-40 twenty first february friday tomorrow p.m. , um, \u0663 \u00b2 back years"
)


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(ODD_WORDS.split())), st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)))
def test_any_words_give_phrases_within_the_sentence(said, now):
    assert all(0 <= one.start < one.end <= len(said) for one in phrases(" ".join(said), now))
