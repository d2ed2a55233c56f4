import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fixtures import ARCHITECTURES
from torch.nn.functional import scaled_dot_product_attention

from antiphon.errors import AntiphonError
from antiphon.models.calibration import calibrate_input_scales
from antiphon.nn.attention import Attention
from antiphon.nn.backends import BACKENDS
from antiphon.nn.cuda import flash_attention
from antiphon.nn.cuda.lstm import FusedLSTM
from antiphon.nn.lstm import LSTM
from antiphon.training.batching import Batch
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.train_step import compute_gradients, update_weights


def get_first_pairs(context, max_count=None):
    _, pairs = next(context.data.iterate_batches(context.plan, 1))
    return pairs.select_pairs(np.arange(len(pairs))[:max_count])


def get_first_batch(context, max_count=None):
    return context.assemble_batch(get_first_pairs(context, max_count))


def flatten_gradients(network):
    return torch.cat([parameter.grad.flatten().cpu() for parameter in network.parameters()])


def compute_first_gradient(context):
    optimizers = OptimizerGroup(context.model.network, context.plan)
    statistics = compute_gradients(context, optimizers, get_first_batch(context), 0)
    return statistics.loss, flatten_gradients(context.model.network)


def assert_same_gradient(context, other_context, tolerance):
    loss, gradient = compute_first_gradient(context)
    other_loss, other_gradient = compute_first_gradient(other_context)
    assert loss == pytest.approx(other_loss, rel=tolerance)
    assert (gradient - other_gradient).norm() < tolerance * gradient.norm()


@pytest.mark.parametrize("architecture", ["transformer", "luong"])
@pytest.mark.parametrize("loss_per", ["token", "sentence"])
def test_accumulated_gradient_matches_the_full_batch(create_context, architecture, loss_per):
    options = {"architecture": ARCHITECTURES[architecture], "loss_per": loss_per, "dropout": 0}
    accumulating = create_context(**options, micro_batch_tokens=45)
    assert_same_gradient(create_context(**options), accumulating, 1e-5)


def test_int8_gradient_approximates_float32(create_context):
    quantized = create_context(dropout=0, precision="int8")
    assert_same_gradient(create_context(dropout=0), quantized, 0.05)


@pytest.mark.parametrize(("world_size", "pair_count"), [(1, 30), (3, 30), (4, 2)])
def test_micro_batches_partition_the_batch_across_ranks(create_context, world_size, pair_count):
    context = create_context(micro_batch_tokens=30)
    pairs = get_first_pairs(context, pair_count)
    communicators = [
        SimpleNamespace(rank=rank, world_size=world_size) for rank in range(world_size)
    ]
    by_rank = [
        replace(context, communicator=communicator).assemble_batch(pairs).micro_batches
        for communicator in communicators
    ]
    batches = dict(sorted(item for local in by_rank for item in local.items())).values()
    labels = [label for batch in batches for label in batch.labels if label >= 0]
    assert labels == [
        token
        for ids in pairs.targets.to_lists()
        for token in context.model.add_target_special_tokens(ids)
    ]
    assert sum(batch.token_count for batch in batches) == len(labels)
    assert max(batch.token_count for batch in batches) <= 30 + 8
    assert len({len(local) for local in by_rank}) == 1


def test_rank_without_pairs_has_zero_loss_and_gradient(create_context):
    communicator = SimpleNamespace(rank=0, world_size=8, all_reduce_sum=lambda *values: values)
    context = replace(create_context(), communicator=communicator)
    optimizers = OptimizerGroup(context.model.network, context.plan)
    assert compute_gradients(context, optimizers, get_first_batch(context, 1), 0).loss == 0
    assert not flatten_gradients(context.model.network).any()


def test_clipping_matches_torch(create_context):
    context = create_context(optimizer="sgd", max_grad_norm=0.01)
    optimizers = OptimizerGroup(context.model.network, context.plan)
    statistics = compute_gradients(context, optimizers, get_first_batch(context), 0)
    update_weights(context.plan, optimizers, statistics, 1)
    compute_first_gradient(reference := create_context())
    assert torch.nn.utils.clip_grad_norm_(reference.model.network.parameters(), 0.01) > 0.01
    torch.testing.assert_close(
        flatten_gradients(context.model.network), flatten_gradients(reference.model.network)
    )


def test_oom_error_suggests_pass_tokens(create_context, monkeypatch):
    def raise_out_of_memory(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("antiphon.training.train_step.compute_loss", raise_out_of_memory)
    with pytest.raises(AntiphonError, match=r"training.pass_tokens=\d+"):
        compute_first_gradient(create_context())


def test_flash_attention_receives_sentence_offsets(create_context, monkeypatch):
    """The kernel needs a GPU, so a loop implements its documented behavior on the CPU."""
    varlen_attn, shape_checks = flash_attention.varlen_attn, []

    def attend_per_sentence(*arguments, scale, window_size):
        queries, keys, values, query_offsets, key_offsets, max_queries, max_keys = arguments
        on_meta = [value.to("meta") if torch.is_tensor(value) else value for value in arguments]
        output = varlen_attn(*on_meta, scale=scale, window_size=window_size)
        assert torch.backends.cuda.flash_sdp_enabled()
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        shape_checks.append(output.shape == queries.shape)
        assert query_offsets.dtype == key_offsets.dtype == torch.int32
        assert (max_queries, max_keys) == (query_offsets.diff().max(), key_offsets.diff().max())
        inputs = (queries, query_offsets), (keys, key_offsets), (values, key_offsets)
        splits = [rows.transpose(0, 1).split(starts.diff().tolist(), 1) for rows, starts in inputs]
        outputs = [
            scaled_dot_product_attention(*sentence, is_causal=window_size == (-1, 0), scale=scale)
            for sentence in zip(*splits, strict=True)
        ]
        return torch.cat(outputs, 1).transpose(0, 1)

    monkeypatch.setattr(flash_attention, "varlen_attn", attend_per_sentence)
    with monkeypatch.context() as patch:
        patch.setitem(BACKENDS, "cpu", BACKENDS["cuda"])
        patch.setattr("antiphon.nn.cuda.backend._has_flash_attention", lambda device: True)
        context = create_context(dropout=0, precision="bfloat16")
    assert_same_gradient(context, create_context(dropout=0), 0.05)
    assert shape_checks == [True] * 5


@pytest.mark.parametrize("architecture", ["luong", "bahdanau"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_fused_lstm_matches_reference(
    create_context, monkeypatch, architecture, precision, tolerance
):
    options = {"architecture": ARCHITECTURES[architecture], "dropout": 0}
    with monkeypatch.context() as patch:
        patch.setitem(BACKENDS, "cpu", BACKENDS["cuda"])
        patch.setattr("antiphon.nn.cuda.backend._has_flash_attention", lambda device: False)
        fused = create_context(precision=precision, **options)
    reference = create_context(**options)
    network = fused.model.network
    assert {type(module) for module in network.modules() if isinstance(module, LSTM)} == {FusedLSTM}
    assert list(network.get_tensors()) == list(reference.model.network.get_tensors())
    assert_same_gradient(fused, reference, tolerance)

    batch = Batch.from_pairs(fused.model, get_first_pairs(fused))
    with calibrate_input_scales(network), torch.no_grad():
        network.output(network(batch.sources, batch.inputs))
    assert (network.decoder[0].recurrent_projection.input_scale != 1).all()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a GPU")
class TestCuda:
    @pytest.mark.parametrize("architecture", ARCHITECTURES)
    @pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.05)])
    def test_gradient_matches_cpu(self, create_context, architecture, precision, tolerance):
        options = {"architecture": ARCHITECTURES[architecture], "dropout": 0}
        on_gpu = create_context("cuda", precision=precision, **options)
        assert_same_gradient(on_gpu, create_context(**options), tolerance)

    def test_step_uses_flash_attention_and_synchronizes_once(self, create_context):
        if torch.cuda.get_device_capability() < (8, 0):
            pytest.skip("flash attention requires compute capability 8.0")
        context = create_context("cuda", precision="bfloat16", micro_batch_tokens=100)
        network = context.model.network
        classes = {type(module) for module in network.modules() if isinstance(module, Attention)}
        assert classes == {flash_attention.FlashAttention}
        optimizers, batch = OptimizerGroup(network, context.plan), get_first_batch(context)
        for mode in ("default", "warn"):
            torch.cuda.set_sync_debug_mode(mode)
            with warnings.catch_warnings(record=True, action="always") as caught:
                statistics = compute_gradients(context, optimizers, batch, 0)
                update_weights(context.plan, optimizers, statistics, 1)
        torch.cuda.set_sync_debug_mode("default")
        assert sum("synchronizing" in str(warning.message) for warning in caught) == 1
