"""Estimation of an ARPA file from text of any size, in bounded memory."""

from collections.abc import Iterable, Sequence
from itertools import chain

from antiphon.corpus.ngrams.arpa_writer import write_arpa
from antiphon.corpus.ngrams.disk_corpus import DiskCorpus
from antiphon.corpus.ngrams.model import NgramModel, check_order
from antiphon.corpus.ngrams.sharded import ShardedEstimator
from antiphon.corpus.ngrams.vocabulary import Sentence, Vocabulary, tokenize_batches
from antiphon.files import PathLike

# Token count times order. Up to this, estimation runs in memory: about 1 GB, and 20% faster.
MAX_IN_MEMORY_NGRAMS = 40_000_000


def estimate_arpa(sentences: Iterable[Sentence], order: int, path: PathLike) -> Sequence[int]:
    """Write the model of `NgramModel.estimate(sentences, order)` to the ARPA file `path`.

    Return the orders that had too little data to estimate discounts.
    """
    check_order(order)
    vocabulary = Vocabulary.from_words()
    batches = map(vocabulary.add_tokens, tokenize_batches(sentences))
    buffered, token_count = [], 0
    for word_ids in batches:
        buffered.append(word_ids)
        if (token_count := token_count + len(word_ids)) * order > MAX_IN_MEMORY_NGRAMS:
            break
    else:
        model = NgramModel.from_ids(vocabulary, buffered, order)
        model.write_arpa(path)
        return model.fallback_orders
    corpus = DiskCorpus(chain(buffered, batches))
    estimator = ShardedEstimator(corpus, vocabulary.index.size, order)
    write_arpa(path, vocabulary, estimator.ngram_counts, estimator.iterate_rows())
    return estimator.fallback_orders
