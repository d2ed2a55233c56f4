"""Beam search on a GPU. The beam stays on the device, and each step is one CUDA graph.

Results equal those of `beam_search`. A finished hypothesis keeps its slot, with a score of -inf,
and gets no row in the networks.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import cast

import numpy as np
import torch
from torch import Tensor

from antiphon.models.base import DecoderState
from antiphon.models.model import Model
from antiphon.nn.cuda.graphs import get_workspace
from antiphon.nn.cuda.output_projection import TiledOutputProjection, tiled_top_k
from antiphon.nn.cuda.row_packing import RowPacking, round_up_row_count
from antiphon.nn.cuda.static_cache import StaticBatch, round_up_to_power_of_two
from antiphon.ragged import Indices, Ragged
from antiphon.search.beam_search import (
    Hypothesis,
    create_rngs,
    get_rows_per_sentence,
    sort_hypotheses,
)
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.base import Tokenizer

# Attention over a static batch is quadratic in the beam size, so wider beams use the host loop.
MAX_CUDA_BEAM_SIZE = 128
_MAX_ROWS, _MEMORY_FRACTION = 2048, 0.25
# The number of steps between synchronizations, at which the host counts the active hypotheses.
_SYNC_INTERVAL = 2
# The number of steps for which a sampler draws noise at once: a multiple of `_SYNC_INTERVAL`.
_NOISE_INTERVAL = 8


class CudaBeam:
    """The hypotheses of a static batch, with `batch.beam_size` slots for each sentence."""

    def __init__(
        self, batch: StaticBatch, max_lengths: Indices, tokenizer: Tokenizer, options: SearchOptions
    ) -> None:
        allocate, upload = batch.workspace.allocate_filled, batch.workspace.allocate_copy
        self._batch, self._eos_id, self._options = batch, tokenizer.eos_id, options
        self._top_k = min(options.sampling_top_k or options.beam_size, tokenizer.vocab_size)
        self._max_token_id = tokenizer.vocab_size - 1
        self._suppressed_ids = upload(torch.tensor(tokenizer.suppressed_ids, dtype=torch.int64))
        slot_max_lengths = batch.pad_to_batch(max_lengths).repeat(batch.beam_size)[:, None]
        self._max_lengths = upload(torch.from_numpy(slot_max_lengths))
        self._host_max_lengths = max_lengths
        self._remaining_sizes = allocate((batch.sentence_count, 1), batch.beam_size, torch.int64)
        self._length = allocate((1,), 0, torch.int64)
        self._scores = allocate((batch.sentence_count, batch.beam_size), -torch.inf, torch.float64)
        self._scores[: len(max_lengths), 0].zero_()
        # Each step's scores, parents and tokens, from which `collect_hypotheses` backtracks.
        dtypes = torch.float64, torch.int64, torch.int64
        self._history = [
            allocate((batch.max_steps, batch.slot_count), 0, dtype) for dtype in dtypes
        ]

    def advance(self, log_prob_sums: Tensor, model_count: int) -> tuple[Tensor, Tensor]:
        """Extend the hypotheses, as `Beam.advance` does. Return [slots] parents and tokens.

        `log_prob_sums` [rows, padded vocabulary] is the sum over `model_count` models.
        """
        batch = self._batch
        scores, tokens = self._get_extensions(log_prob_sums)
        scores = scores.double() / model_count + self._scores.view(-1, 1)
        scores = scores.view(batch.sentence_count, -1)
        selected = self._select_extensions(scores)
        scores, tokens = scores.gather(1, selected), tokens.view_as(scores).gather(1, selected)
        slots = torch.arange(batch.slot_count, device=selected.device).view_as(selected)
        parents = slots[:, :1] + selected // self._top_k
        scores.masked_fill_(slots[0] >= self._remaining_sizes, -torch.inf)
        for history, latest in zip(self._history, (scores, parents, tokens), strict=True):
            history.index_copy_(0, self._length, latest.view(1, -1))
        finished = (tokens == self._eos_id) & (scores > -torch.inf)
        self._remaining_sizes -= finished.sum(1, keepdim=True)
        self._scores.copy_(scores.masked_fill_(finished, -torch.inf))
        self._length += 1
        return parents.flatten(), tokens.flatten()

    def _get_extensions(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the [slots, k] best next tokens. EOS is suppressed first and forced last."""
        log_probs.index_fill_(1, self._suppressed_ids, -torch.inf)
        eos_scores = log_probs[:, self._eos_id, None].masked_fill_(self._length == 0, -torch.inf)
        row_results = eos_scores, *tiled_top_k(log_probs, self._top_k)
        eos_scores, scores, tokens = map(self._batch.packing.unpack_rows, row_results)
        tokens.clamp_(max=self._max_token_id)  # a padding column is selected only if inactive
        at_limit = self._max_lengths <= self._length
        only_eos = torch.nn.functional.pad(eos_scores, (0, self._top_k - 1), value=-torch.inf)
        return only_eos.where(at_limit, scores), tokens.masked_fill_(at_limit, self._eos_id)

    def _select_extensions(self, scores: Tensor) -> Tensor:
        return scores.argsort(dim=1, descending=True, stable=True)[:, : self._batch.beam_size]

    def get_active_mask(self) -> Tensor:
        """Return [sentences, beam_size]: whether each slot holds an unfinished hypothesis."""
        return self._scores > -torch.inf

    def count_remaining_slots(self, length: int) -> int:
        """Return the most slots that can be active from step `length` on. This synchronizes."""
        return int((self._remaining_sizes * self.get_active_mask().any(1, keepdim=True)).sum())

    def collect_hypotheses(self) -> list[list[Hypothesis]]:
        """Return each sentence's hypotheses, best first."""
        length = int(self._length)
        scores, parents, tokens = (history[:length].cpu().numpy() for history in self._history)
        eos_steps, slots = np.nonzero((tokens == self._eos_id) & (scores > -np.inf))
        paths, ancestors = np.empty((len(eos_steps), length), np.int64), slots.copy()
        for step in reversed(range(length)):
            paths[:, step] = tokens[step, ancestors]
            ancestors = np.where(eos_steps >= step, parents[step, ancestors], ancestors)
        nbest_lists: list[list[Hypothesis]] = [[] for _ in self._host_max_lengths]
        finished = zip(eos_steps.tolist(), slots.tolist(), paths.tolist(), strict=True)
        for step, slot, path in finished:
            sentence = slot // self._batch.beam_size
            max_length, score = self._host_max_lengths[sentence], scores[step, slot]
            hypothesis = Hypothesis.from_tokens(path[: step + 1], score, max_length, self._options)
            nbest_lists[sentence].append(hypothesis)
        return sort_hypotheses(nbest_lists)


class CudaSampler(CudaBeam):
    """Draws the same samples as `Sampler`: the host uploads the noise in advance."""

    def __init__(
        self,
        batch: StaticBatch,
        max_lengths: Indices,
        tokenizer: Tokenizer,
        options: SearchOptions,
        sources: list[list[int]],
    ) -> None:
        super().__init__(batch, max_lengths, tokenizer, options)
        self._rngs = create_rngs(options, sources)
        shape = batch.sentence_count, _NOISE_INTERVAL, self._top_k
        self._noise = batch.workspace.allocate_filled(shape, 0, torch.float64)

    def _select_extensions(self, scores: Tensor) -> Tensor:
        noise = self._noise.index_select(1, self._length % _NOISE_INTERVAL)[:, 0]
        return (scores + noise).argmax(dim=1, keepdim=True)

    def count_remaining_slots(self, length: int) -> int:
        if length % _NOISE_INTERVAL == 0:
            noise = np.stack([rng.gumbel(size=self._noise.shape[1:]) for rng in self._rngs])
            self._noise[: len(noise)].copy_(torch.from_numpy(noise))
        return super().count_remaining_slots(length)


def supports_cuda_search(models: Sequence[Model]) -> bool:
    """Return whether `apply_backend` gave all `models` the CUDA backend's inference layers."""
    return all(isinstance(model.network.output, TiledOutputProjection) for model in models)


class CudaBeamSearch:
    """An ensemble's search in a workspace, which one thread locks for each batch."""

    def __init__(self, models: Sequence[Model]) -> None:
        """`models` must satisfy `supports_cuda_search`, and be on one device."""
        self._models, self.workspace = models, get_workspace(models[0].network.output.weight.device)
        self.output_projections = [
            cast(TiledOutputProjection, model.network.output) for model in models
        ]
        self._prefix_length = max(len(model.config.decoder_prefix) for model in models)
        # Identifies this ensemble's graphs without keeping its weights alive in the workspace.
        self._graph_key = object()

    def get_batch_size(self, max_length: int, options: SearchOptions) -> int:
        """Return the sentence count, a power of two, that fits in memory at `max_length` tokens."""
        models, rows_per_sentence = self._models, get_rows_per_sentence(options)
        step_count = round_up_to_power_of_two(max_length + self._prefix_length)
        cache_elements = sum(
            model.config.architecture.estimate_cache_elements(rows_per_sentence) for model in models
        )
        cache_bytes = step_count * cache_elements * models[0].network.output.weight.itemsize
        logits_bytes = 12 * models[0].target_tokenizer.vocab_size  # three float32 copies
        available_bytes = int(self.workspace.total_memory * _MEMORY_FRACTION)
        row_count = min(_MAX_ROWS, available_bytes // (cache_bytes + logits_bytes))
        return 1 << max(0, (row_count // rows_per_sentence).bit_length() - 1)

    def search(
        self, sources: Sequence[list[list[int]]], max_lengths: Indices, options: SearchOptions
    ) -> list[list[Hypothesis]]:
        """Decode one batch. `sources[m][i]` is model `m`'s token ids for sentence `i`."""
        models, max_length = self._models, int(max_lengths.max())
        tokenizer = models[0].target_tokenizer
        batch = StaticBatch(
            self.workspace,
            round_up_to_power_of_two(len(max_lengths), 1),
            get_rows_per_sentence(options),
            round_up_to_power_of_two(max_length + self._prefix_length),
        )
        with self.workspace.reserve_for_batch():
            states = [
                self._prefill_state(*pair, batch) for pair in zip(models, sources, strict=True)
            ]
            first_inputs = torch.tensor([[model.config.decoder_prefix[-1]] for model in models])
            inputs = self.workspace.allocate_copy(first_inputs.expand(-1, batch.slot_count))
            if options.sampling_top_k:
                beam: CudaBeam = CudaSampler(batch, max_lengths, tokenizer, options, sources[0])
            else:
                beam = CudaBeam(batch, max_lengths, tokenizer, options)

            def run_step(row_count: int) -> None:
                batch.packing = RowPacking.from_mask(beam.get_active_mask().flatten(), row_count)
                row_inputs = [batch.packing.pack_slots(tokens) for tokens in inputs]
                parents, tokens = beam.advance(self._sum_log_probs(states, row_inputs), len(states))
                inputs.copy_(tokens)
                for state in states:
                    state.reorder(parents)

            for length in range(max_length + 1):
                if length % _SYNC_INTERVAL == 0:
                    remaining_count = beam.count_remaining_slots(length)
                if not remaining_count:
                    break
                # At the first step, each sentence has one hypothesis.
                active_count = remaining_count if length else len(max_lengths)
                row_count = round_up_row_count(active_count, batch.slot_count)
                batch.window = round_up_to_power_of_two(length + self._prefix_length)
                cache_key = self._graph_key, batch.window, row_count
                self.workspace.run_graphed(partial(run_step, row_count), cache_key)
            return beam.collect_hypotheses()

    def _prefill_state(
        self, model: Model, ids: list[list[int]], batch: StaticBatch
    ) -> DecoderState:
        """Encode `ids`, and feed the decoder all of its prefix except the last token."""
        state = model.network.encode(Ragged.from_sequences(ids)).to_static(batch)
        rows = torch.arange(batch.slot_count, device=self.workspace.device)
        batch.window = round_up_to_power_of_two(self._prefix_length)
        for token in model.config.decoder_prefix[:-1]:
            model.network.decode_step(state, torch.full_like(rows, token))
            state.reorder(rows)
        return state

    def _sum_log_probs(self, states: list[DecoderState], inputs: list[Tensor]) -> Tensor:
        """Run one step on each model's `inputs` [rows]. Return [rows, padded vocabulary]."""
        members = zip(self._models, self.output_projections, states, inputs, strict=True)
        log_probs = (
            projection.compute_log_probs(model.network.decode_step(state, tokens))
            for model, projection, state, tokens in members
        )
        return reduce(lambda total, addend: total.float().add_(addend), log_probs)
