"""Label-smoothed cross-entropy, fused with the output projection and computed in chunks.

A batch's logits are never all in memory. `torch.nn.functional.linear_cross_entropy` does not
replace this, since its chunked path requires `label_smoothing == 0`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from antiphon.models.base import Network
from antiphon.nn.functional import gather_rows, to_device
from antiphon.nn.projection import LinearOps
from antiphon.ragged import Indices
from antiphon.runtime.config import Precision
from antiphon.training.batching import IGNORE_INDEX, Batch
from antiphon.training.output_sampling import sample_outputs

# Logits per chunk. On a CPU, a chunk fits in the last-level cache.
_CPU_CHUNK_LOGITS, _GPU_CHUNK_LOGITS = 1 << 22, 1 << 27


@dataclass(frozen=True)
class Loss:
    """The result of a forward pass, ready for one backward pass."""

    nll: Tensor  # scalar: the labels' summed negative log-likelihood, without smoothing
    inputs: list[Tensor]  # the output projection's input states, weight and bias
    gradients: list[Tensor]  # of the summed, smoothed loss with respect to `inputs`

    def backward(self, scale: float) -> None:
        """Accumulate the gradient of `scale` times the smoothed loss into the parameters."""
        gradients = [
            gradient.mul_(scale).to(tensor.dtype)
            for tensor, gradient in zip(self.inputs, self.gradients, strict=True)
        ]
        torch.autograd.backward(self.inputs, gradients)


class _OutputLayer(NamedTuple):
    """The output projection, or its rows for a sample of the vocabulary."""

    linear_ops: LinearOps
    # [tokens]: the distribution with which label smoothing mixes each label.
    smoothing_probs: Tensor


@torch.enable_grad()
def compute_loss(
    network: Network,
    batch: Batch,
    precision: Precision,
    label_smoothing: float = 0,
    sampled_outputs: int = 0,
    r_drop: float = 0,
) -> Loss:
    """Run the forward pass for training, with matmuls in `precision`.

    With `sampled_outputs`, the softmax is estimated from the labels and about that many tokens.
    With `r_drop` (Liang et al., 2021), the loss is the mean over two passes with different dropout.
    Each adds `r_drop` times its KL divergence from the other's predictions, which are held fixed.
    """
    states, output = _compute_states(network, batch, precision), network.output
    assert output.bias is not None
    weight: Tensor = output.weight
    bias: Tensor = output.bias
    labels, inclusion_probs = batch.labels, None
    if r_drop:  # The two passes of a token are in adjacent rows.
        states = torch.stack([states, _compute_states(network, batch, precision)], 1).flatten(0, 1)
        labels = labels.repeat(2)
    if sampled_outputs:
        token_ids, inclusion_probs = sample_outputs(bias, labels, sampled_outputs)
        weight, bias = gather_rows(weight, token_ids), gather_rows(bias, token_ids)
        labels = np.where(labels == IGNORE_INDEX, labels, np.searchsorted(token_ids, labels))
    layer = _create_output_layer(network, weight, bias, states.dtype, inclusion_probs)
    nll, gradients = _compute_in_chunks(
        layer, states, labels, label_smoothing, r_drop, with_gradients=True
    )
    if r_drop:
        torch._foreach_mul_([nll, *gradients], 0.5)
    if not network.has_output_bias:
        gradients[2].zero_()
    return Loss(nll, [states, weight, bias], gradients)


@torch.no_grad()
def compute_nll(network: Network, batch: Batch, precision: Precision) -> Tensor:
    """Return the labels' summed negative log-likelihood, without computing gradients."""
    states, output = _compute_states(network, batch, precision), network.output
    assert output.bias is not None
    layer = _create_output_layer(network, output.weight, output.bias, states.dtype)
    return _compute_in_chunks(layer, states, batch.labels, 0, 0, with_gradients=False)[0]


@torch.no_grad()
def _create_output_layer(
    network: Network,
    weight: Tensor,
    bias: Tensor,
    dtype: torch.dtype,
    inclusion_probs: Tensor | None = None,
) -> _OutputLayer:
    multiplicities = torch.ones_like(bias)  # the tokens of the vocabulary that each row stands for
    if inclusion_probs is not None:
        multiplicities = 1 / inclusion_probs.to(bias.device)
        bias = bias + multiplicities.log()
    linear_ops = network.output.linear_ops(weight.to(dtype), bias.to(dtype))
    return _OutputLayer(linear_ops, multiplicities / multiplicities.sum())


def _compute_states(network: Network, batch: Batch, precision: Precision) -> Tensor:
    """Return the output projection's input, [rows, hidden_size]."""
    use_bfloat16, output = precision == "bfloat16", network.output
    with torch.autocast(output.weight.device.type, torch.bfloat16, enabled=use_bfloat16):
        states = output.transform_input(network(batch.sources, batch.inputs))
        return states.to(torch.bfloat16 if use_bfloat16 else torch.float32)


@torch.no_grad()
def _compute_in_chunks(
    layer: _OutputLayer,
    states: Tensor,
    labels: Indices,
    smoothing: float,
    r_drop: float,
    *,
    with_gradients: bool,
) -> tuple[Tensor, list[Tensor]]:
    """Return `Loss.nll` and, if `with_gradients`, `Loss.gradients`."""
    (linear_ops, smoothing_probs), device = layer, states.device
    vocab_size = len(smoothing_probs)
    mask = to_device(labels != IGNORE_INDEX, device)[:, None]
    label_ids = to_device(labels.clip(0), device)
    chunk_logits = _GPU_CHUNK_LOGITS if states.is_cuda else _CPU_CHUNK_LOGITS
    chunk_rows = max(256, chunk_logits // vocab_size // 32 * 32)
    row_offsets = vocab_size * torch.arange(chunk_rows, device=device)
    label_probs, grad_state_chunks = [], []
    if with_gradients:
        # The uniform part of the smoothed label is constant, so it needs no pass over the logits.
        uniform = -smoothing * smoothing_probs
        grad_weight = torch.outer(uniform, (states * mask).sum(0, dtype=torch.float32))
        grad_bias = uniform * mask.sum()
    for start in range(0, len(states), chunk_rows):
        chunk = slice(start, start + chunk_rows)
        probs = linear_ops.compute_probabilities(states[chunk])
        label_offsets = row_offsets[: len(states[chunk])] + label_ids[chunk]
        label_probs.append(probs.take(label_offsets).float())
        if with_gradients:
            # The gradient of the logits is the softmax minus the smoothed label.
            if r_drop:
                differences = (probs[0::2] - probs[1::2]).mul_(r_drop)
                probs[0::2] += differences
                probs[1::2] -= differences
            at_labels = (probs.take(label_offsets).float() - (1 - smoothing)).to(probs.dtype)
            grad_logits = probs.put_(label_offsets, at_labels)
            ignored_rows = to_device(np.flatnonzero(labels[chunk] == IGNORE_INDEX), device)
            grad_logits.index_fill_(0, ignored_rows, 0)
            chunk_gradients = linear_ops.compute_gradients(states[chunk], grad_logits)
            grad_state_chunks.append(chunk_gradients[0])
            grad_weight += chunk_gradients[1]
            grad_bias += chunk_gradients[2]
    nll = -(torch.cat(label_probs).clamp(min=1e-37).log()[:, None] * mask).sum()
    if not with_gradients:
        return nll, []
    mean_weight = smoothing_probs @ linear_ops.weight.float()
    grad_states = (torch.cat(grad_state_chunks) - smoothing * mean_weight) * mask
    return nll, [grad_states, grad_weight, grad_bias]
