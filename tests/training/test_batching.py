from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from fixtures import WORDS, generate_toy_pairs

from antiphon.training.batching import IGNORE_INDEX, Batch, CorpusMixture, shuffle_indices


@pytest.mark.parametrize("pair_count", [1, 2, 7, 64, 1000, 4097])
def test_each_epoch_is_an_independent_permutation(pair_count):
    first, second = shuffle_indices(np.arange(2 * pair_count), pair_count, [3]).reshape(2, -1)
    assert sorted(first) == sorted(second) == list(range(pair_count))
    assert pair_count < 64 or abs(np.corrcoef(first, second)[0, 1]) < 4 / pair_count**0.5


def test_shuffling_keeps_sources_aligned_with_targets(create_context, tokenizers):
    context = create_context()
    texts = [
        (tokenizers[0].decode(source), tokenizers[1].decode(target))
        for _, batch in islice(context.data.iterate_batches(context.plan, 1), 30)
        for source, target in zip(batch.sources.to_lists(), batch.targets.to_lists(), strict=True)
    ]
    assert all(" ".join(map(WORDS.get, source.split())) == target for source, target in texts)
    assert Counter(texts[:300]) == Counter(generate_toy_pairs(300))


@pytest.mark.parametrize("right_to_left", [False, True])
@pytest.mark.parametrize(("source_prefix", "decoder_prefix"), [((), (0,)), ((5, 6), (7, 8, 9))])
def test_batch_has_the_special_tokens_that_inference_adds(
    create_context, right_to_left, source_prefix, decoder_prefix
):
    context = create_context()
    config = context.model.config.with_updates(
        right_to_left=right_to_left, source_prefix=source_prefix, decoder_prefix=decoder_prefix
    )
    model = replace(context.model, config=config)
    _, pairs = next(context.data.iterate_batches(context.plan, 1))
    batch = Batch.from_pairs(model, pairs)
    targets = list(map(model.add_target_special_tokens, pairs.targets.to_lists()))
    sources = list(map(model.add_source_special_tokens, pairs.sources.to_lists()))
    assert batch.sources.to_lists()[:-1] == sources
    assert batch.inputs.to_lists()[:-1] == [[*decoder_prefix, *ids[:-1]] for ids in targets]
    labels = replace(batch.inputs, tokens=batch.labels).to_lists()
    assert labels[:-1] == [[IGNORE_INDEX] * (len(decoder_prefix) - 1) + ids for ids in targets]
    assert set(labels[-1]) == {IGNORE_INDEX}


def test_sampling_follows_weights_regardless_of_corpus_size(create_context, create_corpus):
    corpora = [create_corpus([("ka", "red")] * 50), create_corpus([("mi mi", "cat cat")] * 950)]
    data = CorpusMixture.from_corpora(corpora, [2, 1])
    batches = islice(data.iterate_batches(create_context().plan, 1), 200)
    lengths = Counter(length for _, batch in batches for length in batch.sources.lengths)
    assert lengths[1] / lengths[2] == pytest.approx(2, rel=0.03)
