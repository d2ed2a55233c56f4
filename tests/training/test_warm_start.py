import pytest
import torch
from fixtures import ARCHITECTURE, LANGUAGES

from antiphon.training.batching import CorpusMixture
from antiphon.training.dataset import EncodedCorpus
from antiphon.training.initialization import initialize_model
from antiphon.training.warm_start import copy_shared_weights


@pytest.fixture
def create_models(create_context, tokenizers):
    """Return a factory of a parent with random weights, a new model and its initial weights."""

    def create_models(direction, **overrides):
        context = create_context(
            architecture=ARCHITECTURE.with_updates(bigram_rows=16, **overrides)
        )
        (corpus,), order = context.data.corpora, -1 if direction == "T2S" else 1
        data = CorpusMixture.from_corpora([EncodedCorpus(*(corpus.source, corpus.target)[::order])])
        parent = initialize_model(
            context.plan, data, tokenizers[::order], LANGUAGES[::order], direction == "R2L", seed=2
        )
        for weight in parent.network.parameters():
            weight.data.normal_()
        initial = {
            name: value.clone() for name, value in context.model.network.state_dict().items()
        }
        copy_shared_weights(parent, context.model)
        return parent.network.state_dict(), context.model.network.state_dict(), initial

    return create_models


@pytest.mark.parametrize("tied_output", [False, True])
def test_right_to_left_parent_gives_all_but_its_target_bigrams(create_models, tied_output):
    parent, weights, initial = create_models("R2L", tied_output=tied_output)
    for name, value in weights.items():
        expected = initial if name.startswith("decoder.bigram_embedding") else parent
        assert torch.equal(value, expected[name]), name


def test_target_to_source_parent_gives_its_embeddings_to_the_other_side(create_models):
    parent, weights, initial = create_models("T2S")
    for name in ("embedding", "bigram_embedding.weight"):
        assert torch.equal(weights[f"encoder.{name}"], parent[f"decoder.{name}"])
        assert torch.equal(weights[f"decoder.{name}"], parent[f"encoder.{name}"])
    assert torch.equal(weights["output.bias"], initial["output.bias"])
    for name in (name for name in weights if "attention" in name or "feed_forward" in name):
        assert torch.equal(weights[name], parent[name])
