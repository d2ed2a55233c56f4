import pytest

from antiphon.corpus.cleaning.characters import WORDS, count_characters


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I went to the library yesterday.", 6),
        ("It's well-known , isn’t it ?", 4),
        ("昨日図書館に行った。", 6),
        ("我用Python写", 3),
        ("मैं किताब पढ़ता हूँ", 4),
        ("ฉันไปห้องสมุด", 4),
        ("x" * 100, 3),
        ("… 👍 \U0010ffff", 0),
        ("", 0),
    ],
)
def test_word_count(text, words):
    assert count_characters(["before", text, "after"], "en")[:, WORDS].tolist() == [1, words, 1]


@pytest.mark.parametrize(
    ("language", "native", "foreign"),
    [("zh", 1, 4), ("ja", 3, 2), ("ru", 1, 4), ("en", 2, 5), ("xx", 6, 1)],
)
def test_letter_counts_by_script(language, native, foreign):
    counts = count_characters(["語 のの ab ж 12 \ufffd"], language)[0]
    assert counts[1:].tolist() == [7, native, foreign]
