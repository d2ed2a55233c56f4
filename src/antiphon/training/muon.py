"""Muon (Jordan et al., 2024): SGD with orthogonalized momentum."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
# Each odd polynomial is the minimax approximation of 1 on the image of [0.015, 1] under the
# previous ones, as in Polar Express (Amsel et al., 2025), with a 2% margin for rounding.
_POLYNOMIALS = ((7.5077, -20.3523, 14.3017), (3.1908, -2.3068, 0.4601), (2.2226, -1.5566, 0.3842))


class Muon(torch.optim.Optimizer):
    """Unlike `torch.optim.Muon`, this batches matrices of equal shape and iterates in `dtype`."""

    def __init__(
        self,
        matrices: Iterable[Tensor],
        learning_rate: float,
        weight_decay: float,
        dtype: torch.dtype,
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[tuple(sorted(matrix.shape))].append(matrix)
        groups = [{"params": same_shape} for same_shape in by_shape.values()]
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for (rows, columns), matrices in by_shape.items():
                updates = orthogonalize_matrices(self._apply_momentum(matrices)).float().unbind()
                step_size = group["lr"] * max(1, rows / columns) ** 0.5
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_sub_(matrices, updates, alpha=step_size)

    def _apply_momentum(self, matrices: list[Any]) -> Tensor:
        """Return the stacked gradients with Nesterov momentum. This overwrites each `grad`."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
        momenta = [self.state[matrix]["momentum"] for matrix in matrices]
        gradients = [matrix.grad for matrix in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        stacked = matrices[0].new_empty(len(matrices), *matrices[0].shape, dtype=self._dtype)
        torch._foreach_copy_(stacked.unbind(), gradients)
        return stacked


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Run Newton-Schulz on [batch, rows, columns], which moves singular values toward 1."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    first, *rest = _POLYNOMIALS

    def compute_gram(matrices: Tensor) -> Tensor:
        return matrices.mT @ matrices if is_tall else matrices @ matrices.mT

    def apply_factor(factor: Tensor, matrices: Tensor) -> Tensor:
        return matrices @ factor if is_tall else factor @ matrices

    gram = compute_gram(matrices)
    # The Gram matrix's norm is a tighter bound on the largest singular value than the matrix's.
    bound = gram.norm(dim=(1, 2), keepdim=True) + 1e-24
    matrices = apply_factor(
        _evaluate_polynomial(gram.div_(bound), *first).mul_(bound.rsqrt()), matrices
    )
    # Take two steps at a time on the smaller Gram matrix. More would lose too much precision.
    for coefficients, next_coefficients in zip(rest[::2], rest[1::2], strict=True):
        factor = _evaluate_polynomial(gram := compute_gram(matrices), *coefficients)
        next_factor = _evaluate_polynomial(factor @ gram @ factor, *next_coefficients)
        matrices = apply_factor(apply_factor(next_factor, factor), matrices)
    return matrices


def _evaluate_polynomial(gram: Tensor, linear: float, cubic: float, quintic: float) -> Tensor:
    factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
    factor.diagonal(dim1=1, dim2=2).add_(linear)
    return factor
