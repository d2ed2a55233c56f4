"""The text-level methods of an ensemble, written in terms of its two token-level methods."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from antiphon.models.model import ModelTokenization
from antiphon.search.beam_search import Hypothesis
from antiphon.search.generator import Generation
from antiphon.search.options import SearchOptions


class BaseEnsemble(ModelTokenization, ABC):
    """A `Generator` and `LikelihoodScorer` with the name, config and tokenizers of its first model.

    It has no reference to a network, so a subclass decides when networks are in memory.
    """

    def __init__(self, model: ModelTokenization, has_shortlist: bool) -> None:
        self.name, self.config, self.has_shortlist = model.name, model.config, has_shortlist
        self.source_tokenizer = model.source_tokenizer
        self.target_tokenizer = model.target_tokenizer

    @property
    def languages(self) -> tuple[str, str]:
        return self.config.languages

    @abstractmethod
    def search(self, sources: Sequence[str], options: SearchOptions) -> list[list[Hypothesis]]:
        """Return each source's hypotheses as token ids, best first."""

    @abstractmethod
    def score_tokens(self, sources: Sequence[str], targets: Sequence[list[int]]) -> list[float]:
        """Return the summed log-probability of each target's token ids, given its source."""

    def generate(self, sources: Sequence[str], options: SearchOptions) -> list[list[Generation]]:
        """Return each source's hypotheses as text, best first."""
        return [list(map(self._to_generation, nbest)) for nbest in self.search(sources, options)]

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        """Return each hypothesis's log-probability, summed over its tokens and EOS."""
        return self.score_tokens(sources, self.encode_targets(hypotheses))

    def compute_likelihoods(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        generations: Sequence[Generation | None],
    ) -> list[tuple[float, int]]:
        """Return each hypothesis's summed log-probability and token count.

        The log-probability of `generations[i]` is reused unless it tokenizes the text differently.
        """
        targets = self.encode_targets(hypotheses)
        totals = [
            generation.log_probability if generation and generation.tokens == target else None
            for generation, target in zip(generations, targets, strict=True)
        ]
        rows = [row for row, total in enumerate(totals) if total is None]
        forced = iter(
            self.score_tokens([sources[row] for row in rows], [targets[row] for row in rows])
        )
        return [
            (next(forced) if total is None else total, len(target))
            for total, target in zip(totals, targets, strict=True)
        ]

    def _to_generation(self, hypothesis: Hypothesis) -> Generation:
        tokens, log_probability = hypothesis.tokens, hypothesis.log_probability
        text = self.decode_target(tokens)
        return Generation(text, hypothesis.score, hypothesis.truncated, tokens, log_probability)
