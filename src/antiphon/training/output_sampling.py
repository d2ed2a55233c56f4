"""Sampled softmax (Jean et al., 2015): a training step computes the logits of only some tokens.

These are the batch's labels and a random sample of the other tokens. Weighting each by the inverse
of its inclusion probability makes the softmax's denominator unbiased.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from antiphon.ragged import Indices


class OutputSample(NamedTuple):
    token_ids: Indices  # sorted
    inclusion_probs: Tensor  # for each of `token_ids`


def sample_outputs(output_bias: Tensor, labels: Indices, sample_size: int) -> OutputSample:
    """Select all `labels` that are not negative, and up to about `sample_size` other tokens.

    `output_bias` approximates log frequencies. Tokens are drawn by the square root of these.
    """
    probs = (sample_size * torch.softmax(output_bias.detach().cpu() / 2, 0)).clamp_(max=1)
    probs[torch.from_numpy(labels.clip(0))] = 1
    token_ids = np.flatnonzero(torch.rand(len(probs)) < probs)
    return OutputSample(token_ids, probs[token_ids])
