"""Forced scoring: the log-probability of provided translations."""

from collections.abc import Sequence

import numpy as np
import torch

from antiphon.models.model import Model
from antiphon.nn.cuda.output_projection import TiledOutputProjection
from antiphon.nn.functional import gather_rows, to_device
from antiphon.ragged import Indices, Ragged
from antiphon.search.ensemble_decoder import EnsembleDecoder, Scores

_MAX_LOGITS_PER_CHUNK = 1 << 26


def score_with_prefix_tree(decoder: EnsembleDecoder, sentences: Indices, targets: Ragged) -> Scores:
    """Return the summed log-probability of each target `i`, given source `sentences[i]`.

    Targets of one source share a decoder row for as long as they have a common prefix.
    """
    totals = np.zeros(len(sentences))
    active, rows = np.arange(len(sentences)), sentences
    radix = int(targets.tokens.max()) + 1  # packs a (row, token) pair into one integer
    logits = decoder.start()
    for position in range(targets.lengths.max()):
        tokens = targets.tokens[targets.offsets[active] + position]
        totals[active] += logits.get_log_probabilities(rows, tokens)
        longer = targets.lengths[active] > position + 1
        active = active[longer]
        if len(active):
            branches, rows = np.unique(rows[longer] * radix + tokens[longer], return_inverse=True)
            logits = decoder.step(*np.divmod(branches, radix))
    return totals


def score_in_parallel(
    models: Sequence[Model],
    projections: Sequence[TiledOutputProjection],
    sources: Sequence[Ragged],
    targets: Sequence[list[int]],
) -> Scores:
    """Return each target's summed log-probability from one teacher-forced pass, for a GPU.

    `projections` and `sources` have one entry for each model.
    """
    labels, log_probs = Ragged.from_sequences(targets), []
    for model, projection, ids in zip(models, projections, sources, strict=True):
        prefix = model.config.decoder_prefix
        inputs = Ragged.from_sequences([[*prefix, *target[:-1]] for target in targets])
        scored_rows = np.flatnonzero(inputs.positions >= len(prefix) - 1)
        states = gather_rows(model.network(ids, inputs), scored_rows)
        chunk_size = max(1, _MAX_LOGITS_PER_CHUNK // model.target_tokenizer.vocab_size)
        tokens = to_device(labels.tokens[:, None], states.device)
        for hidden, label in zip(states.split(chunk_size), tokens.split(chunk_size), strict=True):
            log_probs.append(projection.compute_log_probs(hidden).gather(1, label))
    means = torch.cat(log_probs).view(len(models), -1).double().mean(0).cpu().numpy()
    return np.add.reduceat(means, labels.offsets[:-1])
