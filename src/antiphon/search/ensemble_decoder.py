"""Incremental decoding of one batch with an ensemble: the view that search has of the networks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from antiphon.models.model import Model
from antiphon.nn.logits_ops import LogitsOps, Values
from antiphon.ragged import Indices, Ragged
from antiphon.search.beam_selection import add_row_scores

if TYPE_CHECKING:
    from antiphon.nn.cpu.shortlist import Int8ShortlistPredictor

Scores = NDArray[np.float64]

# In an ensemble, each model's shortlist proposes this many tokens more than search selects.
_EXTRA_CANDIDATE_COUNT = 48


def get_shortlist_predictors(models: Sequence[Model]) -> list["Int8ShortlistPredictor"]:
    """Return each model's predictor, or an empty list unless every model has one."""
    predictors = list(filter(None, (model.int8_shortlist_predictor for model in models)))
    return predictors if len(predictors) == len(models) else []


class StepLogits:
    """Each row's next-token log-probabilities, averaged over `model_count` models.

    They are stored as summed `logits` [rows, vocabulary] and `normalizers` [rows]. Subtracting
    would cost a pass over the vocabulary, and only a few entries are ever read.
    """

    def __init__(self, logits: Tensor, normalizers: Values, model_count: int, ops: LogitsOps):
        self._logits, self._model_count, self._ops = logits, model_count, ops
        self._normalizers = normalizers.astype(np.float64)

    def get_top_k(self, k: int, suppressed_ids: Indices) -> tuple[Scores, Indices]:
        """Return the [rows, k] highest log-probabilities, best first, and their tokens.

        The log-probabilities of `suppressed_ids` become -inf, without renormalizing the others.
        """
        k = min(k, self._logits.shape[1])
        logits, tokens = self._ops.top_k(self._logits, k, suppressed_ids)
        scores = logits.astype(np.float64)
        add_row_scores(scores, -self._normalizers)
        return scores if self._model_count == 1 else scores / self._model_count, tokens

    def get_log_probabilities(self, rows: Indices, tokens: Indices) -> Scores:
        """Return the log-probability of `tokens[i]` in row `rows[i]`, for each `i`."""
        logits = self._ops.gather_logits(self._logits, rows, tokens)
        return (logits - self._normalizers[rows]) / self._model_count


class ShortlistLogits(StepLogits):
    """Logits over each row's shortlist. Only tokens common to all rows can be looked up by id."""

    def __init__(self, predictor: "Int8ShortlistPredictor", states: Tensor, ops: LogitsOps) -> None:
        logits, self._tokens = predictor(states)
        super().__init__(logits, ops.log_sum_exp(logits), 1, ops)
        self._predictor, self._states = predictor, states
        self._common_columns = predictor.common_token_columns

    def compute_log_probabilities(self, tokens: Indices) -> Scores:
        """Return the log-probabilities of `tokens` [rows, k], in the shortlists or not."""
        return self._predictor.compute_logits(self._states, tokens) - self._normalizers[:, None]

    def compute_all_log_probabilities(self, rows: Indices) -> Scores:
        """Return the log-probabilities of `rows` over the full vocabulary."""
        logits = self._predictor.output(self._states[torch.from_numpy(rows)])
        return logits.numpy() - self._normalizers[rows, None]

    def get_top_k(self, k: int, suppressed_ids: Indices) -> tuple[Scores, Indices]:
        # A special token is either common to all rows or on no shortlist.
        suppressed_columns = self._common_columns[suppressed_ids]
        scores, columns = super().get_top_k(k, suppressed_columns[suppressed_columns >= 0])
        return scores, np.take_along_axis(self._tokens, columns, 1).astype(np.int64)

    def get_log_probabilities(self, rows: Indices, tokens: Indices) -> Scores:
        assert (self._common_columns[tokens] >= 0).all()
        return super().get_log_probabilities(rows, self._common_columns[tokens])


class EnsembleShortlistLogits(StepLogits):
    """The mean of several models' `ShortlistLogits`, over the union of their best tokens.

    A row uses the full vocabulary if a token outside that union could be among its best.
    """

    def __init__(self, members: Sequence[ShortlistLogits], ops: LogitsOps) -> None:
        self._members, self._ops = members, ops

    def get_top_k(self, k: int, suppressed_ids: Indices) -> tuple[Scores, Indices]:
        top_lists = [
            member.get_top_k(k + _EXTRA_CANDIDATE_COUNT, suppressed_ids) for member in self._members
        ]
        # Padding and suppressed entries repeat the row's best token, and are masked as duplicates.
        parts = [np.where(scores > -np.inf, ids, ids[:, :1]) for scores, ids in top_lists]
        tokens = np.sort(np.concatenate(parts, 1))
        scores = np.mean([member.compute_log_probabilities(tokens) for member in self._members], 0)
        scores[:, 1:][tokens[:, 1:] == tokens[:, :-1]] = -np.inf
        columns = np.argsort(-scores, kind="stable")[:, :k]
        scores, tokens = (np.take_along_axis(array, columns, 1) for array in (scores, tokens))
        # A token that no model proposed scores at most the mean of their last candidates.
        bounds = np.mean([member_scores[:, -1] for member_scores, _ in top_lists], 0)
        if len(rows := np.flatnonzero(scores[:, -1] < bounds)):
            total = sum(member.compute_all_log_probabilities(rows) for member in self._members)
            means = torch.as_tensor(total / len(self._members), dtype=torch.float32)
            scores[rows], tokens[rows] = self._ops.top_k(means, k, suppressed_ids)
        return scores, tokens

    def get_log_probabilities(self, rows: Indices, tokens: Indices) -> Scores:
        return np.mean([member.get_log_probabilities(rows, tokens) for member in self._members], 0)


class EnsembleDecoder:
    """The decoder states of all models for one batch, initially one row for each sentence.

    `sources` has each model's token ids. With `use_shortlist`, logits are computed only for
    shortlists, provided that every model has a predictor.
    """

    def __init__(
        self, models: Sequence[Model], sources: Sequence[Ragged], use_shortlist: bool = False
    ) -> None:
        self._models, self._ops = models, models[0].network.logits_ops
        self._outputs = [model.network.output for model in models]
        self._predictors = get_shortlist_predictors(models) if use_shortlist else []
        self._states = [
            model.network.encode(ids) for model, ids in zip(models, sources, strict=True)
        ]
        self._sentence_count = len(sources[0].lengths)

    def start(self) -> StepLogits:
        """Feed the decoder prefix, and return the logits of each sentence's first token."""
        hidden = []
        for model, state in zip(self._models, self._states, strict=True):
            for token in model.config.decoder_prefix:
                latest = model.network.decode_step(state, np.full(self._sentence_count, token))
            hidden.append(latest)
        return self._compute_logits(hidden)

    def step(self, parents: Indices, tokens: Indices) -> StepLogits:
        """Make row `i` continue row `parents[i]` with `tokens[i]`, and return the next logits."""
        hidden = []
        for model, state in zip(self._models, self._states, strict=True):
            state.reorder(parents)
            hidden.append(model.network.decode_step(state, tokens))
        return self._compute_logits(hidden)

    def _compute_logits(self, hidden: list[Tensor]) -> StepLogits:
        ops = self._ops
        if self._predictors:
            pairs = zip(self._predictors, hidden, strict=True)
            members = [ShortlistLogits(predictor, states, ops) for predictor, states in pairs]
            return members[0] if len(members) == 1 else EnsembleShortlistLogits(members, ops)
        # The mean log-probability is the mean logit minus the mean normalizer.
        total: Tensor | None = None
        normalizers = []
        for output, states in zip(self._outputs, hidden, strict=True):
            logits = output(states).float()
            normalizers.append(ops.log_sum_exp(logits))
            total = logits if total is None else total.add_(logits)
        assert total is not None
        return StepLogits(total, sum(normalizers[1:], normalizers[0]), len(hidden), ops)
