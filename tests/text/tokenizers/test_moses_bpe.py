import json
import sys

import pytest

from antiphon.errors import AntiphonError
from antiphon.metrics.scores import bleu
from antiphon.text.detokenization import NO_SPACE, SPACE, join_words
from antiphon.text.segmenters import load_segmenter
from antiphon.text.tokenizers.registry import (
    TextOptions,
    load_tokenizer,
    save_tokenizer,
    train_tokenizer,
)
from antiphon.text.truecasing import Truecaser, detruecase_words

CORPORA = {
    "en": ["The cat doesn't see Tom.", 'Tom said: "Where is the cat?"', "It is (so) the US."],
    "ja": ["私は学生です。", "雨ですか？はい！", "New Yorkに3,000人いる。"],
    "zh_CN": [
        "我们喜欢北京，你呢？",
        "史密斯Smith（Tom）说：“有3,000人……”",
        "见http://a.b/c?d=1吧！",
    ],
    "ko": ["나는 학교에 간다."],
    "th": ["ฉันไม่ชอบฝน แต่ชอบแดด"],
    "fr": ["L'homme n'est pas là ?"],
    "cs": ["Je to d' - li tak."],
}


def train_classic_tokenizer(language, lines=None, **options):
    lines = lines or CORPORA[language]
    return train_tokenizer(lines * 20, language, 600, TextOptions(kind="classic", **options))


def encode_to_words(tokenizer, text):
    tokens = tokenizer.get_tokens()
    return (
        "".join(tokens[token_id] for token_id in tokenizer.encode(text)).replace("▁", " ").strip()
    )


@pytest.mark.parametrize("language", CORPORA)
def test_saved_tokenizer_round_trips_text(language, tmp_path):
    save_tokenizer(train_classic_tokenizer(language), tmp_path / "tokenizer")
    tokenizer = load_tokenizer(tmp_path / "tokenizer")
    assert [tokenizer.decode(ids) for ids in tokenizer.encode_batch(CORPORA[language])] == CORPORA[
        language
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The cat doesn't see Ｔｏｍ.", "the cat doesn 't see Tom ."),
        ("en", "WHERE IS THE CAT?", "Where is the cat ?"),
        ("ja", "私は学生ですか？", "私 は 学生 です か ?"),
        ("zh_CN", "我们喜欢北京，你呢？", "我们 喜欢 北京 , 你 呢 ?"),
    ],
)
def test_encode_normalizes_and_truecases(language, text, expected):
    assert encode_to_words(train_classic_tokenizer(language), text) == expected


def test_config_file_keeps_its_keys(tmp_path):
    train_classic_tokenizer("zh_CN").save(tmp_path)
    config = json.loads((tmp_path / "classic.json").read_text(encoding="utf-8"))
    assert list(config) == ["language", "segmenter", "truecase", "wide_marks"]


def test_only_non_default_spacing_is_marked():
    tokenizer = train_classic_tokenizer("en", ["See a/b , then."])
    assert (
        encode_to_words(tokenizer, "See a/b , then.")
        == f"See a {NO_SPACE} / {NO_SPACE} b {SPACE} , then ."
    )


@pytest.mark.parametrize(
    ("language", "tokens", "text"),
    [
        ("en", "It is 日 本 here .", "It is 日本 here."),
        ("ko", "나는 학교에 간다 .", "나는 학교에 간다."),
        ("ja", "New York に 行く 。", "New Yorkに行く。"),
    ],
)
def test_join_words(language, tokens, text):
    assert join_words(tokens.split(), {}, language) == text


def test_control_characters_do_not_truncate_text():
    tokenizer = train_classic_tokenizer("ja")
    assert tokenizer.decode(tokenizer.encode("私は\0学生\x07です。")) == "私は 学生 です。"


def test_lowercased_corpus_is_not_truecased():
    tokenizer = train_classic_tokenizer("en", ["the cat sat."])
    assert tokenizer.decode(tokenizer.encode("the cat sat.")) == "the cat sat."
    assert "truecasing" not in tokenizer.description


def test_description_names_substitute_segmenters():
    assert train_classic_tokenizer("en").description == "NFKC, the Moses tokenizer, truecasing, BPE"
    assert "Stanford CTB" in train_classic_tokenizer("zh_CN").description
    assert (
        "for JUMAN"
        in train_classic_tokenizer("ja", segmenters={"JA": "mecab-jumandic"}).description
    )


def test_truecaser_reads_and_writes_moses_format(tmp_path):
    model = "Apple (2/3) apple (1)\nthe (2/3) The (1)\n"
    (tmp_path / "model").write_text(model)
    truecaser = Truecaser.load(tmp_path / "model")
    sentence = "The cat read The apple ."
    assert " ".join(truecaser.truecase_words(sentence.split())) == "the cat read The apple ."
    truecaser.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == model


def test_truecaser_ignores_sentence_initial_words():
    sentence = 'Rain . " Rain ! ( Rain and rain'
    assert Truecaser.from_corpus([sentence.split()]).truecase_words(["Rain"]) == ["rain"]


@pytest.mark.parametrize(
    "text", ['" Yes . No "', "iPhone sold . ( It did )", '" Why ? " he asked', "Note : this"]
)
def test_detruecase_words(text):
    lowered = [word.lower() if word.istitle() else word for word in text.split()]
    assert detruecase_words(lowered) == text.split()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Install a package that registers a segmenter which splits after every two characters."""
    site = tmp_path / "site"
    (info := site / "pairs-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: pairs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[antiphon.segmenters]\npairs = pairs:load\n")
    (site / "pairs.py").write_text("import re\nload = lambda _: re.compile(r'\\S\\S?').findall\n")
    monkeypatch.syspath_prepend(site)
    yield "pairs"
    load_segmenter.cache_clear()
    sys.modules.pop("pairs", None)


def test_segmenter_plugin_works_in_tokenizer_and_bleu(plugin):
    tokenizer = train_classic_tokenizer("ja", segmenters={"ja": plugin})
    assert encode_to_words(tokenizer, "私は学生です。") == "私は 学生 です 。"
    assert tokenizer.decode(tokenizer.encode("私は学生です。")) == "私は学生です。"
    score = bleu(["abcdefghij"], [["ab cd ef gh ij"]], "ja", plugin)
    assert score.value == pytest.approx(100) and "tok:pairs" in score.signature


def test_stored_segmenter_must_be_installed(tmp_path):
    save_tokenizer(train_classic_tokenizer("en"), tmp_path / "tokenizer")
    settings = tmp_path / "tokenizer" / "classic.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"segmenter": "shlex:split"}))
    with pytest.raises(AntiphonError, match="Unknown segmenter 'shlex:split'"):
        load_tokenizer(tmp_path / "tokenizer")


@pytest.mark.parametrize(
    "values", [{"kind": "classic", "joint": True}, {"segmenters": {"zh": "jieba"}}]
)
def test_options_incompatible_with_kind_are_rejected(values):
    with pytest.raises(AntiphonError, match="kind=classic"):
        TextOptions.parse(values)
