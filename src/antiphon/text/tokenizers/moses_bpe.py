"""The `classic` tokenizer: NFKC, word segmentation, truecasing, then BPE within words."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field

from antiphon.files import read_json, write_json
from antiphon.options import Options
from antiphon.text import detokenization
from antiphon.text.segmenters import (
    describe_segmenter,
    get_default_segmenter,
    get_writing_system,
    load_segmenter,
)
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.spm import SentencePieceTokenizer
from antiphon.text.truecasing import Truecaser, detruecase_words, starts_with_capitals

_CONFIG_FILE, _TRUECASER_FILE = "classic.json", "truecase-model"
# Treat control characters as spaces: Moses would drop them, and MeCab stops at NUL.
_SPACES = re.compile(r"[\s\x00-\x1f]+")


class MosesBpeConfig(Options):
    """The preprocessing settings, as stored in a model directory."""

    language: str
    segmenter: str
    truecase: bool
    full_width_marks: list[str] = Field(alias="wide_marks")


class MosesBpeTokenizer(Tokenizer):
    kind = "classic"
    suppressed_ids = SentencePieceTokenizer.suppressed_ids

    def __init__(
        self, config: MosesBpeConfig, truecaser: Truecaser, subwords: SentencePieceTokenizer
    ) -> None:
        # Report a missing segmenter at load time rather than at the first sentence.
        load_segmenter(config.segmenter, config.language)
        self._config, self._truecaser, self._subwords = config, truecaser, subwords

    @classmethod
    def from_corpus(
        cls, lines: Sequence[str], language: str, vocab_size: int, segmenter: str | None = None
    ) -> Self:
        """Train the truecaser and BPE on raw `lines`. `segmenter` defaults to the language's."""
        segmenter = segmenter or get_default_segmenter(language)
        segmented = [_segment_words(line, segmenter, language) for line in lines]
        sentences = [words for words, _ in segmented]
        config = MosesBpeConfig(
            language=language,
            segmenter=segmenter,
            truecase=get_writing_system(language) == "spaced" and starts_with_capitals(sentences),
            full_width_marks=detokenization.find_full_width_punctuation(lines, language),
        )
        truecaser = Truecaser.from_corpus(sentences if config.truecase else [])
        texts = [
            _join_with_markers(truecaser.truecase_words(words), spaces, language)
            for words, spaces in segmented
        ]
        return cls(
            config, truecaser, SentencePieceTokenizer.from_corpus(texts, vocab_size, raw_text=False)
        )

    @property
    def description(self) -> str:
        truecasing = "truecasing, " if self._config.truecase else ""
        return f"NFKC, {describe_segmenter(self._config.segmenter)}, {truecasing}BPE"

    def encode(self, text: str) -> list[int]:
        words, spaces = _segment_words(text, self._config.segmenter, self._config.language)
        words = self._truecaser.truecase_words(words)
        return self._subwords.encode(_join_with_markers(words, spaces, self._config.language))

    def decode(self, ids: Sequence[int]) -> str:
        words, spaces = detokenization.parse_space_markers(self._subwords.decode(ids))
        if self._config.truecase:
            words = detruecase_words(words)
        text = detokenization.join_words(words, spaces, self._config.language)
        return detokenization.restore_full_width(text, self._config.full_width_marks)

    def get_tokens(self) -> list[str]:
        return self._subwords.get_tokens()

    def save(self, directory: Path) -> None:
        write_json(directory / _CONFIG_FILE, self._config.model_dump())
        self._truecaser.save(directory / _TRUECASER_FILE)
        self._subwords.save(directory)

    @classmethod
    def load(cls, directory: Path) -> Self:
        config = MosesBpeConfig.parse(read_json(directory / _CONFIG_FILE), directory / _CONFIG_FILE)
        return cls(
            config,
            Truecaser.load(directory / _TRUECASER_FILE),
            SentencePieceTokenizer.load(directory),
        )


def _segment_words(text: str, segmenter: str, language: str) -> tuple[list[str], list[bool] | None]:
    """Return the words of the normalized `text`, and whether a space separates each pair."""
    text = _SPACES.sub(" ", unicodedata.normalize("NFKC", text)).strip()
    words = " ".join(load_segmenter(segmenter, language)(text)).split()
    return words, detokenization.find_spaces(text, words)


def _join_with_markers(words: list[str], spaces: list[bool] | None, language: str) -> str:
    return " ".join(detokenization.add_space_markers(words, spaces, language) if spaces else words)
