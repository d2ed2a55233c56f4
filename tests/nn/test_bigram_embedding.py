import random
from collections import Counter

import pytest
import torch

from antiphon.nn.bigram_embedding import BigramEmbedding, get_previous_tokens
from antiphon.ragged import Ragged


@pytest.mark.parametrize("row_count", [1, 20, 500])
def test_only_the_most_frequent_bigrams_have_distinct_vectors(row_count):
    rng = random.Random(row_count)
    sentences = [rng.choices(range(1, 9), range(1, 9), k=rng.randint(1, 6)) for _ in range(200)]
    counts = Counter(pair for ids in sentences for pair in zip([0, *ids], ids, strict=False))
    table = BigramEmbedding(row_count, 1).requires_grad_(False)
    table.weight[:, 0] = torch.arange(1, row_count + 1)
    table.select_bigrams(Ragged.from_sequences(sentences))

    pairs = torch.cartesian_prod(torch.arange(10), torch.arange(10))
    values = table(pairs[:, 0], pairs[:, 1])[:, 0].tolist()
    selected = {
        tuple(pair): value for pair, value in zip(pairs.tolist(), values, strict=True) if value
    }
    assert len(set(selected.values())) == len(selected) == min(row_count, len(counts))
    expected_counts = [frequency for _, frequency in counts.most_common(row_count)]
    assert sorted(map(counts.get, selected), reverse=True) == expected_counts


def test_bigrams_do_not_cross_sentences():
    assert get_previous_tokens(Ragged.from_sequences([[5, 6], [7], [8, 9]])).tolist() == [
        0,
        5,
        0,
        0,
        8,
    ]
