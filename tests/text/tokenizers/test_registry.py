import random
import shutil
import unicodedata

import pytest

from antiphon.errors import AntiphonError
from antiphon.text.tokenizers.registry import (
    TextOptions,
    load_tokenizer,
    save_tokenizer,
    train_tokenizer,
)

CONTROLS = "use <s> and </s> or <pad> <unk>"
CORPUS = ["the cat sat on the mat.", "a dog ran, and the cat hid.", "你好，好吗？", CONTROLS] * 30


@pytest.fixture(scope="module")
def tokenizers():
    kinds = ("sentencepiece", "classic", "words")
    return {kind: train_tokenizer(CORPUS, "en", 400, TextOptions(kind=kind)) for kind in kinds}


@pytest.fixture(params=["sentencepiece", "classic", "words"])
def tokenizer(request, tokenizers):
    return tokenizers[request.param]


@pytest.fixture(params=["sentencepiece", "classic"])
def subword_tokenizer(request, tokenizers):
    """A tokenizer with byte fallback."""
    return tokenizers[request.param]


def test_text_never_maps_to_control_id(tokenizer):
    ids = tokenizer.encode(CONTROLS)
    assert not {tokenizer.eos_id, *tokenizer.suppressed_ids} & set(ids)
    assert tokenizer.decode(ids) == CONTROLS


@pytest.mark.parametrize(
    "text",
    [
        "@@ -1 +1 @@",
        "▁",
        "a▁b ▁ c",
        "a ||| b | c",
        "老鹰 《鸡》",
        "hi 👍🏽 bye.",
        "<0x0A> &amp; &#124; a @-@ b",
        "see https://example.org/red-house?a=1,2 now",
        "",
    ],
)
def test_reserved_and_unseen_text_round_trips(subword_tokenizer, text):
    ids = subword_tokenizer.encode(text)
    assert not {subword_tokenizer.eos_id, *subword_tokenizer.suppressed_ids} & set(ids)
    assert subword_tokenizer.decode(ids) == text


def test_default_tokenizer_keeps_chinese_punctuation(tokenizers):
    tokenizer = tokenizers[TextOptions().kind]
    assert tokenizer.decode(tokenizer.encode("你好，好吗？")) == "你好，好吗？"


def test_random_text_round_trips(subword_tokenizer):
    rng = random.Random(1)
    parts = [*"abcé雨だ한ก्้👍🏽\u200d▁@|<>/&;.,?'\"()$-0   ", "</s>", "<unk>", "...", "\uf8e0"]
    texts = [" ".join("".join(rng.choices(parts, k=20)).split()) for _ in range(300)]
    for text, ids in zip(texts, subword_tokenizer.encode_batch(texts), strict=True):
        assert ids == subword_tokenizer.encode(text)
        assert not {subword_tokenizer.eos_id, *subword_tokenizer.suppressed_ids} & set(ids)
        assert subword_tokenizer.decode(ids) == unicodedata.normalize("NFC", text)


def test_random_words_round_trip(tokenizers):
    rng, tokenizer = random.Random(1), tokenizers["words"]
    for _ in range(100):
        text = " ".join(rng.choices(" ".join(CORPUS).split(), k=rng.randrange(10)))
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_random_ids_decode_to_single_line(tokenizer):
    rng = random.Random(1)
    for _ in range(300):
        ids = rng.choices(range(2, tokenizer.vocab_size), k=rng.randrange(30))
        assert len(f"<{tokenizer.decode(ids)}>".splitlines()) == 1


def test_line_feed_byte_decodes_to_space(subword_tokenizer):
    ids = [subword_tokenizer.get_tokens().index(token) for token in ("a", "<0x0A>", "t")]
    assert subword_tokenizer.decode(ids) == "a t"


def test_moved_directory_loads_same_tokenizer(tokenizer, tmp_path):
    save_tokenizer(tokenizer, tmp_path / "original")
    loaded = load_tokenizer(shutil.move(tmp_path / "original", tmp_path / "moved"))
    assert (loaded.fingerprint, loaded.description) == (
        tokenizer.fingerprint,
        tokenizer.description,
    )
    assert loaded.encode_batch(CORPUS) == tokenizer.encode_batch(CORPUS)


def test_training_is_deterministic_and_fingerprint_depends_on_corpus(tokenizer):
    options = TextOptions(kind=tokenizer.kind)
    assert train_tokenizer(CORPUS, "en", 400, options).fingerprint == tokenizer.fingerprint
    assert train_tokenizer(CORPUS[:2], "en", 400, options).fingerprint != tokenizer.fingerprint


def test_whitespace_tokenizer_keeps_most_frequent_words():
    tokenizer = train_tokenizer(["a a a b b c"], "en", 4, TextOptions(kind="words"))
    assert tokenizer.vocab_size == 4
    assert tokenizer.decode(tokenizer.encode("c b a")) == "<unk> b a"


@pytest.mark.parametrize("kind", ["sentencepiece", "classic"])
def test_blank_corpus_is_rejected(kind):
    with pytest.raises(AntiphonError, match="Cannot train"):
        train_tokenizer(["", ""], "en", 400, TextOptions(kind=kind))


def test_unknown_kind_is_rejected(tmp_path):
    (tmp_path / "codec.json").write_text('{"kind": "future"}')
    with pytest.raises(AntiphonError, match="unknown kind 'future'"):
        load_tokenizer(tmp_path)


def test_consecutive_space_pieces_decode_to_one_space(tokenizers):
    tokenizer = tokenizers["sentencepiece"]
    space_id = tokenizer.get_tokens().index("▁")
    ids = [*tokenizer.encode("the"), space_id, *tokenizer.encode("cat")]
    assert tokenizer.decode(ids) == "the cat"
