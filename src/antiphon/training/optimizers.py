"""The optimizers that together update a network."""

import torch
from torch import Tensor

from antiphon.models.base import Network
from antiphon.models.config import TransformerConfig
from antiphon.nn.bigram_embedding import BigramEmbedding
from antiphon.nn.projection import Projection
from antiphon.runtime.config import Runtime
from antiphon.training.distributed import Communicator, DistributedCommunicator
from antiphon.training.muon import Muon
from antiphon.training.optimizer_sharding import ParameterShards
from antiphon.training.options import TrainingPlan
from antiphon.training.row_adagrad import RowAdagrad

_DEFAULT_LEARNING_RATES = {"muon": 0.02, "adam": 0.001, "sgd": 1.0}
# AdamW's learning rate relative to Muon's, for the embeddings, norm weights and biases.
_TRANSFORMER_ADAM_RATIO, _RNN_ADAM_RATIO = 0.4, 1.0
# For bigram embeddings, when the other parameters have their default learning rate.
_BIGRAM_LEARNING_RATE = 0.5


class OptimizerGroup:
    """Muon with AdamW, AdamW alone or SGD, behind one optimizer's interface.

    With several ranks, each keeps gradients and optimizer state only for its shard.
    Tables with sparse gradients are not sharded: every rank applies the same update to its copy.
    """

    def __init__(
        self, network: Network, plan: TrainingPlan, communicator: Communicator | None = None
    ) -> None:
        self._communicator = communicator or Communicator()
        matrices = _get_hidden_matrices(network) if plan.optimizer == "muon" else []
        self._sparse_tables: list[Tensor] = [
            module.weight for module in network.modules() if isinstance(module, BigramEmbedding)
        ]
        assigned_ids = set(map(id, matrices + self._sparse_tables))
        others: list[Tensor] = [
            parameter for parameter in network.parameters() if id(parameter) not in assigned_ids
        ]
        self._optimizers = _create_optimizers(plan, matrices, others)
        if self._sparse_tables:
            scale = get_peak_learning_rate(plan) / _DEFAULT_LEARNING_RATES[plan.optimizer]
            self._optimizers.append(RowAdagrad(self._sparse_tables, scale * _BIGRAM_LEARNING_RATE))
        self._peak_rates = [optimizer.defaults["lr"] for optimizer in self._optimizers]
        self._shards = None
        if isinstance(communicator, DistributedCommunicator):
            self._shards = ParameterShards([matrices, others], communicator)
        self._local_parameters = (
            self._shards.local_parameters if self._shards else matrices + others
        )

    @property
    def local_gradients(self) -> list[Tensor]:
        """The dense gradients of the parameters that this rank updates."""
        gradients = (parameter.grad for parameter in self._local_parameters)
        return [gradient for gradient in gradients if gradient is not None]

    def zero_grad(self) -> None:
        for parameter in self._local_parameters + self._sparse_tables:
            parameter.grad = None

    def reduce_gradients(self) -> None:
        """Sum the gradients over all ranks, into each rank's `local_gradients`."""
        if self._shards:
            self._shards.reduce_gradients()
        for table in self._sparse_tables:
            assert table.grad is not None
            table.grad = self._communicator.all_reduce_sparse(table.grad)

    def step(self, lr_multiplier: float) -> None:
        """Update the parameters on all ranks, at `lr_multiplier` times the peak learning rate."""
        for optimizer, peak_rate in zip(self._optimizers, self._peak_rates, strict=True):
            for group in optimizer.param_groups:
                group["lr"] = peak_rate * lr_multiplier
            optimizer.step()
        if self._shards:
            self._shards.broadcast_parameters()

    def gather_state(self) -> dict[str, Tensor] | None:
        """Return all ranks' state on rank 0, and None on other ranks.

        Keys are "optimizer index/parameter index/name", so they depend on parameter order.
        """
        local_state = {
            f"{optimizer_index}/{parameter_index}/{name}": tensor
            for optimizer_index, optimizer in enumerate(self._optimizers)
            for parameter_index, state in optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return self._communicator.gather_tensors(local_state)

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        """Load the result of `gather_state`, keeping only this rank's shard."""
        state_dicts = [optimizer.state_dict() for optimizer in self._optimizers]
        for key, tensor in tensors.items():
            optimizer_index, parameter_index, name = key.split("/")
            state = state_dicts[int(optimizer_index)]["state"]
            state.setdefault(int(parameter_index), {})[name] = tensor
        for optimizer, state_dict in zip(self._optimizers, state_dicts, strict=True):
            optimizer.load_state_dict(state_dict)
            for parameter in set(optimizer.state) - {*self._local_parameters, *self._sparse_tables}:
                del optimizer.state[parameter]


def get_peak_learning_rate(plan: TrainingPlan) -> float:
    """Return `plan.learning_rate`, or the default for `plan.optimizer`."""
    return plan.learning_rate or _DEFAULT_LEARNING_RATES[plan.optimizer]


def _get_hidden_matrices(network: Network) -> list[Tensor]:
    return [
        module.weight
        for module in network.modules()
        if isinstance(module, Projection) and module is not network.output
    ]


def _create_optimizers(
    plan: TrainingPlan, muon_matrices: list[Tensor], parameters: list[Tensor]
) -> list[torch.optim.Optimizer]:
    learning_rate, weight_decay = get_peak_learning_rate(plan), plan.weight_decay
    if plan.optimizer == "sgd":
        return [torch.optim.SGD(parameters, learning_rate, weight_decay=weight_decay)]
    if plan.optimizer == "adam":
        return [_create_adamw(parameters, learning_rate, weight_decay)]
    precision = plan.precision
    if precision == "int8":  # Newton-Schulz iteration would amplify quantization errors
        precision = Runtime(device="cpu").resolve_float_precision()
    is_transformer = isinstance(plan.architecture, TransformerConfig)
    adam_ratio = _TRANSFORMER_ADAM_RATIO if is_transformer else _RNN_ADAM_RATIO
    return [
        Muon(muon_matrices, learning_rate, weight_decay, getattr(torch, precision)),
        _create_adamw(parameters, learning_rate * adam_ratio, weight_decay),
    ]


def _create_adamw(
    parameters: list[Tensor], learning_rate: float, weight_decay: float
) -> torch.optim.AdamW:
    matrices = [parameter for parameter in parameters if parameter.dim() > 1]
    vectors = [parameter for parameter in parameters if parameter.dim() == 1]
    groups = [
        {"params": matrices, "weight_decay": weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.98), fused=True)
