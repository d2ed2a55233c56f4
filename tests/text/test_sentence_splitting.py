import pytest

from antiphon.text.sentence_splitting import find_sentence_starts


@pytest.mark.parametrize(
    "first",
    [
        "She sent it to Ms. Maurice, twice.",
        'They say, "O.K., we will help you" to everyone.',
        "The rally is at 7 p.m. ET tonight.",
        "It was over by 5 a.m.",
    ],
)
def test_abbreviation_is_boundary_only_before_new_sentence(first):
    assert find_sentence_starts(f"{first} Then we left.", "en") == [len(first) + 1]


@pytest.mark.parametrize(
    ("first", "second", "language"),
    [
        ("Das Tor fiel in der 89. Minute. ", "Dann war Schluss.", "de"),
        ("Das war 1989. ", "Dann war Schluss.", "de"),
        ("He was 89. ", "Then he left.", "en"),
        ("Why? she asked. ", "Nobody knew.", "en"),
        ("「行くよ。」と彼は言った。", "雨だった。", "ja"),
    ],
)
def test_ordinal_or_quotation_is_not_boundary(first, second, language):
    assert find_sentence_starts(first + second, language) == [len(first)]


@pytest.mark.parametrize(
    ("first", "second", "language"),
    [
        ("डॉ. शर्मा और प्रो. राम आए। ", "वे गए।", "hi"),
        ("ড. রহমান এসেছেন। ", "তিনি ভালো।", "bn"),
        ("جاء د. أحمد أمس. ", "ثم ذهب.", "ar"),
        ("Bkz. Ek ve Doç. Ali geldi. ", "Sonra gitti.", "tr"),
        ("Bpk. Ali di Jl. Sudirman. ", "Dia pergi.", "id"),
        ("Voici Mme. Durand. ", "Elle part.", "fr"),
    ],
)
def test_abbreviation_of_other_language_is_not_boundary(first, second, language):
    assert find_sentence_starts(first + second, language) == [len(first)]


@pytest.mark.parametrize(
    ("first", "second", "language"),
    [
        ("飲みます。", "2500円です。", "ja"),
        ("飲みます。 ", "２５００円です。", "ja"),
        ("彼は「はい。3つです」と言った。", "iPhoneが好きだ。", "ja"),
        ("他们来了！", "5点走。", "zh"),
        ("价格是3。5元。", "iPhone很好。", "zh"),
    ],
)
def test_full_width_terminator_is_boundary_before_digit_or_lowercase(first, second, language):
    assert find_sentence_starts(first + second, language) == [len(first)]
