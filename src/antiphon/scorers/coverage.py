"""The `coverage` feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.reranking.phrase_cooccurrence import PhraseCooccurrence
from antiphon.runtime.config import Runtime
from antiphon.scorers.base import group_by_source


@dataclass(frozen=True)
class CoverageScorer:
    """How strongly the source's unigrams and bigrams co-occur with those of the hypothesis."""

    table: PhraseCooccurrence

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        return cls(PhraseCooccurrence.load(directory))

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return self.table.score_lists(group_by_source(sources, hypotheses))
