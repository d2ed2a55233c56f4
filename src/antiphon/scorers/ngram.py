"""The `ngram` feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.corpus.ngrams import NgramModel
from antiphon.runtime.config import Runtime
from antiphon.text.units import units


@dataclass(frozen=True)
class NgramScorer:
    """The hypothesis's log-probability under an n-gram language model."""

    model: NgramModel

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        return cls(NgramModel.load(directory))

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return self.model.scores(map(units, hypotheses)).tolist()
