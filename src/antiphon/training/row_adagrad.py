"""Adagrad with one accumulator per row, for embedding tables with sparse gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class RowAdagrad(torch.optim.Optimizer):
    """Updates only the rows in the batch. A rare row keeps a high learning rate for longer."""

    def __init__(self, tables: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(tables, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if not self.state[table]:
                    self.state[table]["sum"] = table.new_zeros(len(table))
                gradient, sums = table.grad.coalesce(), self.state[table]["sum"]
                rows, values = gradient.indices()[0], gradient.values()
                sums.index_add_(0, rows, values.square().mean(1))
                scales = -group["lr"] / (sums[rows].sqrt() + 1e-12)
                table.index_add_(0, rows, values * scales[:, None])
