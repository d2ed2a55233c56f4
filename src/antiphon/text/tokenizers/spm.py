"""The default tokenizer: SentencePiece BPE on raw text, with byte fallback."""

import io
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import sentencepiece

from antiphon.errors import AntiphonError
from antiphon.text.lines import to_single_line
from antiphon.text.tokenizers.base import Tokenizer

_MODEL_FILE = "pieces.model"
_UNKNOWN_ID = 1
# SentencePiece encodes a space as U+2581, so a literal U+2581 is escaped as a noncharacter.
SPACE_MARK, ESCAPED_SPACE_MARK = "\u2581", "\ufdd0"
# The 256 bytes, the two control ids and a few merged pieces.
_RESERVED_ID_COUNT = 256 + 2 + 32


class SentencePieceTokenizer(Tokenizer):
    kind = "sentencepiece"
    suppressed_ids = (_UNKNOWN_ID,)

    def __init__(self, model_proto: bytes) -> None:
        self.model_proto = model_proto
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model_proto)

    @classmethod
    def from_corpus(cls, lines: Sequence[str], vocab_size: int, raw_text: bool = True) -> Self:
        """Train up to `vocab_size` pieces, or more if needed to cover the characters in `lines`.

        If `raw_text` is false, `lines` are already segmented and only spaces block merges.
        """
        lines = [_normalize_text(line) for line in lines]
        character_count = len(set().union(*lines))
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=model,
                model_type="bpe",
                vocab_size=max(vocab_size, character_count + _RESERVED_ID_COUNT),
                hard_vocab_limit=False,
                byte_fallback=True,
                # The default, NFKC, would convert Chinese and Japanese punctuation to ASCII.
                normalization_rule_name="identity",
                split_by_unicode_script=raw_text,
                eos_id=cls.eos_id,
                unk_id=_UNKNOWN_ID,
                bos_id=-1,
                num_threads=1,
                minloglevel=2,
            )
        except RuntimeError as error:
            raise AntiphonError(f"Cannot train SentencePiece on this text: {error}") from error
        return cls(model.getvalue())

    def encode(self, text: str) -> list[int]:
        return self._processor.encode(_normalize_text(text))

    def decode(self, ids: Sequence[int]) -> str:
        text = self._processor.decode(list(ids)) if len(ids) else ""
        # A model can generate two space pieces in a row, which `encode` never does.
        text = to_single_line(text).strip(" ")
        if "  " in text:
            text = " ".join(filter(None, text.split(" ")))
        return text.replace(ESCAPED_SPACE_MARK, SPACE_MARK)

    def get_tokens(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(self._processor))))

    def save(self, directory: Path) -> None:
        (directory / _MODEL_FILE).write_bytes(self.model_proto)

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls((directory / _MODEL_FILE).read_bytes())


def _normalize_text(text: str) -> str:
    return to_single_line(unicodedata.normalize("NFC", text)).replace(
        SPACE_MARK, ESCAPED_SPACE_MARK
    )
