import random
import time
import timeit

import pytest

from antiphon import Glossary
from antiphon.checks.base import CheckInput
from antiphon.checks.registry import run_checks

PLURAL = "{n, plural, one {One new file for {user}} other {# new files for {user}}}"


def list_codes(source, translation, pair="en>de", **options):
    warnings = run_checks(CheckInput(source, translation, tuple(pair.split(">")), **options))
    return sorted({warning.code for warning in warnings})


@pytest.mark.parametrize(
    ("pair", "source", "translation"),
    [
        ("en>de", "The tower is 300 feet high.", "Der Turm ist 300 Fuß hoch."),
        ("en>de", "The late fee comes to $4,250.", "Die Gebühr beträgt 4.250 US-Dollar."),
        ("en>de", "It took 3 days and cost £5m.", "Nach drei Tagen kostete es 5 Mio. Pfund."),
        ("en>ja", "The wind reached 70 mph.", "風速は時速70マイルに達した。"),
        ("zh>en", "他于2016年去了柏林。", "He was there in 2016 in Berlin."),
        ("en>de", "It is -5 degrees.", "Es sind minus fünf Grad."),
        ("ja>en", "気温は-5度だ。", "It is 5 degrees below zero."),
        ("en>de", "See pages 3-5.", "Siehe Seiten 3 bis 5."),
        ("en>de", "Press Ctrl+S or click [Save].", "Drücke Strg+S oder klicke auf [Speichern]."),
        ("en>zh", "He has COVID-19.", "他感染了新冠。"),
        ("en>zh", "It uses 600 megawatts.", "它使用600兆瓦。"),
        ("ja>en", "永禄7年10月7日に没した。", "He died there on November 20, 1564."),
        ("en>ja", "He died on November 20, 1564.", "永禄7年10月7日に没した。"),
        ("ja>en", "天平18年6月18日（746年7月15日）没。", "He died in that city on July 15, 746."),
        ("en>de", "He lives on 5th Avenue.", "Er wohnt in der 5th Avenue."),
        ("en>de", "Firefox Focus", "Firefox Focus"),
        ("en>de", "New York Times", "New York Times"),
        ("en>de", "Red Bull", "Red Bull"),
        ("en>de", "Open Source", "Open Source"),
        ("en>de", "Server Status", "Server Status"),
        ("en>de", "Download", "Download"),
        ("en>de", "Install version 3.5 at 8.30.", "Installiere Version 3.5 um 8.30."),
        ("en>de-CH", "The price is $12.99.", "Der Preis ist 12.99 $."),
        ("en>ja", "OK", "OK"),
        ("en>de", "12:30", "12:30"),
        ("en>de", "", ""),
        ("en>de", "No, no, no, no!", "Nein, nein, nein, nein!"),
        ("en>de", "Move %s to %d", "Nach %2$d kommt %1$s"),
        ("en>de", 'See <img alt="a dog"> here', 'Siehe <img alt="ein Hund"> hier'),
        ("en>zh", "See https://example.org/a now.", "请立即查看https://example.org/a。"),
        ("en>ja", PLURAL, "{user}さんの新しいファイルが{n}件"),
        ("en-US>en-GB", "The door is open.", "The door is open."),
    ],
)
def test_correct_translation_has_no_warning(pair, source, translation):
    assert list_codes(source, translation, pair) == []


@pytest.mark.parametrize(
    ("code", "pair", "source", "translation"),
    [
        ("number", "ja>en", "この本は2500円です。", "This book is 200,000 yen."),
        ("number", "en>de", "It is -5 degrees.", "Es sind 5 Grad."),
        ("number", "en>de", "It is 5 degrees.", "Es sind −5 Grad."),
        ("number", "en>ja", "It was built in 1959.", "昭和34年（1929年）の建立。"),
        ("number", "ja>en", "永禄7年10月7日に没した。", "He died there on October 9, 1564."),
        ("number", "ja>en", "2020年10月7日に没した。", "He died there on November 20, 2020."),
        ("placeholder", "en>de", "Hello [name], welcome", "Hallo [Name], willkommen"),
        ("placeholder", "en>de", "Set the userName field", "Setze das Feld Benutzername"),
        ("untranslated", "en>de", "Always Send Crash Reports", "Always Send Crash Reports"),
        ("untranslated", "en>de", "You are 23rd in line.", "Sie sind 23rd in der Reihe."),
        (
            "untranslated",
            "en>de",
            "It is the 1<sup>st</sup> law.",
            "Es ist das 1<sup>st</sup> Gesetz.",
        ),
        ("untranslated", "en>de", "Loading…", "Loading…"),
        ("untranslated", "en>de", "Save All Files", "Save All Files"),
        ("untranslated", "en>de", "Remove Thumbnail", "Remove Thumbnail"),
        ("untranslated", "en>fr", "Recent Files", "Recent Files"),
        ("untranslated", "en>ja", "Settings", "Settings"),
        ("number", "en>de", "It costs $1,299.50.", "Es kostet $1,299.50."),
        ("number", "en>de", "It costs $12.99.", "Es kostet 12.99 $."),
        ("number", "en>fr", "It has 1,250,000 users.", "Il a 1,250,000 utilisateurs."),
        ("number", "de>en", "Es kostet 1.299,50 €.", "It costs €1.299,50."),
        ("number", "en>de", "He was born there.", "Er wurde 1984 dort geboren."),
        ("unit", "en>de", "The tower is 300 feet high.", "Der Turm ist 300 Meter hoch."),
        ("unit", "en>de", "The farm has 40 acres.", "Der Hof hat 40 Hektar."),
        ("unit", "en>de", "The fee comes to $4,250.", "Die Gebühr beträgt 4.250 Euro."),
        ("unit", "ja>en", "この本は2500円です。", "This book is 2,500 dollars."),
        ("unit", "en>zh", "Please wait ten minutes.", "请等待十小时。"),
        ("untranslated", "en>de", "Open the file", "Open the file"),
        ("untranslated", "ja>zh", "これは私の本です。", "これは私の本です。"),
        (
            "untranslated",
            "en>de",
            "The minister said on Monday that nobody would be left without any help.",
            "Der Minister sagte am Montag, dass nobody would be left without any Hilfe.",
        ),
        ("incomplete", "en>de", "We left early because it rained all day.", "Wir gingen früh."),
        ("incomplete", "en>ja", "We left early because it rained all day.", "雨。"),
        ("incomplete", "en>de", "Open", ""),
        ("repetition", "en>de", "Save", "Speichern Speichern"),
        ("repetition", "en>de", "It is good.", "Es ist gut gut gut gut gut."),
        ("repetition", "en>de", "He left the house.", "Er ging aus dem Haus aus dem Haus."),
        ("placeholder", "en>de", "Hello {name}", "Hallo {Name}"),
        ("placeholder", "en>de", "Move %s to %d", "Nach %d kommt %s"),
        ("placeholder", "en>de", "Open <b>all</b>", "Öffne <b>alle"),
        ("placeholder", "en>de", "See https://example.org/a", "Siehe https://example.org/b"),
        ("placeholder", "en>de", PLURAL, "{n, plural, other {# neue Dateien für dich}}"),
        ("placeholder", "en>de", PLURAL, "{k, plural, other {{n} neue Dateien für {user}}}"),
        ("untranslated", "en>de", PLURAL, PLURAL),
    ],
)
def test_error_has_exactly_its_code(code, pair, source, translation):
    assert list_codes(source, translation, pair) == [code]


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("Die Sitzung endet", []),
        ("Die Sitzungen enden", []),
        ("Die Tagung endet", ["term"]),
        ("Die Sitzung (Session) endet", ["term"]),
    ],
)
def test_glossary_terms_are_checked(translation, expected):
    glossary = Glossary({"session": "Sitzung"}, forbidden={"session": "Session"})
    assert list_codes("The session ends", translation, glossary=glossary) == expected


def test_term_that_must_not_be_translated_is_not_reported_as_a_copy():
    glossary = Glossary({"pocket hits": "pocket hits"})
    assert list_codes("pocket hits", "pocket hits") == ["untranslated"]
    assert list_codes("pocket hits", "pocket hits", glossary=glossary) == []


def test_copied_separator_is_explained():
    [warning] = run_checks(CheckInput("2,500 people", "2,500 Menschen", ("en", "de")))
    assert warning.message == "2,500 has another value in the target language; write 2.500"


def test_length_limit_excludes_tags():
    assert list_codes("<g1>Save</g1>", "<g1>Speichern</g1>", max_length=9) == []
    assert list_codes("<g1>Save</g1>", "<g1>Speichern</g1>", max_length=8) == ["length"]


def test_random_text_raises_no_error_and_keeps_its_own_numbers_and_placeholders():
    rng = random.Random(0)
    parts = [*"0159.,:%$ {}<>()万十〇²٣İ\0\n", "%s", " km", "two ", "million", "年", "{n, plural, "]
    for _ in range(400):
        text, other = ("".join(rng.choices(parts, k=rng.randrange(14))) for _ in range(2))
        list_codes(text, other, rng.choice(["en>de", "ja>en", "ar>ko", "xx>yy"]))
        assert not {"number", "unit", "placeholder"} & {*list_codes(text, text, "en>en")}, text


@pytest.mark.parametrize("word", ["{} km ", "a{} ", "({}", "{}-two ", "<b>{}"])
def test_time_is_linear_in_length(word):
    def measure_seconds(word_count):
        source, translation = (
            "".join(word.format(start + index % 500) for index in range(word_count))
            for start in (0, 250)
        )
        # timeit disables garbage collection, whose pauses depend on the tests that ran before.
        timer = timeit.Timer(lambda: list_codes(source, translation), timer=time.process_time)
        return min(timer.repeat(repeat=3, number=1))

    assert measure_seconds(1000) < 30 * measure_seconds(100) + 0.2
