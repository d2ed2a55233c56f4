import io

import pytest
import sentencepiece

from antiphon.text.character_coverage import CharacterCoverage, is_uppercase
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer
from antiphon.text.tokenizers.spm import SentencePieceTokenizer
from antiphon.text.tokenizers.subword_models import SentencePieceModel

LINES = [
    "Where is the station?",
    "I work for NASA in London, and I don't mind.",
    "The café at the station is in London - where I work.",
] * 20


@pytest.fixture(scope="module")
def trained_coverage():
    return CharacterCoverage(SentencePieceTokenizer.from_corpus(LINES, 500), "en")


@pytest.fixture(scope="module")
def pretrained_coverage():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES),
        model_writer=model,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = processor.id_to_piece(list(range(len(processor))))
    return CharacterCoverage(
        PretrainedTokenizer(SentencePieceModel(model.getvalue()), tokens, 2, 0, [1, 2]), "en"
    )


def find_unsupported_text(coverage, text):
    return [text[start:end] for start, end, _ in coverage.find_unsupported_spans(text)]


def test_pretrained_tokenizer_reports_out_of_vocabulary_spans(pretrained_coverage):
    assert find_unsupported_text(pretrained_coverage, "the ~ cafe\u0301 in Řím, 老鹰 station") == [
        "~",
        "Řím",
        "老鹰",
    ]
    assert pretrained_coverage.replace_unsupported_punctuation("don’t ‑ work") == "don't - work"


def test_trained_tokenizer_allows_rare_letters_of_its_script(trained_coverage):
    assert find_unsupported_text(trained_coverage, "Quiz in Řím: € < 老鹰!《…") == [
        "€",
        "<",
        "老鹰",
        "《",
    ]


def test_normalize_case_restores_frequent_casing(trained_coverage):
    assert trained_coverage.normalize_case("WHERE IS THE STATION? I WORK FOR NASA IN LONDON.") == (
        "Where is the station? I work for NASA in London."
    )


def test_is_uppercase_requires_all_letters():
    assert is_uppercase("WO IST DIE STRAßE 5?")
    assert not any(map(is_uppercase, ["NHKのニュース", "Go to NASA", "12:30"]))


def test_unseen_no_break_space_becomes_ascii_space(trained_coverage):
    assert (
        trained_coverage.replace_unsupported_punctuation("the\xa0station\u202f?") == "the station ?"
    )
    french_coverage = CharacterCoverage(
        SentencePieceTokenizer.from_corpus(["Où\xa0?"] * 20, 500), "fr"
    )
    assert french_coverage.replace_unsupported_punctuation("Où\xa0?") == "Où\xa0?"
