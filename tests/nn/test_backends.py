"""`apply_backend` on whole networks. The CUDA backend's layers run on the CPU here."""

import pytest
import torch
from fixtures import ARCHITECTURES, create_random_model

from antiphon.nn.attention import Attention
from antiphon.nn.backends import BACKENDS, apply_backend
from antiphon.nn.cuda import backend as cuda_backend
from antiphon.nn.cuda.output_projection import TiledOutputProjection
from antiphon.nn.projection import Projection
from antiphon.ragged import Ragged
from antiphon.runtime.cpu_features import INSTRUCTION_SET

requires_kernels = pytest.mark.skipif(INSTRUCTION_SET is None, reason="this CPU has no int8 path")
for_each_architecture = pytest.mark.parametrize("name", ARCHITECTURES)
SOURCES, INPUTS = Ragged.from_sequences([[3, 4, 0], [5, 0]]), Ragged.from_sequences([[0, 6], [0]])


def create_network(name):
    return create_random_model(architecture=ARCHITECTURES[name]).network


def compute_logits(network):
    with torch.no_grad():
        return network.output(network(SOURCES, INPUTS))


def get_class_names(network, base_class):
    return {type(module).__name__ for module in network.modules() if isinstance(module, base_class)}


@requires_kernels
@for_each_architecture
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_training_preserves_parameter_names_order_and_identity(name, precision):
    network = create_network(name)
    expected = [(key, id(tensor)) for key, tensor in network.get_tensors().items()]
    apply_backend(network, "cpu", precision, training=True)
    assert [(key, id(tensor)) for key, tensor in network.get_tensors().items()] == expected
    assert all(module.training for module in network.modules())
    assert all(weight.requires_grad for weight in network.parameters())
    assert get_class_names(network, Attention) <= {"TrainableAttention"}
    projection = "TrainableInt8Projection" if precision == "int8" else "Projection"
    assert get_class_names(network, Projection) == {projection}


@requires_kernels
@for_each_architecture
def test_int8_inference_quantizes_every_projection(name):
    network = create_network(name)
    expected = compute_logits(network)
    apply_backend(network, "cpu", "int8", training=False)
    assert not get_class_names(network, Projection)
    assert (compute_logits(network) - expected).norm() < 0.1 * expected.norm()


@for_each_architecture
def test_cuda_inference_preserves_logits_and_tying(name, monkeypatch):
    monkeypatch.setitem(BACKENDS, "cpu", BACKENDS["cuda"])
    network = create_network(name)
    expected_logits, expected_keys = compute_logits(network), list(network.get_tensors())
    apply_backend(network, "cpu", "float32", training=False)
    assert isinstance(network.output, TiledOutputProjection)
    assert list(network.get_tensors()) == expected_keys
    torch.testing.assert_close(compute_logits(network), expected_logits)


@pytest.mark.parametrize(
    ("name", "precision", "expected"),
    [
        ("transformer", "bfloat16", "FlashAttention"),
        ("transformer", "float32", "Attention"),
        ("luong", "bfloat16", "Attention"),  # its keys are not contiguous once a sentence ends
    ],
)
def test_cuda_training_selects_flash_attention(name, precision, expected, monkeypatch):
    monkeypatch.setitem(BACKENDS, "cpu", BACKENDS["cuda"])
    monkeypatch.setattr(cuda_backend, "_has_flash_attention", lambda device: True)
    network = create_network(name)
    apply_backend(network, "cpu", precision, training=True)
    assert get_class_names(network, Attention) == {expected}
    assert {weight.dtype for weight in network.parameters()} == {torch.float32}
