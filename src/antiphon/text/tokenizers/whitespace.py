"""The `words` tokenizer, for pre-tokenized text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from antiphon.files import read_json, write_json
from antiphon.text.tokenizers.base import Tokenizer

_VOCABULARY_FILE = "words.json"
_CONTROL_TOKENS = ("</s>", "<unk>")
_UNKNOWN_ID = 1


class WhitespaceTokenizer(Tokenizer):
    kind = "words"
    suppressed_ids = (_UNKNOWN_ID,)

    def __init__(self, words: Sequence[str]) -> None:
        self._tokens = [*_CONTROL_TOKENS, *words]
        # Control tokens are excluded, so a literal `</s>` is an ordinary word.
        self._ids = {word: token_id for token_id, word in enumerate(words, len(_CONTROL_TOKENS))}

    @classmethod
    def from_corpus(cls, lines: Sequence[str], vocab_size: int) -> Self:
        """Keep the most frequent words, up to `vocab_size` ids including the control tokens."""
        counts = Counter(word for line in lines for word in line.split())
        return cls([word for word, _ in counts.most_common(vocab_size - len(_CONTROL_TOKENS))])

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(word, _UNKNOWN_ID) for word in text.split()]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(self._tokens[token_id] for token_id in ids)

    def get_tokens(self) -> list[str]:
        return self._tokens

    def save(self, directory: Path) -> None:
        write_json(directory / _VOCABULARY_FILE, self._tokens[len(_CONTROL_TOKENS) :])

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(read_json(directory / _VOCABULARY_FILE))
