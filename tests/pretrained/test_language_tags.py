from pathlib import Path

import pytest

from antiphon.errors import AntiphonError
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.language_tags import find_language_tag, is_declared_language
from antiphon.text.languages import to_language_tag

CHECKPOINT = Checkpoint("checkpoint", Path(), {})
CODES = {
    "opus": "cmn cmn_Hans cmn_Hant zho zho_Hans yue_Hant jpn_Hira jpn pob por es_ar es_AR",
    "nllb": "arb_Latn arb_Arab prs_Arab pes_Arab kor_Hang nob_Latn srp_Cyrl aka_Latn twi_Latn "
    "tgl_Latn zho_Hans zho_Hant",
    "m2m100": "zh sr ns no tl",
    "mbart50": "en_XX zh_CN pt_XX de_DE tl_XX",
}


def find_code(family, language):
    return find_language_tag(CHECKPOINT, language, {code: code for code in CODES[family].split()})


@pytest.mark.parametrize(
    ("family", "pairs"),
    [
        ("opus", "zh=cmn_Hans zh-CN=cmn_Hans zh-TW=cmn_Hant cmn=cmn ja=jpn yue=yue_Hant"),
        ("opus", "pt=por pt-PT=por pt_br=pob pob=pob es_AR=es_AR"),
        ("nllb", "ar=arb_Arab fa=pes_Arab fa-IR=pes_Arab fa-AF=prs_Arab ko-KR=kor_Hang"),
        ("nllb", "nb=nob_Latn sr=srp_Cyrl ak=aka_Latn tw=twi_Latn tl=tgl_Latn zh-HK=zho_Hant"),
        ("m2m100", "zh-CN=zh zh-Hans=zh nso=ns nb=no fil=tl"),
        ("mbart50", "en=en_XX en-GB=en_XX zh=zh_CN pt-BR=pt_XX de-AT=de_DE fil=tl_XX"),
    ],
)
def test_bcp47_codes_select_tags(family, pairs):
    expected = dict(pair.split("=") for pair in pairs.split())
    assert {language: find_code(family, language) for language in expected} == expected


@pytest.mark.parametrize(
    ("family", "language", "available"),
    [
        ("m2m100", "zh-TW", "zh"),
        ("mbart50", "zh-Hant", "zh-CN"),
        ("nllb", "sr-Latn", "sr"),
        ("m2m100", "xx", "zh, sr, nso, no, tl"),
    ],
)
def test_other_language_or_script_is_rejected(family, language, available):
    with pytest.raises(AntiphonError, match=rf"no language tag for {language};.* {available}\.$"):
        find_code(family, language)


def test_checkpoint_codes_convert_to_bcp47():
    pairs = (
        "pes_Arab=fa prs_Arab=fa-AF pob=pt-BR zho_Hant=zh-Hant arb_Latn=ar-Latn en_XX=en src=src"
    )
    expected = dict(pair.split("=") for pair in pairs.split())
    assert {code: to_language_tag(code) for code in expected} == expected


def test_declared_languages_include_groups_and_macrolanguages():
    for pair in ["eng=en-US", "roa=fr", "mul=ja", "fr+es=es", "zho=yue", "ROMANCE=it", "ZH=yue"]:
        assert is_declared_language(*pair.split("=")), pair
    for pair in ["en=ja", "fr+es=de", "zho=ja"]:
        assert not is_declared_language(*pair.split("=")), pair
