"""The two file formats in which checkpoints define how text is split into subword pieces."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from antiphon.files import read_json, write_json

_SENTENCEPIECE_FILE, _ADDED_TOKENS_FILE = "pieces.model", "added_tokens.json"
_JSON_FILE = "tokenizer.json"
# A unigram log-probability below that of any other segmentation.
UNREACHABLE_SCORE = -1e4


class SentencePieceModel:
    def __init__(self, model_proto: bytes, added_tokens: Sequence[str] = ()) -> None:
        """Wrap a serialized SentencePiece model. Each of `added_tokens` is a piece of its own."""
        self.model_proto, self.added_tokens = model_proto, list(added_tokens)
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model_proto)
        self._added_token_pattern = compile_token_pattern(added_tokens)

    def split_text(self, text: str) -> list[str]:
        if not self.added_tokens:
            return self.processor.encode(text, out_type=str)
        return [
            piece
            for index, part in enumerate(self._added_token_pattern.split(text))
            for piece in ([part] if index % 2 else self.processor.encode(part, out_type=str))
        ]

    def get_pieces(self) -> list[str]:
        """Return the pieces in the trainer's order, which is by descending frequency."""
        return self.processor.id_to_piece(list(range(len(self.processor))))

    def save(self, directory: Path) -> None:
        (directory / _SENTENCEPIECE_FILE).write_bytes(self.model_proto)
        if self.added_tokens:
            write_json(directory / _ADDED_TOKENS_FILE, self.added_tokens)


class JsonSubwordModel:
    def __init__(self, definition: dict[str, Any]) -> None:
        """Wrap the contents of a `tokenizer.json`. Its special tokens are not matched in text."""
        import tokenizers

        self.definition = definition | {"truncation": None, "padding": None, "post_processor": None}
        if isinstance((model := definition["model"])["vocab"], list):  # a unigram model
            special = {token["content"] for token in definition["added_tokens"] if token["special"]}
            scores = [
                [piece, UNREACHABLE_SCORE if piece in special else score]
                for piece, score in model["vocab"]
            ]
            self.definition["model"] = model | {"vocab": scores}
        self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(self.definition))
        self._tokenizer.encode_special_tokens = True

    def split_text(self, text: str) -> list[str]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [str(self._tokenizer.id_to_token(token_id)) for token_id in ids]

    def get_pieces(self) -> list[str]:
        """Return the pieces by id, which conversion from SentencePiece keeps in frequency order."""
        ids = self._tokenizer.get_vocab()
        return sorted(ids, key=ids.__getitem__)

    def save(self, directory: Path) -> None:
        (directory / _JSON_FILE).write_text(json.dumps(self.definition), encoding="ascii")


type SubwordModel = SentencePieceModel | JsonSubwordModel


def load_subword_model(directory: Path) -> SubwordModel:
    """Load the files that a subword model's `save` wrote to `directory`."""
    if (directory / _JSON_FILE).exists():
        return JsonSubwordModel(read_json(directory / _JSON_FILE))
    added_tokens_path = directory / _ADDED_TOKENS_FILE
    added_tokens = read_json(added_tokens_path) if added_tokens_path.exists() else []
    return SentencePieceModel((directory / _SENTENCEPIECE_FILE).read_bytes(), added_tokens)


def compile_token_pattern(tokens: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern whose `split` has the longest matches of `tokens` at its odd indices."""
    alternatives = "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
    return re.compile(f"({alternatives or '(?!)'})")
