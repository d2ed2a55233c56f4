"""Sharding of optimizer state and updates across ranks, as in ZeRO (Rajbhandari et al., 2020).

One rank receives each parameter's summed gradient, updates the parameter and broadcasts it.
That transfers no more bytes than an all-reduce, and no update is computed twice.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from antiphon.training.distributed import DistributedCommunicator


class ParameterShards:
    """Parameters as views of one flat buffer, in which each rank's shard is contiguous.

    A shard is therefore transferred as one message, without a copy.
    """

    def __init__(
        self, parameter_groups: Sequence[Sequence[Tensor]], communicator: DistributedCommunicator
    ) -> None:
        self._communicator = communicator
        shards = _partition_parameters(parameter_groups, communicator.world_size)
        self.local_parameters = shards[communicator.rank]
        self._parameters = [parameter for shard in shards for parameter in shard]
        self._shard_sizes = [sum(map(Tensor.numel, shard)) for shard in shards]
        self._values = torch.cat([parameter.detach().flatten() for parameter in self._parameters])
        self._gradients = torch.empty_like(self._values)
        views = _split_like(self._values, self._parameters)
        for parameter, view in zip(self._parameters, views, strict=True):
            parameter.data = view

    def reduce_gradients(self) -> None:
        """Give `local_parameters` the sum of all ranks' gradients, and clear all others."""
        torch.cat([_pop_gradient(parameter) for parameter in self._parameters], out=self._gradients)
        shards = self._gradients.split_with_sizes(self._shard_sizes)
        self._communicator.reduce_shards(shards)
        gradients = _split_like(shards[self._communicator.rank], self.local_parameters)
        for parameter, gradient in zip(self.local_parameters, gradients, strict=True):
            parameter.grad = gradient

    def broadcast_parameters(self) -> None:
        """Copy each rank's `local_parameters` to all other ranks."""
        self._communicator.broadcast_shards(self._values.split_with_sizes(self._shard_sizes))


def _partition_parameters(
    parameter_groups: Sequence[Sequence[Tensor]], world_size: int
) -> list[list[Tensor]]:
    """Balance each group by element count, since the cost per element differs between groups."""
    shards: list[list[Tensor]] = [[] for _ in range(world_size)]
    for group in parameter_groups:
        element_counts = [0] * world_size
        for parameter in sorted(group, key=Tensor.numel, reverse=True):
            rank = element_counts.index(min(element_counts))
            shards[rank].append(parameter)
            element_counts[rank] += parameter.numel()
    return shards


def _split_like(buffer: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    """Return consecutive views of the flat `buffer`, with the shapes of `parameters`."""
    views = buffer.split_with_sizes([parameter.numel() for parameter in parameters])
    return [view.view_as(parameter) for view, parameter in zip(views, parameters, strict=True)]


def _pop_gradient(parameter: Tensor) -> Tensor:
    gradient, parameter.grad = parameter.grad, None
    assert gradient is not None
    return gradient.flatten()
