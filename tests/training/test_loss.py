import numpy as np
import pytest
import torch
from fixtures import ARCHITECTURE
from torch.nn.functional import cross_entropy, kl_div

from antiphon.models.model import create_network
from antiphon.nn.projection import Dropout
from antiphon.ragged import Ragged
from antiphon.training.batching import IGNORE_INDEX, Batch
from antiphon.training.loss import compute_loss, compute_nll


def test_chunked_loss_and_gradients_match_torch(create_context, monkeypatch):
    monkeypatch.setattr("antiphon.training.loss._CPU_CHUNK_LOGITS", 1)
    context = create_context(dropout=0, batch_tokens=700)
    network = context.model.network
    batch = Batch.from_pairs(context.model, next(context.data.iterate_batches(context.plan, 1))[1])
    logits = network.output(network(batch.sources, batch.inputs))
    labels = torch.tensor(batch.labels)
    expected_nll = cross_entropy(logits, labels, ignore_index=IGNORE_INDEX, reduction="sum").item()
    smoothed = cross_entropy(logits, labels, ignore_index=IGNORE_INDEX, label_smoothing=0.1)
    expected_gradients = torch.autograd.grad(smoothed, list(network.parameters()))

    loss = compute_loss(network, batch, "float32", 0.1)
    assert float(loss.nll) == pytest.approx(expected_nll, rel=1e-5)
    assert float(compute_nll(network, batch, "float32")) == pytest.approx(expected_nll, rel=1e-5)
    assert all(parameter.grad is None for parameter in network.parameters())
    loss.backward(1 / batch.token_count)
    for parameter, expected in zip(network.parameters(), expected_gradients, strict=True):
        assert torch.allclose(parameter.grad, expected, atol=1e-5)


def test_r_drop_matches_its_definition(create_context, monkeypatch):
    monkeypatch.setattr("antiphon.training.loss._CPU_CHUNK_LOGITS", 1)
    context = create_context(dropout=0.3, batch_tokens=400)
    network = context.model.network.train()
    batch = Batch.from_pairs(context.model, next(context.data.iterate_batches(context.plan, 1))[1])
    torch.manual_seed(1)
    labels = torch.tensor(batch.labels)
    labels, mask = labels[labels != IGNORE_INDEX], labels != IGNORE_INDEX
    passes = [network.output(network(batch.sources, batch.inputs))[mask] for _ in range(2)]
    expected_loss = sum(
        cross_entropy(logits, labels, label_smoothing=0.1) / 2
        + 3 * kl_div(logits.log_softmax(1), other.detach().softmax(1), reduction="batchmean") / 2
        for logits, other in (passes, passes[::-1])
    )
    expected_gradients = torch.autograd.grad(expected_loss, list(network.parameters()))

    torch.manual_seed(1)
    compute_loss(network, batch, "float32", 0.1, r_drop=3).backward(1 / batch.token_count)
    for parameter, expected in zip(network.parameters(), expected_gradients, strict=True):
        assert torch.allclose(parameter.grad, expected, atol=1e-5)


def test_sampled_softmax_estimates_the_full_loss_and_gradients():
    torch.manual_seed(0)
    network = create_network(ARCHITECTURE, 400, 400)
    network.initialize_weights()
    network.output.bias.data.normal_()
    sentences = Ragged(np.arange(24), np.array([8, 8, 8]))
    batch = Batch(sentences, sentences, np.array([*range(100, 123), IGNORE_INDEX]), 23)

    def compute_mean(sample_size, repeat_count):
        network.zero_grad()
        nll = 0
        for _ in range(repeat_count):
            loss = compute_loss(network, batch, "float32", 0.1, sample_size)
            loss.backward(1 / repeat_count)
            nll += float(loss.nll) / repeat_count
        return nll, [parameter.grad for parameter in network.parameters()]

    full_nll, full_gradients = compute_mean(0, 1)
    for sample_size, repeat_count, tolerance in ((10**6, 1, 1e-4), (150, 60, 0.05)):
        nll, gradients = compute_mean(sample_size, repeat_count)
        assert nll == pytest.approx(full_nll, rel=tolerance / 5)
        for gradient, expected in zip(gradients, full_gradients, strict=True):
            assert (gradient - expected).norm() < tolerance * expected.norm()


def test_dropout_zeroes_its_probability_and_preserves_the_mean():
    torch.manual_seed(0)
    dropout = Dropout()
    dropout.probability = 0.3
    outputs = dropout(torch.ones(301, 333))
    assert float((outputs == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(outputs.mean()) == pytest.approx(1, abs=0.01)
