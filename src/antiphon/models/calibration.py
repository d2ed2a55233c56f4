"""Measurement of activation statistics for int8 quantization and shortlist fitting."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from antiphon.models.base import Network
from antiphon.models.model import Model
from antiphon.nn.projection import Projection
from antiphon.nn.shortlist import fit_shortlist_predictor
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer

# Fewer decoder states give a poor covariance, and too few rows to validate on.
MIN_SHORTLIST_ROWS = 2000


@contextmanager
def calibrate_input_scales(network: Network) -> Iterator[None]:
    """Set each projection's `input_scale` from the inputs that it receives inside the block."""
    statistics: dict[Projection, tuple[Tensor | float, int]] = {}

    def accumulate_inputs(projection: Projection, arguments: tuple[Tensor, ...]) -> None:
        inputs = projection.transform_input(arguments[0]).detach().double()
        power_sums, row_count = statistics.get(projection, (0.0, 0))
        power_sums = power_sums + inputs.square().square().sum(0)
        statistics[projection] = (power_sums, row_count + len(inputs))

    projections = [module for module in network.modules() if isinstance(module, Projection)]
    hooks = [projection.register_forward_pre_hook(accumulate_inputs) for projection in projections]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
    for projection, (power_sums, row_count) in statistics.items():
        # The fourth moment detects rare outliers, unlike the second, and needs fewer samples than
        # the maximum.
        projection.input_scale[:] = (power_sums / row_count) ** 0.25


@contextmanager
def record_inputs(projection: Projection) -> Iterator[list[Tensor]]:
    """Collect the transformed inputs of `projection`, each [rows, input_size], inside the block."""
    inputs: list[Tensor] = []
    with projection.register_forward_pre_hook(
        lambda _, arguments: inputs.append(projection.transform_input(arguments[0]))
    ):
        yield inputs


def calibrate_shortlist(model: Model, inputs: Sequence[Tensor]) -> None:
    """Set `model.shortlist_predictor` from `inputs`, as `record_inputs` collects for its output.

    The model gets no predictor if `inputs` has too few rows, or if validation fails.
    """
    states = torch.cat(list(inputs)).to("cpu", torch.float32)
    if len(states) < MIN_SHORTLIST_ROWS:
        return
    original, target = model.network.output, model.target_tokenizer
    assert original.bias is not None
    output = Projection(0, 0)
    output.set_weights(original.weight.detach().cpu(), original.bias.detach().cpu(), torch.ones(0))
    # A suppressed token such as the unknown one can have nearly all of a row's probability.
    unknown_ids = list(target.suppressed_ids)
    if isinstance(target, PretrainedTokenizer):
        unknown_ids = [target.unknown_id]
    states = states[np.random.default_rng(0).permutation(len(states))]
    model.shortlist_predictor = fit_shortlist_predictor(
        output, states, [target.eos_id, *unknown_ids], target.suppressed_ids
    )
