import pytest

from antiphon.text.languages import (
    find_best_labels,
    get_language_names,
    get_primary_subtag,
    get_scripts,
    score_language_match,
)


@pytest.mark.parametrize(
    ("code", "language"),
    [("EN-us", "en"), ("zh_CN", "zh"), ("jpn", "ja"), ("ger", "de"), ("jp", "ja"), ("xx", "xx")],
)
def test_get_primary_subtag(code, language):
    assert get_primary_subtag(code) == language


def test_match_allows_other_region_but_not_other_script():
    assert (
        score_language_match("zh_cn", "zh-CN")
        > score_language_match("zh-CN", "zh")
        > score_language_match("zh-CN", "zh-Hans")
        > 0
    )
    assert (
        score_language_match("zh-CN", "zh-TW")
        == score_language_match("en", "en_speaker")
        == score_language_match("en", "")
        == 0
    )


def test_label_is_assigned_to_best_matching_language():
    assert find_best_labels("en", ["en-GB", "en-US"], other="en-GB") == ["en-US"]
    assert find_best_labels("en", ["en-GB", "en-US"], other="de") == ["en-GB", "en-US"]
    assert find_best_labels("en", ["en-GB", "EN"], other="de") == ["EN"]


def test_get_scripts():
    assert set(get_scripts("ja")) == {"Hani", "Hira", "Kana"}
    assert set(get_scripts("sr")) == {"Cyrl", "Latn"}
    assert get_scripts("sr-Latn") == get_scripts("de") == ("Latn",)
    assert get_scripts("xx") == get_scripts("src") == get_scripts("tgt") == ()


def test_get_language_names():
    assert get_language_names("de", ["ja"]) == {"german", "deutsch", "ドイツ語"}
    assert get_language_names("xx") == set()
