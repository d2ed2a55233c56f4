"""Training, saving and loading tokenizers by kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from antiphon.errors import AntiphonError
from antiphon.files import read_json, write_json
from antiphon.options import Options
from antiphon.text.languages import get_primary_subtag
from antiphon.text.segmenters import get_default_segmenter
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.moses_bpe import MosesBpeTokenizer
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer
from antiphon.text.tokenizers.spm import SentencePieceTokenizer
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

TokenizerKind = Literal["sentencepiece", "classic", "words"]

_KIND_FILE = "codec.json"
_TOKENIZER_CLASSES: dict[str, type[Tokenizer]] = {
    tokenizer.kind: tokenizer
    for tokenizer in (
        SentencePieceTokenizer,
        MosesBpeTokenizer,
        WhitespaceTokenizer,
        PretrainedTokenizer,
    )
}


class TextOptions(Options):
    kind: TokenizerKind = "sentencepiece"
    """The tokenizer type."""
    vocabulary: int | None = Field(default=None, ge=20, le=1_000_000)
    """Maximum vocabulary size per language. The default depends on the corpus size."""
    joint: bool = False
    """Train one vocabulary for both languages."""
    segmenters: dict[str, str] = Field(default_factory=dict)
    """Word segmenter by language code, overriding the default. Only for kind classic."""

    @model_validator(mode="after")
    def _check_kind_options(self) -> Self:
        if self.kind == "classic" and self.joint:
            raise ValueError("kind=classic is trained per language; remove joint=true")
        if self.kind != "classic" and self.segmenters:
            raise ValueError(f"segmenters requires kind=classic, but kind={self.kind}")
        return self

    def get_segmenter_name(self, language: str) -> str:
        names = {get_primary_subtag(code): name for code, name in self.segmenters.items()}
        return names.get(get_primary_subtag(language)) or get_default_segmenter(language)


def train_tokenizer(
    lines: Sequence[str], language: str, vocab_size: int, options: TextOptions
) -> Tokenizer:
    """Train a tokenizer of `options.kind` on `lines`, with about `vocab_size` ids at most."""
    if options.kind == "words":
        return WhitespaceTokenizer.from_corpus(lines, vocab_size)
    if options.kind == "classic":
        return MosesBpeTokenizer.from_corpus(
            lines, language, vocab_size, options.get_segmenter_name(language)
        )
    return SentencePieceTokenizer.from_corpus(lines, vocab_size)


def save_tokenizer(tokenizer: Tokenizer, directory: Path) -> None:
    """Create `directory` and write the tokenizer's kind and files into it."""
    directory.mkdir(parents=True)
    write_json(directory / _KIND_FILE, {"kind": tokenizer.kind})
    tokenizer.save(directory)


def load_tokenizer(directory: Path) -> Tokenizer:
    """Load the tokenizer that `save_tokenizer` wrote to `directory`."""
    kind = read_json(directory / _KIND_FILE)["kind"]
    if kind not in _TOKENIZER_CLASSES:
        raise AntiphonError(
            f"{directory} has a tokenizer of unknown kind {kind!r}; upgrade Antiphon."
        )
    return _TOKENIZER_CLASSES[kind].load(directory)
