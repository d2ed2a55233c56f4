import random
import unicodedata

import pytest

from antiphon.text.units import find_unit_spans, split_on_spaces, units


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I went to the library yesterday.", "i went to the library yesterday ."),
        ("昨日図書館に行った。", "昨 日 図 書 館 に 行 った 。"),
        ("コーヒーを2杯", "コーヒー を 2 杯"),
        ("我用iPhone，好吗？", "我 用 iphone ， 好 吗 ？"),
        ("나는 학교에 간다.", "나는 학교에 간다 ."),
        ("मैं कल गया।", "मैं कल गया ।"),
        ("ฉันไปเมื่อวานนี้", "ฉัน ไป เมื่อ วาน นี้"),
        ("བོད་སྐད", "བོད སྐད"),
        ("Größe—„ДА“", "größe — „ да “"),
        ("Hi👍🏽", "hi 👍🏽"),
        (" \u3000\u200b\t\x00", ""),
    ],
)
def test_units_by_script(text, expected):
    assert units(text) == expected.split()


def test_decomposed_text_has_same_units():
    text = "Café がぎ ガギ 학교"
    assert units(unicodedata.normalize("NFD", text)) == units(text)


def test_spans_index_original_text():
    rng = random.Random(0)
    latin = "aZ9_ .'’é×÷«°€\xa0\t\x1c"
    for alphabet in (latin, latin + "İ\u0301²我のカーเกิ👍\u200d\xad"):
        for _ in range(500):
            text = "".join(rng.choices(alphabet, k=12))
            substrings = [text[start:end].lower() for start, end in find_unit_spans(text)]
            assert [unicodedata.normalize("NFC", piece) for piece in substrings] == units(text)


def test_latin_fast_path_matches_general_pattern():
    for code in [*range(0x300), *range(0x2000, 0x20B0)]:
        text = f"a{chr(code)}b {chr(code)}{chr(code)}"
        assert [*units(text), "我"] == units(f"{text} 我"), hex(code)


def test_split_on_spaces_keeps_ideographic_space():
    assert split_on_spaces(" A  \u3000 b ") == ["A", "\u3000", "b"]
