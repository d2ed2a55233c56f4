"""Stages that estimate the count-based models of reranking features. Each writes `model`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from antiphon.corpus.reading import read_corpora
from antiphon.files import read_json
from antiphon.reranking.phrase_cooccurrence import SAMPLE_BYTES, PhraseCooccurrence
from antiphon.text.languages import Languages, Pair
from antiphon.text.units import units
from antiphon.training.planning import CorpusSize
from antiphon.workflow.stage import StageContext

_NGRAM_ORDER = 4
# A larger corpus is sampled, because estimation is in memory and the system loads the whole model.
_NGRAM_SAMPLE_BYTES = 60_000_000


def estimate_ngram_model(
    context: StageContext, corpora: Sequence[Path], corpus_size_path: Path, languages: Languages
) -> None:
    from antiphon.corpus.ngrams import NgramModel

    pairs = _sample_pairs(corpora, corpus_size_path, languages, _NGRAM_SAMPLE_BYTES)
    model = NgramModel.estimate((units(target) for _, target in pairs), _NGRAM_ORDER)
    model.save(context.output_directory / "model")


def count_phrases(
    context: StageContext, corpora: Sequence[Path], corpus_size_path: Path, languages: Languages
) -> None:
    pairs = _sample_pairs(corpora, corpus_size_path, languages, SAMPLE_BYTES)
    PhraseCooccurrence.from_pairs(pairs).save(context.output_directory / "model")


def train_aligner(context: StageContext, corpora: Sequence[Path], languages: Languages) -> None:
    from antiphon.corpus.alignment.aligner import Aligner

    pairs = read_corpora(corpora, languages)
    aligner = Aligner.train((units(source), units(target)) for source, target in pairs)
    aligner.save(context.output_directory / "model")


def _sample_pairs(
    corpora: Sequence[Path], corpus_size_path: Path, languages: Languages, max_bytes: int
) -> Iterator[Pair]:
    """Return evenly spaced pairs that total about `max_bytes` or less."""
    stride = 1 + CorpusSize.parse(read_json(corpus_size_path)).bytes // max_bytes
    return islice(read_corpora(corpora, languages), 0, None, stride)
