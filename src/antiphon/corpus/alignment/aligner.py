"""The bidirectional word aligner: training, scoring, symmetrized links and serialization."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from antiphon.corpus.alignment.directional_model import DirectionalModel, EmSchedule
from antiphon.corpus.alignment.encoding import (
    AlignerVocabulary,
    Bitext,
    TokenPair,
    Vocabularies,
    encode_batches,
    sample_pairs,
    split_bitext,
)
from antiphon.corpus.alignment.kernels import TranslationTable
from antiphon.corpus.alignment.symmetrization import Link, symmetrize_links
from antiphon.files import PathLike
from antiphon.files.array_store import create_mismatch_error, load_arrays, save_arrays
from antiphon.ragged import Sentences

MAX_TRAINING_TOKENS = 80_000_000  # Sum of both sides. This bounds memory use.
_BATCH_TOKENS = 1_500_000
_DEFAULT_SCHEDULE = EmSchedule()
_FILE_STEM = "aligner"
_DIRECTIONS = ("forward", "reverse")
# The key in aligner.safetensors for each field of `TranslationTable`.
_STORED_TABLE_KEYS = {"offsets": "starts", "context_ids": "given", "values": "values"}

Alignment = tuple[list[Link], list[float]]  # A pair's links, and its score in each direction.


@dataclass(frozen=True)
class Aligner:
    """A pair with an empty side, or a side over `MAX_TOKENS`, has no links and scores -inf."""

    vocabularies: Vocabularies
    forward: DirectionalModel  # p(target | source)
    reverse: DirectionalModel  # p(source | target)

    @classmethod
    def train(
        cls, pairs: Iterable[TokenPair], threads: int = 1, schedule: EmSchedule = _DEFAULT_SCHEDULE
    ) -> Self:
        """Train on `pairs` of token lists, or on a sample if they exceed `MAX_TRAINING_TOKENS`.

        `pairs` is read once. The result does not depend on the number of `threads`.
        """
        vocabularies = AlignerVocabulary(), AlignerVocabulary()
        bitext, _ = sample_pairs(iter(pairs), vocabularies, MAX_TRAINING_TOKENS)
        return cls._train_encoded(bitext, vocabularies, threads, schedule)

    @classmethod
    def align_corpus(
        cls, read_corpus: Callable[[], Iterable[TokenPair]], threads: int = 1
    ) -> Iterator[Alignment]:
        """Train on a corpus and align it. `read_corpus` is called again only if it was sampled."""
        vocabularies = AlignerVocabulary(), AlignerVocabulary()
        bitext, is_complete = sample_pairs(iter(read_corpus()), vocabularies, MAX_TRAINING_TOKENS)
        aligner = cls._train_encoded(bitext, vocabularies, threads, _DEFAULT_SCHEDULE)
        batches = (
            split_bitext(bitext, _BATCH_TOKENS)
            if is_complete
            else encode_batches(read_corpus(), vocabularies, _BATCH_TOKENS)
        )
        del bitext
        for batch in batches:
            yield from aligner._align_batch(batch, threads)

    @classmethod
    def _train_encoded(
        cls, bitext: Bitext, vocabularies: Vocabularies, threads: int, schedule: EmSchedule
    ) -> Self:
        vocabularies[0].is_frozen = vocabularies[1].is_frozen = True
        source, target = bitext
        vocab_sizes = vocabularies[0].vocab_size, vocabularies[1].vocab_size
        forward = DirectionalModel.train(source, target, vocab_sizes, threads, schedule)
        reverse = DirectionalModel.train(target, source, vocab_sizes[::-1], threads, schedule)
        return cls(vocabularies, forward, reverse)

    def scores(self, pairs: Iterable[TokenPair], threads: int = 1) -> np.ndarray:
        """Return [pairs, 2]: log p(target | source) and log p(source | target), per token.

        Each score sums over all alignments and includes the length probability.
        """
        batches = encode_batches(pairs, self.vocabularies, _BATCH_TOKENS)
        scores = (self._decode(bitext, threads)[2] for bitext in batches)
        return np.concatenate([np.empty((0, 2)), *scores])

    def links(self, pairs: Iterable[TokenPair], threads: int = 1) -> list[list[Link]]:
        """Return each pair's zero-based (source, target) links, after grow-diag-final-and."""
        batches = encode_batches(pairs, self.vocabularies, _BATCH_TOKENS)
        return [links for bitext in batches for links, _ in self._align_batch(bitext, threads)]

    def _decode(self, bitext: Bitext, threads: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        source, target = bitext
        source_positions, forward_scores = self.forward.decode(source, target, threads)
        target_positions, reverse_scores = self.reverse.decode(target, source, threads)
        scores = np.stack([forward_scores, reverse_scores], axis=1)
        return source_positions, target_positions, scores

    def _align_batch(self, bitext: Bitext, threads: int) -> Iterator[Alignment]:
        source_positions, target_positions, scores = self._decode(bitext, threads)
        forward = _collect_links(bitext[1], source_positions)[[0, 2, 1]]
        reverse = _collect_links(bitext[0], target_positions)
        return zip(symmetrize_links(forward, reverse, len(scores)), scores.tolist(), strict=True)

    def save(self, directory: PathLike) -> None:
        """Write aligner.json and aligner.safetensors to `directory`."""
        metadata = {}
        arrays: dict[str, np.ndarray] = {}
        models = self.forward, self.reverse
        for direction, words, model in zip(_DIRECTIONS, self.vocabularies, models, strict=True):
            metadata[direction] = {
                "tension": model.tension,
                "length_ratio": model.length_ratio,
                "given_words": list(words),
            }
            for field, key in _STORED_TABLE_KEYS.items():
                arrays[f"{direction}.{key}"] = getattr(model.table, field)
        save_arrays(directory, _FILE_STEM, metadata, arrays)

    @classmethod
    def load(cls, directory: PathLike) -> Self:
        """Load the aligner that `save` wrote to `directory`."""
        metadata, arrays = load_arrays(directory, _FILE_STEM)
        source, target = (
            AlignerVocabulary.from_words(metadata[direction]["given_words"])
            for direction in _DIRECTIONS
        )

        def load_model(direction: str, context_size: int, predicted_size: int) -> DirectionalModel:
            table = TranslationTable(
                **{field: arrays[f"{direction}.{key}"] for field, key in _STORED_TABLE_KEYS.items()}
            )
            max_context_id = table.context_ids.max(initial=0)
            if len(table.offsets) != predicted_size + 1 or max_context_id >= context_size:
                raise create_mismatch_error(directory)
            stored = metadata[direction]
            return DirectionalModel(table, context_size, stored["tension"], stored["length_ratio"])

        forward = load_model("forward", source.vocab_size, target.vocab_size)
        reverse = load_model("reverse", target.vocab_size, source.vocab_size)
        return cls((source, target), forward, reverse)


def _collect_links(predicted: Sentences, context_positions: np.ndarray) -> np.ndarray:
    """Return [3, links]: the pair index, predicted position and context position of each link."""
    pair_indices = np.repeat(np.arange(len(predicted.lengths)), predicted.lengths)
    positions = np.arange(len(context_positions)) - predicted.offsets[pair_indices]
    return np.stack([pair_indices, positions, context_positions])[:, context_positions >= 0]
