import numpy as np
import pytest
import torch

from antiphon.ragged import Ragged
from antiphon.training import pmi_embeddings


@pytest.mark.parametrize("max_token_types", [4096, 150])
def test_nearest_target_embedding_is_the_translation(monkeypatch, max_token_types):
    monkeypatch.setattr(pmi_embeddings, "_MAX_TOKEN_TYPES", max_token_types)
    rng = np.random.default_rng(0)
    translations, probabilities = rng.permutation(200), np.repeat([1 / 175, 1 / 350], [150, 50])
    sources = [rng.choice(200, rng.integers(1, 9), p=probabilities) for _ in range(8000)]
    targets = [translations[source] for source in sources]
    torch.manual_seed(0)
    source, target = torch.randn(2, 210, 64) / 8
    unseen = source[200:].clone()
    sides = Ragged.from_sequences(sources), Ragged.from_sequences(targets)
    pmi_embeddings.initialize_pmi_embeddings([source, target], sides)
    assert ((source[:150] @ target.T).argmax(1).numpy() == translations[:150]).mean() > 0.95
    assert source[200:].equal(unseen)
