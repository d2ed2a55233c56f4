"""The `lexical` feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.corpus.alignment.aligner import Aligner
from antiphon.runtime.config import Runtime
from antiphon.text.units import units

_MIN_LOG_PROBABILITY = -30


@dataclass(frozen=True)
class LexicalScorer:
    """A word aligner's log-probability per token, summed over both directions."""

    aligner: Aligner

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        return cls(Aligner.load(directory))

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        pairs = zip(map(units, sources), map(units, hypotheses), strict=True)
        return self.aligner.scores(pairs).clip(min=_MIN_LOG_PROBABILITY).sum(axis=1).tolist()
