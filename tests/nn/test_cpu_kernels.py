"""The CPU kernels against the reference layers."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from antiphon.nn.attention import Attention, AttentionMetadata
from antiphon.nn.logits_ops import LogitsOps
from antiphon.nn.projection import Activation, Norm, Projection
from antiphon.ragged import Ragged
from antiphon.runtime.cpu_features import INSTRUCTION_SET, IS_ARM

if INSTRUCTION_SET is None:
    pytest.skip("this CPU has no int8 path", allow_module_level=True)

from antiphon.nn.cpu.attention_backward import TrainableAttention
from antiphon.nn.cpu.backend import convert_module
from antiphon.nn.cpu.column_quantization import pack_columns
from antiphon.nn.cpu.gemm import SCALE, TILE_ROWS, multiply_packed, pack_weights, unpack_weights
from antiphon.nn.cpu.gemm_backward import Int8LinearOps


@pytest.fixture(autouse=True)
def seed_and_disable_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def convert_to_int8(module):
    return convert_module(module, torch.device("cpu"), "int8", training=False)


def create_random_projection(input_size, output_size, kind):
    if kind in ("rms", "layer"):
        transform = Norm(input_size, kind, affine=True)
    else:
        transform = kind and Activation(kind)
    projection = Projection(input_size, output_size, transform, bias=True).eval()
    for parameter in projection.parameters():
        parameter.normal_()
    return projection


def compute_relative_error(actual, expected):
    return float((actual - expected).norm() / expected.norm())


@pytest.mark.parametrize("kind", [None, "rms", "layer", "relu", "silu", "gelu", "gated_gelu"])
@pytest.mark.parametrize(
    ("row_count", "input_size", "output_size"), [(1, 64, 64), (13, 50, 77), (700, 512, 130)]
)
def test_int8_projection_matches_reference(kind, row_count, input_size, output_size):
    projection = create_random_projection(input_size, output_size, kind)
    states = torch.randn(row_count, input_size * (2 if kind == "gated_gelu" else 1)) + 0.5
    residual = torch.randn(row_count, output_size)
    converted = convert_to_int8(projection)
    assert compute_relative_error(converted(states), projection(states)) < 0.02
    assert torch.allclose(converted(states, residual), converted(states) + residual)


@pytest.mark.parametrize("transposed", [False, True])
def test_every_tile_height_computes_exact_integer_sums(transposed):
    generator = np.random.default_rng(0)
    weight = generator.normal(size=(77, 64)).astype(np.float32)
    if transposed:
        panels, column_params = pack_columns(weight.T.copy())
    else:
        panels, column_params = pack_weights(weight, np.ones((1, 64), np.float32), np.zeros(77))
    levels, scales = unpack_weights(panels)[:77], column_params[SCALE, :77, None].copy()
    assert np.all(abs(levels * scales - weight) < 0.501 * scales)
    column_params[SCALE] = 1
    for row_count in range(1, 2 * TILE_ROWS + 1):
        inputs = generator.integers(0, 256, (row_count, 64), np.uint8)
        row_params = np.tile(np.float32([1, -7]), (row_count, 1))
        output = np.empty((row_count, column_params.shape[1]), np.float32)
        multiply_packed(inputs, row_params, panels, column_params, output)
        assert np.array_equal(output[:, :77], (inputs.astype(np.int64) - 7) @ levels.T)


def test_aligned_output_matches_default_allocation(monkeypatch):
    converted, states = convert_to_int8(create_random_projection(50, 77, None)), torch.randn(13, 50)
    expected = converted(states)
    monkeypatch.setattr("antiphon.nn.cpu.projection._MIN_ALIGNED_ROWS", 0)
    assert converted(states).equal(expected)


@pytest.mark.skipif(INSTRUCTION_SET.name != "AVX2", reason="only AVX2 uses the sparse GEMM")
@pytest.mark.parametrize("seed", range(3))
def test_sparse_gemm_is_bit_identical_to_dense(seed, monkeypatch):
    """Rows range from all zero to dense, in random order."""
    torch.manual_seed(seed)
    projection, residual = create_random_projection(1030, 128, "relu"), torch.randn(40, 128)
    states = torch.randn(40, 1030) + torch.linspace(-5, 0.5, 40)[torch.randperm(40), None]
    sparse = convert_to_int8(projection)
    monkeypatch.setattr("antiphon.nn.cpu.projection._MIN_SPARSE_INPUTS", 2000)
    dense = convert_to_int8(projection)
    assert sparse.operands[5].size and not dense.operands[5].size
    assert sparse(states, residual).equal(dense(states, residual))


def test_maximal_inputs_do_not_saturate():
    projection = Projection(256, 16)
    projection.weight.fill_(1.0)
    actual = convert_to_int8(projection)(torch.ones(2, 256))
    assert torch.allclose(actual, torch.full((2, 16), 256.0), rtol=0.01)


def test_row_output_is_independent_of_batch():
    converted = convert_to_int8(create_random_projection(96, 200, "layer"))
    states = torch.randn(17, 96) * torch.rand(17, 1) * 100
    states[3] = 0
    assert torch.equal(converted(states), torch.cat([converted(row[None]) for row in states]))


def test_input_scales_reduce_outlier_error():
    projection = create_random_projection(128, 64, None)
    scales = torch.ones(128).index_fill(0, torch.tensor([5, 70]), 100.0)
    projection.weight /= scales
    states = torch.randn(50, 128) * scales
    baseline = compute_relative_error(convert_to_int8(projection)(states), projection(states))
    projection.input_scale = scales
    assert (
        compute_relative_error(convert_to_int8(projection)(states), projection(states))
        < baseline / 3
    )


def test_rare_activation_outliers_add_little_error():
    """In t5-small's encoder, some channels have 200 times the typical input scale."""
    projection, states = create_random_projection(512, 64, "relu"), torch.randn(50, 512)
    projection.input_scale = torch.ones(512)
    baseline = compute_relative_error(convert_to_int8(projection)(states), projection(states))
    projection.input_scale[[5, 70, 300]] = 200
    assert (
        compute_relative_error(convert_to_int8(projection)(states), projection(states))
        < 2 * baseline
    )


@pytest.mark.parametrize(
    ("row_count", "input_size", "output_size"), [(1, 1, 1), (13, 50, 77), (700, 512, 130)]
)
def test_int8_gradients_match_torch(row_count, input_size, output_size):
    operands = (
        torch.randn(row_count, input_size) + 0.5,
        torch.randn(output_size, input_size),
        torch.randn(output_size),
    )
    output_gradient, results = torch.randn(output_size, row_count).T, []
    for linear in (Int8LinearOps.apply_linear, torch.nn.functional.linear):
        with torch.enable_grad():
            leaves = [tensor.clone().requires_grad_() for tensor in operands]
            output = linear(*leaves)
            results.append([output.detach(), *torch.autograd.grad(output, leaves, output_gradient)])
    for actual, expected in zip(*results, strict=True):
        assert compute_relative_error(actual, expected) < 0.03


def test_stochastic_rounding_preserves_small_gradients():
    output_gradient = torch.full((2000, 2000), 0.001).fill_diagonal_(-1)
    ones = torch.ones(2000, 16)
    for gradient in Int8LinearOps(ones, None).compute_gradients(ones, output_gradient):
        assert torch.allclose(gradient, torch.tensor(0.999), atol=0.5)
        assert float(gradient.mean()) == pytest.approx(0.999, abs=0.1)


def create_batch(*lengths):
    return Ragged.from_sequences([[0] * length for length in lengths])


ANCESTORS = np.random.default_rng(0).integers(0, 40, (6, 9))
METADATA = {
    "self": AttentionMetadata.from_batches(create_batch(1, 18, 21), create_batch(1, 18, 21)),
    "causal": AttentionMetadata.from_batches(
        create_batch(5, 33, 2), create_batch(5, 33, 2), causal=True
    ),
    "cross": AttentionMetadata.from_batches(create_batch(3, 1, 7), create_batch(16, 4, 20)),
    "ancestors": AttentionMetadata(np.arange(7), ANCESTORS, np.full(6, 9)),
}


@pytest.mark.parametrize("name", METADATA)
@pytest.mark.parametrize("biased", [False, True])
def test_attention_matches_reference(name, biased):
    metadata, attention = METADATA[name], Attention(3, 32, scale=0.3)
    queries = torch.randn(metadata.query_offsets[-1], 200)[:, :96]
    key_values = torch.randn(40, 192).half().float()
    bias = torch.randn(3, 11) if biased else None
    converted = convert_to_int8(attention)
    actual = converted(queries, converted.to_cache_format(key_values), metadata, bias)
    assert torch.allclose(actual, attention(queries, key_values, metadata, bias), atol=1e-4)


@pytest.mark.parametrize("vocab_size", [5, 16, 1003])
def test_logits_ops_match_reference(vocab_size):
    logits = (torch.randn(9, vocab_size + 7) * 30)[:, :vocab_size]
    logits[:, 1] = -torch.inf
    reference, converted = LogitsOps(), convert_to_int8(LogitsOps())
    assert np.allclose(converted.log_sum_exp(logits), reference.log_sum_exp(logits), atol=1e-5)
    k, suppressed_ids = min(4, vocab_size - 2), logits[0].argmax(0, keepdim=True).numpy()
    actual, expected = (
        ops.top_k(logits.clone(), k, suppressed_ids) for ops in (converted, reference)
    )
    assert all(map(np.array_equal, actual, expected))
    assert suppressed_ids[0] not in actual[1]


@pytest.mark.skipif(IS_ARM, reason="needs an x86 CPU")
@pytest.mark.skipif(INSTRUCTION_SET.name == "AVX2", reason="the other tests run on AVX2 already")
def test_kernels_pass_on_avx2():
    environment = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", __file__],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("name", METADATA)
def test_attention_gradients_match_reference(name):
    metadata = METADATA[name]
    tensors = torch.randn(metadata.query_offsets[-1], 96), torch.randn(40, 192)
    results = []
    for attention_class in (Attention, TrainableAttention):
        with torch.enable_grad():
            leaves = [tensor.clone().requires_grad_() for tensor in tensors]
            context = attention_class(3, 32, scale=0.3)(*leaves, metadata)
            results.append([context, *torch.autograd.grad(context.sin().sum(), leaves)])
    for actual, expected in zip(*results, strict=True):
        assert torch.allclose(actual, expected, atol=2e-4)
