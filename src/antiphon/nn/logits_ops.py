"""The reads and reductions that search applies to each step's logits. Results are on the host."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from antiphon.nn.functional import to_device
from antiphon.ragged import Indices

type Values = NDArray[np.float32]


class LogitsOps(nn.Module):
    def log_sum_exp(self, logits: Tensor) -> Values:
        """Reduce `logits` [rows, vocab_size] to the log normalizer of each row: [rows]."""
        return logits.logsumexp(dim=1).cpu().numpy()

    def top_k(self, logits: Tensor, k: int, suppressed_ids: Indices) -> tuple[Values, Indices]:
        """Return the `k` largest logits per row, descending, and their token ids: [rows, k].

        The logits of `suppressed_ids` are first set to -inf, in place.
        """
        logits.index_fill_(1, to_device(suppressed_ids, logits.device), -torch.inf)
        values, tokens = logits.topk(k, dim=1)
        return values.cpu().numpy(), tokens.cpu().numpy()

    def gather_logits(self, logits: Tensor, rows: Indices, tokens: Indices) -> Values:
        """Return `logits[rows[i], tokens[i]]` for each `i`."""
        return logits[torch.from_numpy(rows), torch.from_numpy(tokens)].cpu().numpy()
