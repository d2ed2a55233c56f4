"""A low-rank approximation of the output layer that selects which logits to compute exactly.

The approximation has a quarter of the layer's rank, as in SVD-softmax (Shim et al., 2017).
`_ERROR_MARGIN` standard deviations of each token's approximation error are added to its estimated
logit, so that tokens with a high error stay in the shortlist. A row's shortlist contains the tokens
whose estimates have a z-score, within that row, above a fitted threshold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from antiphon.nn.projection import Projection

# A smaller output layer takes too little of a decoding step for a shortlist to save time.
_MIN_VOCAB_SIZE, _MIN_HIDDEN_SIZE = 16_000, 256
# The fraction of the mean variance that is added to the diagonal of the sample covariance.
_SHRINKAGE = 0.03
_ERROR_MARGIN = 7.0  # standard deviations
# Validation requires the most probable token of each row, and all tokens with this probability.
_REQUIRED_PROBABILITY = 0.01
_COMMON_FRACTION = 1 / 32  # of the vocabulary
# A shortlist is `_SAFETY_FACTOR` times as long as validation required, within these fractions of
# the vocabulary.
_SAFETY_FACTOR, _MIN_FRACTION, _MAX_FRACTION = 2, 1 / 64, 1 / 12
_MAX_LOG_MASS_STD = 0.1  # nats
_VALIDATION_ROWS, _BLOCK_ROWS = 1200, 100
SUPPRESSED_LOGIT = -1e4


@dataclass(frozen=True)
class ShortlistPredictor:
    """Estimates logits as `latent @ up.T + up_bias`, with `latent = down @ state + down_bias`.

    The estimates have zero mean over the vocabulary. The columns of `up` have unit variance and are
    uncorrelated with each other and with `up_bias`. The variance of a row's estimates is therefore
    known in advance: it is `|latent|^2 + bias_variance`.

    The field names are the keys of the stored file.
    """

    down: Tensor  # [rank, hidden_size]
    down_bias: Tensor  # [rank]
    latent_scale: Tensor  # [rank]: typical magnitudes, for quantization
    up: Tensor  # [vocab_size, rank]
    up_bias: Tensor  # [vocab_size]
    bias_variance: Tensor  # scalar
    threshold: Tensor  # scalar z-score
    common_ids: Tensor  # tokens that are in every shortlist, and so are not estimated

    def compute_z_scores(self, states: Tensor) -> Tensor:
        """Standardize the estimates for `states` [rows, hidden_size]: [rows, vocab_size]."""
        latent = states @ self.down.T + self.down_bias
        std = (latent.square().sum(1, keepdim=True) + self.bias_variance).sqrt()
        return (latent @ self.up.T + self.up_bias) / std


def is_shortlist_worthwhile(output: Projection) -> bool:
    """Return whether `output` is large enough to benefit, in a size that the kernel supports."""
    vocab_size, hidden_size = output.weight.shape
    is_large = vocab_size >= _MIN_VOCAB_SIZE and hidden_size >= _MIN_HIDDEN_SIZE
    return is_large and hidden_size % 64 == 0


def fit_shortlist_predictor(
    output: Projection, states: Tensor, required_ids: Sequence[int], suppressed_ids: Sequence[int]
) -> ShortlistPredictor | None:
    """Fit a predictor to `states` [rows, hidden_size], a sample of `output.transform_input`.

    Every shortlist contains `required_ids`, and none contains any other of `suppressed_ids`. The
    last rows of `states` are held out for validation; returns None if validation fails.
    """
    validation_states = states[-min(_VALIDATION_ROWS, len(states) // 4) :]
    training_states = states[: -len(validation_states)]
    # Frequent tokens would be in most shortlists, and are cheaper to compute in one dense GEMM.
    logits = functional.linear(training_states[:_VALIDATION_ROWS:4], output.weight, output.bias)
    logits = logits.log_softmax(1)
    priority = logits.mean(0) + 2 * logits.std(0)
    priority[list(suppressed_ids)], priority[list(required_ids)] = -torch.inf, torch.inf
    common_ids = priority.topk(round(_COMMON_FRACTION * len(priority))).indices
    is_estimated = torch.ones(len(priority), dtype=torch.bool)
    is_estimated[[*common_ids.tolist(), *suppressed_ids]] = False
    predictor = _fit_low_rank(output, training_states, is_estimated, common_ids)

    min_z_score, z_score_blocks = torch.inf, []
    for z_scores, probabilities in _evaluate_blocks(predictor, output, validation_states):
        # Renormalize: if a suppressed token has nearly all the mass, search picks among the rest.
        allowed = probabilities.index_fill(1, torch.tensor(suppressed_ids, dtype=torch.int64), 0)
        cutoffs = torch.minimum(allowed.amax(1), _REQUIRED_PROBABILITY * allowed.sum(1))
        min_z_score = min(min_z_score, float(z_scores[probabilities >= cutoffs[:, None]].min()))
        z_score_blocks.append(z_scores[::10, is_estimated].flatten())
    sample = torch.cat(z_score_blocks)
    fraction = max(_MIN_FRACTION, _SAFETY_FACTOR * float((sample >= min_z_score).float().mean()))
    if fraction > _MAX_FRACTION:
        return None
    predictor.threshold.copy_(sample.kthvalue(round((1 - fraction) * len(sample))).values)
    shortlist_masses = [
        (probabilities * (z_scores > predictor.threshold)).sum(1)
        for z_scores, probabilities in _evaluate_blocks(predictor, output, validation_states)
    ]
    # Search normalizes over the shortlist, so the retained mass must be similar in all rows.
    return predictor if torch.cat(shortlist_masses).log().std() <= _MAX_LOG_MASS_STD else None


def _evaluate_blocks(
    predictor: ShortlistPredictor, output: Projection, states: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the z-scores and exact probabilities, [rows, vocab_size], of each block of `states`."""
    for block in states.split(_BLOCK_ROWS):
        logits = functional.linear(block, output.weight, output.bias)
        z_scores = predictor.compute_z_scores(block).index_fill(1, predictor.common_ids, torch.inf)
        yield z_scores, logits.softmax(1)


def _fit_low_rank(
    output: Projection, states: Tensor, is_estimated: Tensor, common_ids: Tensor
) -> ShortlistPredictor:
    assert output.bias is not None
    hidden_size, mean = states.shape[1], states.mean(0)
    rank, vocab_size = hidden_size // 4, len(is_estimated)
    covariance = states.T.double().cov()
    covariance += _SHRINKAGE * covariance.diag().mean() * torch.eye(hidden_size)
    # With whitened states, the leading principal components of the weights minimize the error.
    cholesky_factor = torch.linalg.cholesky(covariance)
    weight = output.weight[is_estimated]
    whitened = (weight - weight.mean(0)) @ cholesky_factor.float()
    variances, eigenvectors = torch.linalg.eigh((whitened.T @ whitened).double() / len(whitened))
    stds, components = variances[-rank:].sqrt(), eigenvectors[:, -rank:]
    columns = whitened @ components.float()
    errors = (whitened.square().sum(1) - columns.square().sum(1)).clamp(min=0).sqrt()
    bias = output.bias[is_estimated] + weight @ mean + _ERROR_MARGIN * errors
    columns, bias = columns / stds.float(), bias - bias.mean()
    # Move the projection of the bias onto the columns into the latent bias.
    latent_bias = columns.T @ bias / len(columns)
    bias -= columns @ latent_bias
    down = torch.linalg.solve(cholesky_factor.T, components * stds).T.float()
    up, up_bias = torch.zeros(vocab_size, rank), torch.full((vocab_size,), SUPPRESSED_LOGIT)
    up[is_estimated], up_bias[is_estimated] = columns, bias
    return ShortlistPredictor(
        down=down,
        down_bias=latent_bias - down @ mean,
        latent_scale=stds.float().hypot(latent_bias),
        up=up,
        up_bias=up_bias,
        bias_variance=bias.square().mean(),
        threshold=torch.zeros(()),
        common_ids=common_ids,
    )
