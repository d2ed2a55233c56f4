"""Run the generators, and pool their hypotheses as distinct texts without the degenerate ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from antiphon.checks.repetition import has_loop
from antiphon.errors import AntiphonError
from antiphon.search.generator import Generation, Generator, PromptedGenerator
from antiphon.search.options import SearchOptions
from antiphon.system.hints import get_hints
from antiphon.system.segments import Segment
from antiphon.text.lines import to_single_line
from antiphon.text.spans import LETTER
from antiphon.text.warnings import TranslationWarning

_REPETITION_WARNING = TranslationWarning("repetition", "the output repeats itself")
_TRUNCATION_WARNING = TranslationWarning("incomplete", "the output reached the length limit")
_EMPTY_WARNING = TranslationWarning(
    "incomplete", "the output was empty or not a translation, so the source was copied"
)


@dataclass(slots=True)
class PooledCandidate:
    text: str
    # The best generation of `text` by each generator that produced it. Empty for a splice.
    generations: dict[str, Generation] = field(default_factory=dict)
    warnings: tuple[TranslationWarning, ...] = ()
    # A cache of each likelihood scorer's log-probability and token count.
    likelihoods: dict[str, tuple[float, int]] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return max((generation.score for generation in self.generations.values()), default=0.0)


Pool = list[PooledCandidate]


def generate_candidates(
    generators: Mapping[str, Generator], segments: Sequence[Segment], options: SearchOptions
) -> list[Pool]:
    """Run every generator on `segments`, and return a non-empty pool for each segment."""
    sources = [segment.text for segment in segments]
    outputs = {
        name: generator.generate_with_hints(sources, list(map(get_hints, segments)), options)
        if isinstance(generator, PromptedGenerator)
        else generator.generate(sources, options)
        for name, generator in generators.items()
    }
    for name, nbest_lists in outputs.items():
        if len(nbest_lists) != len(sources):
            raise AntiphonError(
                f"Generator {name} returned {len(nbest_lists):,} n-best lists "
                f"for {len(sources):,} sources."
            )
    return [
        _create_pool(source, {name: nbest_lists[row] for name, nbest_lists in outputs.items()})
        for row, source in enumerate(sources)
    ]


def _create_pool(source: str, nbest_lists: Mapping[str, Sequence[Generation]]) -> Pool:
    """Merge `nbest_lists` in order. Candidates with warnings are kept only if all have them."""
    candidates: dict[str, PooledCandidate] = {}
    # A tokenizer with NFKC writes an ellipsis as three periods.
    keeps_ellipsis = "…" in source and "..." not in source and re.search(f"{LETTER} ?…", source)
    for name, generations in nbest_lists.items():
        for generation in generations:
            # Tokenizers decode to one line, but a text-level generator may return several.
            text = generation.text if generation.tokens else to_single_line(generation.text)
            if keeps_ellipsis:
                text = text.replace("...", "…")
            if not text.strip():
                continue
            if text not in candidates:
                candidates[text] = PooledCandidate(text, {}, _check_generation(generation, source))
            candidates[text].generations.setdefault(name, generation)
    valid = [candidate for candidate in candidates.values() if not candidate.warnings]
    return valid or list(candidates.values()) or [PooledCandidate(source, {}, (_EMPTY_WARNING,))]


def _check_generation(generation: Generation, source: str) -> tuple[TranslationWarning, ...]:
    if generation.truncated:
        return (_TRUNCATION_WARNING,)
    return (_REPETITION_WARNING,) if _has_repetition(generation, source) else ()


def _has_repetition(generation: Generation, source: str) -> bool:
    """Return whether the text repeats a phrase four times in a row, while `source` does not."""
    # A loop implies a repeated token bigram, which is much faster to rule out.
    if (tokens := generation.tokens) and len(set(pairwise(tokens))) == len(tokens) - 1:
        return False
    return has_loop(generation.text, source)
