import numpy as np
from fixtures import generate_toy_pairs

from antiphon.training.dataset import EncodedCorpus, encode_corpus


def test_pairs_are_read_in_the_requested_order_with_repeats(tokenizers, create_corpus):
    texts = generate_toy_pairs(1500)
    corpus, rng = create_corpus(texts), np.random.default_rng(0)
    for count in (0, 1, 4000):
        indices = rng.integers(len(texts), size=count)
        expected = [tokenizers[1].encode(texts[index][1]) for index in indices]
        assert corpus.read_pairs(indices).targets.to_lists() == expected


def test_overlong_and_empty_pairs_are_skipped_and_counted(tokenizers, tmp_path):
    pairs = [("ka", "red"), ("ka " * 5000, "red"), ("mi", ""), ("mi to", "cat sun")]
    assert encode_corpus(pairs, tokenizers, 200, tmp_path) == (2, 2)
    corpus = EncodedCorpus.open(tmp_path, reverse=True)
    (source,) = corpus.read_pairs(np.array([1])).sources.to_lists()
    assert (len(corpus), tokenizers[1].decode(source)) == (2, "cat sun")
