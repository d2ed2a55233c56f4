"""Beam search and sampling: one loop for single models and ensembles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from antiphon.ragged import Indices
from antiphon.search.beam_selection import add_row_scores, extend_hypotheses, select_extensions
from antiphon.search.ensemble_decoder import EnsembleDecoder, Scores, StepLogits
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.base import Tokenizer


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: list[int]  # in decoding order, ending with EOS
    log_probability: float
    score: float  # `log_probability` with the length penalty
    truncated: bool  # EOS was forced at the maximum length

    @classmethod
    def from_tokens(
        cls, tokens: list[int], log_probability: float, max_length: int, options: SearchOptions
    ) -> Self:
        score = float(log_probability) / len(tokens) ** options.length_penalty
        return cls(tokens, float(log_probability), score, bool(len(tokens) > max_length))


def sort_hypotheses(nbest_lists: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
    """Sort each list by descending score."""
    return [sorted(nbest, key=lambda hypothesis: -hypothesis.score) for nbest in nbest_lists]


def get_rows_per_sentence(options: SearchOptions) -> int:
    """Return the maximum number of active hypotheses for one sentence."""
    return 1 if options.sampling_top_k else options.beam_size


def create_rngs(options: SearchOptions, sources: Sequence[list[int]]) -> list[np.random.Generator]:
    """Seed an RNG from `options.seed` and each source, so that batching cannot change samples."""
    return [np.random.default_rng([options.seed, *ids]) for ids in sources]


def run_beam_search(decoder: EnsembleDecoder, beam: "Beam") -> list[list[Hypothesis]]:
    """Decode until no hypothesis is active. Return each sentence's hypotheses, best first."""
    parents, tokens = beam.advance(decoder.start())
    while len(parents):
        parents, tokens = beam.advance(decoder.step(parents, tokens))
    return sort_hypotheses(beam.finished)


class Beam:
    """The hypotheses of a batch. Each active hypothesis is a row, and rows are sorted by sentence.

    A finished hypothesis keeps its slot in the beam, as in Marian. A sentence therefore has fewer
    rows near its end, and then leaves the batch.
    """

    def __init__(self, max_lengths: Indices, tokenizer: Tokenizer, options: SearchOptions) -> None:
        """`max_lengths` [sentences] limits the number of tokens before EOS."""
        sentence_count = len(max_lengths)
        self.finished: list[list[Hypothesis]] = [[] for _ in max_lengths]
        self._max_lengths, self._eos_id, self._options = max_lengths, tokenizer.eos_id, options
        self._suppressed_ids = np.array(tokenizer.suppressed_ids, np.int64)
        self._first_limit = int(max_lengths.min())
        self._remaining_beam_sizes = np.full(sentence_count, options.beam_size)
        self._sentences = np.arange(sentence_count)  # [rows]
        self._scores = np.zeros(sentence_count)  # [rows]
        self._tokens = np.empty((sentence_count, 0), np.int64)  # [rows, length]

    def advance(self, logits: StepLogits) -> tuple[Indices, Indices]:
        """Extend the hypotheses by one token. Return each active row's parent row and token."""
        scores, tokens = self._get_extensions(logits)
        add_row_scores(scores, self._scores)
        selected = self._select_extensions(scores)
        active_count, parents, tokens, self._sentences, self._scores, self._tokens = (
            extend_hypotheses(selected, scores, tokens, self._sentences, self._tokens, self._eos_id)
        )
        if active_count < len(parents):
            for row in range(active_count, len(parents)):
                self._finish_hypothesis(row)
            active = slice(active_count)
            self._sentences, self._scores = self._sentences[active], self._scores[active]
            self._tokens, parents, tokens = self._tokens[active], parents[active], tokens[active]
        return parents, tokens

    def _get_extensions(self, logits: StepLogits) -> tuple[Scores, Indices]:
        """Return the [rows, k] best next tokens. EOS is suppressed first and forced last."""
        length, options = self._tokens.shape[1], self._options
        suppressed = self._suppressed_ids
        if length == 0:
            suppressed = np.append(suppressed, self._eos_id)
        scores, tokens = logits.get_top_k(options.sampling_top_k or options.beam_size, suppressed)
        if length >= self._first_limit:
            at_limit = np.flatnonzero(self._max_lengths[self._sentences] <= length)
            scores[at_limit], tokens[at_limit] = -np.inf, self._eos_id
            scores[at_limit, 0] = logits.get_log_probabilities(at_limit, tokens[at_limit, 0])
        return scores, tokens

    def _select_extensions(self, scores: Scores) -> Indices:
        """Return [selected, 2]: the indices of the best `scores`, up to each remaining size."""
        return select_extensions(scores, self._sentences, self._remaining_beam_sizes)

    def _finish_hypothesis(self, row: int) -> None:
        sentence, tokens = self._sentences[row], self._tokens[row].tolist()
        max_length = self._max_lengths[sentence]
        hypothesis = Hypothesis.from_tokens(tokens, self._scores[row], max_length, self._options)
        self.finished[sentence].append(hypothesis)
        self._remaining_beam_sizes[sentence] -= 1


class Sampler(Beam):
    """Top-k sampling of one hypothesis for each sentence."""

    def __init__(
        self,
        max_lengths: Indices,
        tokenizer: Tokenizer,
        options: SearchOptions,
        sources: Sequence[list[int]],
    ) -> None:
        super().__init__(max_lengths, tokenizer, options)
        self._rngs = create_rngs(options, sources)

    def _select_extensions(self, scores: Scores) -> Indices:
        # Gumbel-max: the argmax after adding Gumbel noise is a sample from the softmax.
        noise = [self._rngs[sentence].gumbel(size=scores.shape[1]) for sentence in self._sentences]
        return np.column_stack([np.arange(len(scores)), (scores + noise).argmax(axis=1)])
