"""A linear layer fused with the norm or activation before it and the residual after it."""

from typing import ClassVar, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

NormKind = Literal["rms", "layer"]
ActivationKind = Literal["relu", "silu", "gelu", "gated_gelu"]


class Norm(nn.Module):
    def __init__(
        self, hidden_size: int, kind: NormKind, affine: bool, epsilon: float = 1e-6
    ) -> None:
        super().__init__()
        self.kind, self.epsilon = kind, epsilon
        self.weight = nn.Parameter(torch.ones(hidden_size)) if affine else None
        self.bias = nn.Parameter(torch.zeros(hidden_size)) if affine and kind == "layer" else None

    def forward(self, states: Tensor) -> Tensor:
        shape = states.shape[-1:]
        if self.kind == "rms":
            return functional.rms_norm(states, shape, self.weight, self.epsilon)
        return functional.layer_norm(states, shape, self.weight, self.bias, self.epsilon)


class Activation(nn.Module):
    """`gated_gelu` halves the last dimension: it returns `gelu(first half) * second half`."""

    def __init__(self, kind: ActivationKind) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, states: Tensor) -> Tensor:
        if self.kind == "gated_gelu":
            gate, value = states.chunk(2, dim=-1)
            return functional.gelu(gate, approximate="tanh") * value
        return getattr(functional, self.kind)(states)


class Dropout(nn.Module):
    """Dropout that masks four elements per 64-bit random number.

    `torch.nn.Dropout` draws one random number per element, which is slow on a CPU.
    """

    def __init__(self) -> None:
        super().__init__()
        self.probability = 0.0

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.probability:
            return states
        bits = torch.empty((states.numel() + 3) // 4, dtype=torch.int64, device=states.device)
        noise = bits.random_(-(2**63), None).view(torch.int16)[: states.numel()].view(states.shape)
        keep_mask = noise >= round(self.probability * 2**16) - 2**15
        return states * keep_mask.to(states.dtype).mul_(1 / (1 - self.probability))


class LinearOps:
    """The forward and backward matrix multiplications of one linear layer.

    `apply_linear` supports autograd. The chunked loss, which never materializes all logits, calls
    the other methods directly.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight, bias

    @staticmethod
    def apply_linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return functional.linear(states, weight, bias)

    def compute_probabilities(self, states: Tensor) -> Tensor:
        """Return the softmax of the layer's output: [rows, output_size]."""
        return torch.softmax(self.apply_linear(states, self.weight, self.bias), 1)

    def compute_gradients(
        self, states: Tensor, output_gradient: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gradients of `states`, the weight and the bias."""
        return output_gradient @ self.weight, output_gradient.T @ states, output_gradient.sum(0)


class Projection(nn.Module):
    """Computes `residual + dropout(input_transform(states) @ weight.T + bias)`.

    Without a residual there is no dropout. `computes_logits` marks a network's output layer, for
    which a backend may have a special implementation.
    """

    linear_ops: ClassVar[type[LinearOps]] = LinearOps
    # [input_size]: the calibrated magnitude of each input channel, used for int8 quantization.
    input_scale: Tensor

    def __init__(
        self,
        input_size: int,
        output_size: int,
        input_transform: Norm | Activation | None = None,
        bias: bool = False,
        computes_logits: bool = False,
    ) -> None:
        super().__init__()
        self.input_transform = input_transform
        self.weight = nn.Parameter(torch.empty(output_size, input_size))
        self.bias = nn.Parameter(torch.zeros(output_size)) if bias else None
        self.dropout = Dropout()
        self.computes_logits = computes_logits
        self.register_buffer("input_scale", torch.ones(input_size))

    @classmethod
    def from_projection(cls, original: "Projection") -> Self:
        """Create an instance of a backend's subclass that shares the parameters of `original`."""
        converted = cls(0, 0, original.input_transform, computes_logits=original.computes_logits)
        converted.weight, converted.bias = original.weight, original.bias
        converted.dropout, converted.input_scale = original.dropout, original.input_scale
        return converted

    def set_weights(self, weight: Tensor, bias: Tensor, input_scale: Tensor) -> None:
        """Replace the parameters with frozen ones, without copying."""
        self.weight = nn.Parameter(weight, requires_grad=False)
        self.bias = nn.Parameter(bias, requires_grad=False)
        self.input_scale = input_scale

    def transform_input(self, states: Tensor) -> Tensor:
        """Return the input of the matrix multiplication: [rows, input_size]."""
        return states if self.input_transform is None else self.input_transform(states)

    def forward(self, states: Tensor, residual: Tensor | None = None) -> Tensor:
        output = self.linear_ops.apply_linear(self.transform_input(states), self.weight, self.bias)
        return output if residual is None else residual + self.dropout(output)
