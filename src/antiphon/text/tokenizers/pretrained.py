"""The tokenizer of an imported model: a subword model with the checkpoint's token ids."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from antiphon.files import read_json, write_json
from antiphon.text.lines import to_single_line
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.subword_models import SubwordModel, load_subword_model

_VOCABULARY_FILE = "numbering.json"
# The byte fallback pieces, with which SentencePiece encodes rare characters.
_BYTE_PIECES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}


class PretrainedTokenizer(Tokenizer):
    kind = "imported"

    def __init__(
        self,
        subword_model: SubwordModel,
        tokens: list[str],
        eos_id: int,
        unknown_id: int,
        control_ids: Sequence[int],
        replacements: Mapping[str, str] | None = None,
    ) -> None:
        """Number the pieces of `subword_model` by `tokens`, the network's vocabulary.

        Text never maps to `control_ids`. `replacements` maps characters that the vocabulary lacks
        to those that are encoded in their place.
        """
        self.subword_model, self._tokens = subword_model, tokens
        self.replacements = dict(replacements or {})
        self._replacement_table = str.maketrans(self.replacements)
        self.eos_id, self.unknown_id, self._control_ids = eos_id, unknown_id, sorted(control_ids)
        self.suppressed_ids = tuple(sorted({unknown_id, *control_ids} - {eos_id}))
        self._ids = dict(zip(tokens, range(len(tokens)), strict=True))
        for control_id in (eos_id, *control_ids):
            self._ids.pop(tokens[control_id], None)

    def encode(self, text: str) -> list[int]:
        pieces = self.subword_model.split_text(text.translate(self._replacement_table))
        return [self._ids.get(piece, self.unknown_id) for piece in pieces]

    def decode(self, ids: Sequence[int]) -> str:
        tokens = (self._tokens[token_id] for token_id in ids)
        text = b"".join(_BYTE_PIECES.get(token) or token.encode() for token in tokens).decode(
            errors="replace"
        )
        return to_single_line(text).replace("\u2581", " ").strip(" ")

    def get_tokens(self) -> list[str]:
        return self._tokens

    def has_unknown_tokens(self, text: str) -> bool:
        return not self.replacements.keys().isdisjoint(text) or super().has_unknown_tokens(text)

    @cached_property
    def frequency_ranks(self) -> Sequence[int]:
        # Ids can be in alphabetical order, and can include another language's pieces.
        ranks = {piece: rank for rank, piece in enumerate(self.subword_model.get_pieces())}
        return [ranks.get(token, len(ranks)) for token in self._tokens]

    def save(self, directory: Path) -> None:
        self.subword_model.save(directory)
        fields = {
            "end": self.eos_id,
            "unknown": self.unknown_id,
            "controls": self._control_ids,
            "replacements": self.replacements,
            "tokens": self._tokens,
        }
        write_json(directory / _VOCABULARY_FILE, fields)

    @classmethod
    def load(cls, directory: Path) -> Self:
        stored = read_json(directory / _VOCABULARY_FILE)
        return cls(
            load_subword_model(directory),
            stored["tokens"],
            stored["end"],
            stored["unknown"],
            stored["controls"],
            stored.get("replacements"),  # formats 1 and 2 have none
        )
