"""An ensemble of loaded models: batched search and forced scoring."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, compute_digest
from antiphon.models.model import Model
from antiphon.models.serialization import load_model
from antiphon.ragged import Ragged
from antiphon.runtime.config import Runtime
from antiphon.runtime.memory import configure_allocator
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.search.batching import create_packed_batches, create_padded_batches, run_batches
from antiphon.search.beam_search import (
    Beam,
    Hypothesis,
    Sampler,
    get_rows_per_sentence,
    run_beam_search,
)
from antiphon.search.beam_search_cuda import (
    MAX_CUDA_BEAM_SIZE,
    CudaBeamSearch,
    supports_cuda_search,
)
from antiphon.search.ensemble_decoder import EnsembleDecoder, get_shortlist_predictors
from antiphon.search.options import SearchOptions
from antiphon.search.scoring import score_in_parallel, score_with_prefix_tree
from antiphon.text.languages import compare_language_pairs
from antiphon.text.tokenizers.base import Tokenizer

MAX_SCORED_TOKENS = 8192
# The maximum output length is `length_ratio` times the source length, plus this.
_SPARE_TOKENS = 10
# A wider beam, like sampling, selects improbable tokens that a shortlist may lack.
_MAX_SHORTLIST_BEAM_SIZE = 16
# Limits of one scoring pass on a GPU: tokens on each side, and query-key pairs in attention.
_MAX_CUDA_TOKENS, _MAX_CUDA_ATTENTION_PAIRS = 1 << 15, 1 << 22

EncodedSources = list[list[list[int]]]  # token ids, indexed by model and then by source


class Ensemble(BaseEnsemble):
    """Models combined by the mean of their log-probabilities. Thread-safe."""

    def __init__(self, models: Sequence[Model], threads: int = 1) -> None:
        _check_compatibility(models)
        super().__init__(models[0], bool(get_shortlist_predictors(models)))
        self.models, self._threads = models, threads
        self.cuda_search = CudaBeamSearch(models) if supports_cuda_search(models) else None

    @classmethod
    def load(cls, paths: Sequence[PathLike], runtime: Runtime) -> Self:
        """Load the model directories `paths`, and set torch's process-wide thread count."""
        device, precision = runtime.resolve_device(), runtime.resolve_inference_precision()
        # The int8 kernels are single-threaded, so batches run in parallel. Otherwise torch does.
        batch_threads = runtime.thread_count if precision == "int8" else 1
        torch.set_num_threads(runtime.thread_count // batch_threads)
        configure_allocator()
        models = [load_model(path, device, precision) for path in paths]
        # Models with identical source tokenizer files share one object, so it encodes once.
        tokenizers: dict[str, Tokenizer] = {}
        for model, path in zip(models, paths, strict=True):
            digest = compute_digest(Path(path, "source"))
            model.source_tokenizer = tokenizers.setdefault(digest, model.source_tokenizer)
        return cls(models, batch_threads)

    def search(self, sources: Sequence[str], options: SearchOptions) -> list[list[Hypothesis]]:
        encoded = self._encode_for_each_model(sources)
        lengths = np.array([len(ids) for ids in encoded[0]])
        length_ratio = max(model.config.length_ratio for model in self.models)
        max_lengths = (lengths * length_ratio).astype(np.int64) + _SPARE_TOKENS
        rows_per_sentence = get_rows_per_sentence(options)

        if (cuda := self.cuda_search) and rows_per_sentence <= MAX_CUDA_BEAM_SIZE:
            return run_batches(
                lambda batch: cuda.search(
                    _select_batch(encoded, batch), max_lengths[batch], options
                ),
                create_padded_batches(
                    max_lengths.tolist(), lambda length: cuda.get_batch_size(length, options)
                ),
            )

        use_shortlist = (
            options.use_shortlist
            and not options.sampling_top_k
            and options.beam_size <= _MAX_SHORTLIST_BEAM_SIZE
        )

        def search_batch(batch: list[int]) -> list[list[Hypothesis]]:
            if options.sampling_top_k:
                ids = [encoded[0][index] for index in batch]
                beam: Beam = Sampler(max_lengths[batch], self.target_tokenizer, options, ids)
            else:
                beam = Beam(max_lengths[batch], self.target_tokenizer, options)
            return run_beam_search(self._create_decoder(encoded, batch, use_shortlist), beam)

        row_counts = [rows_per_sentence] * len(sources)
        batches = create_packed_batches(lengths.tolist(), row_counts, self._threads)
        return run_batches(search_batch, batches, self._threads)

    def score_tokens(self, sources: Sequence[str], targets: Sequence[list[int]]) -> list[float]:
        # On a CPU, the pairs of one source share its encoding and their common target prefixes.
        pairs_by_source: dict[str, list[int]] = {}
        for pair, source in enumerate(sources):
            pairs_by_source.setdefault(source, []).append(pair)
        distinct_sources, groups = list(pairs_by_source), list(pairs_by_source.values())
        encoded = self._encode_for_each_model(distinct_sources)
        lengths = [
            max(len(ids), *(len(targets[pair]) for pair in pairs))
            for ids, pairs in zip(encoded[0], groups, strict=True)
        ]
        if (max_length := max(lengths, default=0)) > MAX_SCORED_TOKENS:
            raise AntiphonError(
                f"The pair that starts {distinct_sources[lengths.index(max_length)][:40]!r} has "
                f"{max_length:,} tokens on one side, over the limit of {MAX_SCORED_TOKENS:,}. "
                "Split it into sentences."
            )
        if self.cuda_search:
            indices = {source: index for index, source in enumerate(distinct_sources)}
            encoded = _select_batch(encoded, [indices[source] for source in sources])
            return self._score_on_cuda(self.cuda_search, encoded, targets)
        totals = np.zeros(len(sources))

        def score_batch(batch: list[int]) -> list[None]:
            pairs = [pair for index in batch for pair in groups[index]]
            sentences = np.repeat(np.arange(len(batch)), [len(groups[index]) for index in batch])
            labels = Ragged.from_sequences([targets[pair] for pair in pairs])
            decoder = self._create_decoder(encoded, batch)
            totals[pairs] = score_with_prefix_tree(decoder, sentences, labels)
            return [None] * len(batch)

        # The candidates of one source share about half of their prefixes.
        row_counts = [(len(pairs) + 1) // 2 for pairs in groups]
        batches = create_packed_batches(lengths, row_counts, self._threads)
        run_batches(score_batch, batches, self._threads)
        return totals.tolist()

    def _score_on_cuda(
        self, cuda: CudaBeamSearch, encoded: EncodedSources, targets: Sequence[list[int]]
    ) -> list[float]:
        def score_batch(batch: list[int]) -> list[float]:
            sources = [Ragged.from_sequences(ids) for ids in _select_batch(encoded, batch)]
            labels = [targets[pair] for pair in batch]
            with cuda.workspace.reserve_for_batch():
                totals = score_in_parallel(self.models, cuda.output_projections, sources, labels)
            return totals.tolist()

        def get_batch_size(length: int) -> int:
            return max(1, min(_MAX_CUDA_TOKENS // length, _MAX_CUDA_ATTENTION_PAIRS // length**2))

        lengths = [max(map(len, sides)) for sides in zip(*encoded, targets, strict=True)]
        return run_batches(score_batch, create_padded_batches(lengths, get_batch_size))

    def _encode_for_each_model(self, sources: Sequence[str]) -> EncodedSources:
        tokenizers = dict.fromkeys(model.source_tokenizer for model in self.models)
        encoded = {tokenizer: tokenizer.encode_batch(sources) for tokenizer in tokenizers}
        return [
            [model.add_source_special_tokens(ids) for ids in encoded[model.source_tokenizer]]
            for model in self.models
        ]

    def _create_decoder(
        self, encoded: EncodedSources, batch: list[int], use_shortlist: bool = False
    ) -> EnsembleDecoder:
        sources = [Ragged.from_sequences(ids) for ids in _select_batch(encoded, batch)]
        return EnsembleDecoder(self.models, sources, use_shortlist)


def _select_batch(encoded: EncodedSources, batch: list[int]) -> EncodedSources:
    return [[ids[index] for index in batch] for ids in encoded]


def _check_compatibility(models: Sequence[Model]) -> None:
    if not models:
        raise AntiphonError("An ensemble needs at least one model.")
    first = models[0]
    for other in models[1:]:
        if compare_language_pairs(other.config.languages, first.config.languages) != "same":
            difference = "languages"
        elif other.config.right_to_left != first.config.right_to_left:
            difference = "direction"
        elif other.target_tokenizer.fingerprint != first.target_tokenizer.fingerprint:
            difference = "target vocabulary"
        else:
            continue
        raise AntiphonError(
            f"{first.name} and {other.name} cannot form an ensemble: they differ in {difference}. "
            "Train them in one direction with `--codecs`, or join them with `antiphon combine`."
        )
