"""The tokenizer interface."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self


class Tokenizer(ABC):
    """Converts one language's text to token ids and back."""

    kind: ClassVar[str]
    # The end-of-sentence id. `encode` never returns it.
    eos_id: int = 0
    # Ids that search must never produce.
    suppressed_ids: tuple[int, ...] = ()

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """Return the token ids of `text`, without `eos_id`."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Return the text of `ids` as a single line."""

    @abstractmethod
    def get_tokens(self) -> list[str]:
        """Return the vocabulary, indexed by token id."""

    @abstractmethod
    def save(self, directory: Path) -> None:
        """Write the tokenizer's files into the existing `directory`."""

    @classmethod
    @abstractmethod
    def load(cls, directory: Path) -> Self:
        """Load the files that `save` wrote to `directory`."""

    def encode_batch(self, texts: Iterable[str]) -> list[list[int]]:
        return [self.encode(text) for text in texts]

    def has_unknown_tokens(self, text: str) -> bool:
        """Return whether `text` has a character that only a suppressed id could represent."""
        return not set(self.encode(text)).isdisjoint(self.suppressed_ids)

    @cached_property
    def frequency_ranks(self) -> Sequence[int]:
        """Each id's rank by descending frequency in the tokenizer's training text."""
        return range(self.vocab_size)

    @property
    def description(self) -> str:
        """A short summary of the preprocessing steps, for reports."""
        return self.kind

    @cached_property
    def vocab_size(self) -> int:
        return len(self.get_tokens())

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for two tokenizers exactly when their kinds and vocabularies are."""
        return hashlib.sha256(json.dumps([self.kind, self.get_tokens()]).encode()).hexdigest()
