"""Translation candidates, and ranking them by weighted features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from antiphon.text.warnings import TranslationWarning

Weights = Mapping[str, float]


@dataclass(slots=True)
class Candidate:
    """One translation of a sentence. Higher scores are better."""

    text: str
    features: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
    warnings: tuple[TranslationWarning, ...] = ()
    confidence: float | None = None
    """From 0 to 1. A system always sets it; a candidate from an n-best file has none."""


def ranked(candidates: Iterable[Candidate], weights: Weights) -> list[Candidate]:
    """Return copies of `candidates` scored by `weights`, best first. The sort is stable."""
    scored = [
        Candidate(
            candidate.text,
            candidate.features,
            sum(weights.get(name, 0.0) * value for name, value in candidate.features.items()),
            candidate.warnings,
            candidate.confidence,
        )
        for candidate in candidates
    ]
    return sorted(scored, key=get_rank_key)


def get_rank_key(candidate: Candidate) -> tuple[bool, float]:
    """Return a sort key for best first. An empty candidate comes last, whatever its score."""
    return not candidate.text.strip(), -candidate.score
