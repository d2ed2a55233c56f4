"""A Transformer's weights in the explicit form that other runtimes need."""

import numpy as np
import torch
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import Model
from antiphon.nn.position_encoding import compute_sinusoids


class WeightReader:
    """Reads weights by key, and records which were read so that none is dropped silently."""

    def __init__(self, model: Model, config: TransformerConfig) -> None:
        self._name, self._config = model.name, config
        self._weights = dict(model.network.named_parameters(remove_duplicate=False))
        self._unread_keys = set(self._weights)

    def read_weight(self, key: str) -> Tensor:
        """Return the weight `key`: zeros for an absent bias, and ones for an absent norm weight."""
        self._unread_keys.discard(key)
        if key in self._weights:
            return self._weights[key].detach()
        module, _, parameter = key.rpartition(".")
        matrix = self._weights.get(f"{module}.weight")
        element_count = self._config.hidden_size if matrix is None else len(matrix)
        return torch.zeros(element_count) if parameter == "bias" else torch.ones(element_count)

    def read_position_table(self, stack: str) -> Tensor:
        """Return the absolute position encodings of `stack`: [max_positions, hidden_size]."""
        config = self._config
        if config.positions == "learned":
            return self.read_weight(f"{stack}.position_embedding")[config.first_position :]
        positions = np.arange(config.max_positions) + config.first_position
        span = config.sinusoid_span or config.hidden_size // 2
        return compute_sinusoids(positions, config.hidden_size, span, torch.device("cpu"))

    def check_all_read(self) -> None:
        if self._unread_keys:
            raise AntiphonError(
                f"{self._name} cannot be exported: the format has no equivalent of its weight "
                f"{min(self._unread_keys)}. Train without the setting that adds this weight."
            )
