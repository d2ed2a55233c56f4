import re
import unicodedata

import pytest

from antiphon.corpus.augmentation import (
    find_name_translations,
    generate_variants,
    remove_final_periods,
)

NAMES = {"Mary": "玛丽", "Boston": "波士顿", "Tom": "汤姆"}
FRAMES = [("我喜欢{}。", "I like {}."), ("{}在哪里？", "Where is {}?"), ("这是{}。", "This is {}.")]
FILLERS = [("我喜欢茶。", "I like tea."), ("这是哪里？", "Tell me where this is.")]
NAME_PAIRS = [
    (source.format(NAMES[name]), target.format(name)) for source, target in FRAMES for name in NAMES
]
CORPUS = [*NAME_PAIRS, *FILLERS, ("有２５０本书和3个包。", "250 books and 3 bags.")] * 100


def test_names_are_found_whole_in_a_script_without_spaces():
    assert find_name_translations(CORPUS) == NAMES
    assert find_name_translations([pair[::-1] for pair in CORPUS]) == NAMES


def test_every_variant_is_a_correct_translation():
    variants = list(generate_variants(CORPUS.copy))
    assert variants == list(generate_variants(CORPUS.copy))
    assert 40 < len(variants) <= 0.06 * len(CORPUS)
    numbers, names = set(), set()
    for source, target in variants:
        if digits := re.fullmatch("有([０-９]{3})本书和3个包。?", source):
            numbers.add(number := unicodedata.normalize("NFKC", digits[1]))
            assert target.rstrip(".") == f"{number} books and 3 bags"
        elif name := re.search("[A-Za-z]+", source):
            names.add(name[0])
            assert (source.replace(name[0], "{}"), target) in [
                (frame, translation.format(name[0])) for frame, translation in FRAMES
            ]
        else:
            assert (f"{source}。", f"{target}.") in CORPUS
    assert len(numbers) > 10
    assert "X" in names
    assert any(len(name) > 3 for name in names)


@pytest.mark.parametrize(
    "pair",
    [("the 21st", "der 21."), ("1,250 m", "1.250 m"), ("at 10:30", "um 10:30"), ("20", "30")],
)
def test_numbers_that_a_translation_respells_are_not_replaced(pair):
    assert {target for _, target in generate_variants(lambda: [pair] * 500)} <= {pair[1]}


def test_period_is_removed_only_from_both_sides():
    assert remove_final_periods(("a dog .", "ein hund .")) == ("a dog", "ein hund")
    for pair in [("Wait...", "Warte..."), ("Go.", "Geh!")]:
        assert remove_final_periods(pair) == pair
