import numpy as np
import pytest
import torch

from antiphon.models.config import get_preset
from antiphon.ragged import Ragged


def measure_word_accuracy(context):
    """Return the fraction of one-word sources whose first output token is a translation.

    A translation of a word is a token that occurs in all of its targets.
    """
    corpus, network = context.data.corpora[0], context.model.network.eval()
    pairs = corpus.read_pairs(np.arange(len(corpus)))
    translations = {}
    for source, target in zip(pairs.sources.to_lists(), pairs.targets.to_lists(), strict=True):
        for token in source:
            translations[token] = translations.get(token, set(target)) & set(target)
    sources = Ragged.from_sequences([[token] for token in translations])
    inputs = Ragged.from_sequences([context.model.config.decoder_prefix] * len(translations))
    with torch.no_grad():
        logits = network.output(network(sources, inputs))
    best = (logits - logits.mean(0)).argmax(1).tolist()
    return np.mean(list(map(set.__contains__, translations.values(), best)))


@pytest.mark.parametrize("preset", ["nict2", "umd-rnn", "umd-deep-rnn"])
def test_untrained_rnn_translates_words_only_with_muon(create_context, preset):
    architecture = get_preset(preset, {"width": 64, "embedding": 64, "initial_range": None})
    with_muon, with_sgd = (
        measure_word_accuracy(create_context(architecture=architecture, optimizer=name))
        for name in ("muon", "sgd")
    )
    assert with_muon > 0.8
    assert with_sgd < 0.3
