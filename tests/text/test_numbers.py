import random
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from unicode_rbnf import RbnfEngine

from antiphon.text.numbers.comparison import find_missing_numbers, localize_number
from antiphon.text.numbers.parsing import find_numbers


def find_values(text, language):
    return [number.value for number in find_numbers(text, language)]


def find_missing_texts(source, translation, pair):
    missing = find_missing_numbers(source, translation, tuple(pair.split(">")))
    return [source[number.start : number.end] for number in missing]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "2,500 or 2.500", "2500 2.5"),
        ("de", "2.500 oder 2,500", "2500 2.5"),
        ("de-CH", "1’250.50", "1250.5"),
        ("en", "1.5 million", "1500000"),
        ("de", "1,5 Mio. Euro", "1500000"),
        ("en", "two hundred and five, twenty-first", "205 21"),
        ("en", "five and six", "5 6"),
        ("en", "12,34,567", "1234567"),
        ("en", "version 1.2.3", "1 2 3"),
        ("ja", "３万５０００円と二十人", "35000 20"),
        ("ja", "1億2000万、二〇一八年", "120000000 2018"),
        ("zh", "一百零五、1.2万亿、20多万", "105 1200000000000 200000"),
        ("ko", "3만 5천원", "35000"),
        ("ar", "٢٬٥٠٠ و ٣٫٥", "2500 3.5"),
        ("hi", "२५ लाख", "2500000"),
        ("en", "%1$s <g2>x</g2> https://example.org/3", ""),
        ("en", "It may rain in May", "5"),
        ("src", "42", "42"),
    ],
)
def test_values_are_parsed(language, text, expected):
    assert find_values(text, language) == [Decimal(value) for value in expected.split()]


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "ru", "ja", "zh"])
def test_numbers_formatted_by_cldr_are_parsed_to_their_value(language):
    rng, engine = random.Random(0), RbnfEngine.for_language(language)
    for _ in range(60):
        value = rng.randrange(10 ** rng.randint(1, 8))
        assert find_values(engine.format_number(value).text, language) == [value]
        decimal = Decimal(value) / 100
        assert find_values(format_decimal(decimal, locale=language), language) == [decimal]


@pytest.mark.parametrize(
    ("pair", "source", "translation"),
    [
        ("en>de", "2,500 people", "2.500 Menschen"),
        ("en>de", "10 days", "zehn Tage"),
        ("en>de", "a three-year plan", "ein dreijähriger Plan"),
        ("en>de", "the 3rd time", "das dritte Mal"),
        ("en>de", "at 8:30 pm", "um 20.30 Uhr"),
        ("de>en", "um 20:00 Uhr", "at 8pm"),
        ("en>de", "in the 1980s", "in den 80er Jahren"),
        ("en>de", "$5m", "5 Millionen Dollar"),
        ("en>de", "the two men", "die beiden Männer"),
        ("en>ja", "2 to 3 million", "200万から300万"),
        ("ja>en", "3万円", "30,000 yen"),
        ("ja>en", "2020年3月5日", "March 5, 2020"),
        ("ja>en", "平成30年", "2018"),
        ("ja>en", "千葉で十分です", "Chiba is enough"),
        ("zh>en", "20世纪80年代", "the 1980s"),
        ("de>en", "am 05.03.2020", "on 5 March 2020"),
    ],
)
def test_equal_values_in_other_spellings_match(pair, source, translation):
    assert find_missing_texts(source, translation, pair) == []


@pytest.mark.parametrize(
    ("pair", "source", "translation", "expected"),
    [
        ("ja>en", "この本は2500円です。", "This book is 200,000 yen.", "2500"),
        ("ja>en", "3万円", "3,000 yen", "3万"),
        ("ja>en", "二十歳です", "I am thirty", "二十"),
        ("en>de", "2,500 people", "2,500 Menschen", "2,500"),
        ("en>de", "1.5 billion", "1,5 Billionen", "1.5 billion"),
        ("en>de", "10³ litres", "103 Liter", "10"),
        ("en>de", "ten days", "Tage", "ten"),
        ("en>de", "3 days", "dreizehn Tage", "3"),
        ("de>en", "10 Tage", "a tent", "10"),
        ("en>de", "in May", "im Juni", "May"),
        ("en>de", "5 by 5", "5 mal 7", "5"),
    ],
)
def test_changed_values_are_reported(pair, source, translation, expected):
    assert find_missing_texts(source, translation, pair) == [expected]


@pytest.mark.parametrize(
    ("text", "source_language", "target_language", "expected"),
    [
        ("2,500.50", "en", "de", "2.500,50"),
        ("1999", "en", "de", "1999"),
        ("００７", "ja", "en", "007"),
        ("3.5万", "ja", "en", "35,000"),
        ("二十", "ja", "en", "20"),
    ],
)
def test_localized_numbers_use_the_target_separators(
    text, source_language, target_language, expected
):
    [number] = find_numbers(text, source_language)
    assert localize_number(text, number, target_language) == expected


@pytest.mark.parametrize("text", ["9" * 5000, "1," * 3000, "万億" * 2000, "9" * 40 + "万", "0万"])
def test_extreme_numbers_match_themselves(text):
    assert find_missing_texts(text, text, "ja>zh") == []
    assert find_missing_texts("7", text, "ja>zh") == ["7"]
