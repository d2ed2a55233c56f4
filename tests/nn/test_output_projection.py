"""The tiled output layer and top-k against their torch references."""

import pytest
import torch

from antiphon.nn.cuda.output_projection import TiledOutputProjection, tiled_top_k
from antiphon.nn.projection import Norm, Projection


@pytest.mark.parametrize("vocab_size", [5, 128, 1001])
def test_padding_preserves_probabilities_and_weights(vocab_size):
    torch.manual_seed(vocab_size)
    output = Projection(8, vocab_size, Norm(8, "layer", False), bias=True).requires_grad_(False)
    weight, states = output.weight.normal_().clone(), torch.randn(3, 8)
    output.bias.normal_()
    expected = output(states).log_softmax(1)
    actual = TiledOutputProjection.from_projection(output).compute_log_probs(states)
    torch.testing.assert_close(actual[:, :vocab_size], expected)
    assert actual[:, vocab_size:].isneginf().all()
    assert output.weight.equal(weight)


@pytest.mark.parametrize("k", [1, 5, 8, 200, 1024])
def test_tiled_top_k_matches_topk(k):
    torch.manual_seed(k)
    values = torch.randn(4, 1024)
    values[1, 300:320] += 9
    values[2] = values[2].round()  # ties
    values[3, 3:] = -torch.inf
    top_values, tokens = tiled_top_k(values, k)
    assert top_values.equal(values.topk(k).values)
    assert values.gather(1, tokens).equal(top_values)
    assert all(len(set(row)) == k for row in tokens.tolist())
