"""Tokenizers for BLEU, TER and RIBES, by target language."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import regex
from sacrebleu.metrics import BLEU

from antiphon.errors import AntiphonError
from antiphon.text.languages import get_primary_subtag
from antiphon.text.segmenters import get_writing_system, list_segmenters, load_segmenter

# The sacreBLEU tokenizers that need no download.
_SACREBLEU_TOKENIZERS = ("13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")
_DEFAULT_TOKENIZERS = {
    "chinese": "zh",
    "japanese": "ja-mecab",
    "korean": "ko-mecab",
    "unspaced": "char",
    "spaced": "13a",
}
# Japanese is tested before Chinese, because it also uses Han characters.
_SCRIPT_PATTERNS = {
    "ja": r"[\p{Hiragana}\p{Katakana}]",
    "ko": r"\p{Hangul}",
    "zh": r"\p{Han}",
    "th": r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]",
}


@dataclass(frozen=True)
class MetricTokenizer:
    split_normalized: Callable[[str], list[str]]
    signature: str

    def split_words(self, text: str) -> list[str]:
        return self.split_normalized(normalize_nfc(text))


def normalize_nfc(text: str) -> str:
    """Apply NFC, so that precomposed and decomposed accents match."""
    return unicodedata.normalize("NFC", text)


def get_metric_tokenizer(language: str, tokenize: str | None = None) -> MetricTokenizer:
    """Return the tokenizer named `tokenize`, or the default for `language`."""
    return _load_tokenizer(
        tokenize or _DEFAULT_TOKENIZERS[get_writing_system(language)], get_primary_subtag(language)
    )


def infer_tokenizer_language(lines: Iterable[str]) -> str:
    """Return a language code whose default tokenizer suits the script of `lines`."""
    text = "".join(lines)
    letter_count = len(regex.findall(r"\p{L}", text))
    for language, script in _SCRIPT_PATTERNS.items():
        if len(regex.findall(script, text)) > letter_count / 5:
            return language
    return "en"


@cache
def _load_tokenizer(name: str, language: str) -> MetricTokenizer:
    if name in _SACREBLEU_TOKENIZERS:
        tokenize = BLEU(tokenize=name).tokenizer
        if name == "13a":
            return MetricTokenizer(_cache_by_word(tokenize), name)
        return MetricTokenizer(lambda text: tokenize(text.rstrip()).split(), tokenize.signature())
    if name in list_segmenters():
        return MetricTokenizer(load_segmenter(name, language), name)
    names = ", ".join([*_SACREBLEU_TOKENIZERS, *list_segmenters()])
    raise AntiphonError(f"Unknown tokenizer {name!r}; choose from {names}.")


def _cache_by_word(tokenize: Callable[[str], str]) -> Callable[[str], list[str]]:
    """Cache `tokenize` per word, which is valid because no 13a rule crosses a space."""
    split_word = lru_cache(1 << 16)(lambda word: tokenize(word).split())
    return lambda text: [token for word in text.rstrip().split(" ") for token in split_word(word)]
