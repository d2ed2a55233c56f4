import math

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from antiphon.text.language_id import compute_log_odds, identify_language, is_identifiable

SENTENCES = {
    "en": "The children are playing in the garden.",
    "de": "DIE KINDER SPIELEN IM GARTEN.",
    "fr": "Les enfants jouent dans le jardin.",
    "ja": "子供たちは庭で遊んでいます。",
    "zh": "孩子们正在花园里玩。",
    "ru": "Дети играют в саду.",
}


def test_log_odds_match_py3langid():
    peer = LanguageIdentifier.from_model_file(MODEL_FILE)
    texts = list(SENTENCES.values())
    for text, log_odds in zip(texts, compute_log_odds(texts, "de"), strict=True):
        scores = dict(peer.rank(text))
        german_score = scores.pop("de")
        expected = (max(scores.values()) - german_score) / math.sqrt(len(text.encode()))
        assert log_odds == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("language", SENTENCES)
def test_identify_language(language):
    assert identify_language(SENTENCES[language])[0] == language


def test_candidate_code_is_returned_verbatim():
    code, probability = identify_language(
        SENTENCES["zh"], candidates=["zh_CN", "zh_TW", "EN", "xx"]
    )
    assert code == "zh_CN"
    assert 0.99 < probability <= 1


def test_unidentifiable_input():
    assert identify_language("12:30 ...") is None
    assert identify_language("hello", candidates=["xx"]) is None
    assert compute_log_odds([""], "en").tolist() == [0]
    assert not is_identifiable("xx")
