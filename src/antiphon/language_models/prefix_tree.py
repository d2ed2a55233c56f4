"""Pack token sequences into a tree, so that one forward pass computes each common prefix once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

# Attention is quadratic in a tree's size. A tree is closed after the n-best list that takes it
# past the target, and inside a list only at the maximum.
_TARGET_NODE_COUNT, _MAX_NODE_COUNT = 160, 768


class ScoringRequest(NamedTuple):
    """Asks for the log-probability of `tokens[start:]`, given `tokens[:start]`."""

    tokens: tuple[int, ...]
    start: int
    includes_end: bool = True
    """Whether to add the log-probability that the text ends after `tokens`."""


@dataclass
class PrefixTree:
    """A trie whose nodes are listed after their parents. A root's parent is -1."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    def add_sequence(self, tokens: Sequence[int]) -> list[int]:
        """Insert `tokens`, and return the node of each."""
        path, parent = [], -1
        for position, token in enumerate(tokens):
            node = self._nodes.setdefault((parent, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
                self.parents.append(parent)
            path.append(parent := node)
        return path

    def create_attention_mask(self) -> np.ndarray:
        """Return a boolean matrix [query, key] that is true for each node and its ancestors."""
        mask = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                mask[node] |= mask[parent]
        return mask


def group_requests(requests: Sequence[ScoringRequest], max_depth: int) -> list[list[int]]:
    """Return the indices of the requests of each tree. One longer than `max_depth` is alone."""
    indices = sorted(range(len(requests)), key=requests.__getitem__)
    oversized_groups = [[index] for index in indices if len(requests[index].tokens) > max_depth]
    indices = [index for index in indices if len(requests[index].tokens) <= max_depth]
    groups: list[list[int]] = [[]]
    tree = PrefixTree()

    def get_prompt(index: int) -> object:
        tokens, start, _ = requests[index]
        return tokens[:start] if start > 1 else index

    for _, same_prompt in groupby(indices, get_prompt):
        max_node_count = _TARGET_NODE_COUNT
        for index in same_prompt:
            if len(tree.tokens) >= max_node_count:
                groups.append([])
                tree = PrefixTree()
            tree.add_sequence(requests[index].tokens)
            groups[-1].append(index)
            max_node_count = _MAX_NODE_COUNT
    return [group for group in groups + oversized_groups if group]


def split_into_windows(request: ScoringRequest, max_length: int) -> list[ScoringRequest]:
    """Split `request` into overlapping windows of `max_length` tokens whose scores add up."""
    tokens, start, _ = request
    if len(tokens) <= max_length:
        return [request]
    stride, windows = max_length // 2, []
    for offset in range(start, len(tokens), stride) or [start]:
        first, end = max(0, offset - stride), offset + stride
        windows.append(ScoringRequest(tokens[first:end], offset - first, end >= len(tokens)))
    return windows
