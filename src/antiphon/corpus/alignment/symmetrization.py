"""Symmetrization of directional alignments with grow-diag-final-and (Koehn et al., 2005)."""

from itertools import pairwise

import numpy as np
from numba import njit

Link = tuple[int, int]  # Zero-based source and target positions.

_FORWARD, _REVERSE = 1, 2  # Bit flags.


def symmetrize_links(forward: np.ndarray, reverse: np.ndarray, pair_count: int) -> list[list[Link]]:
    """Return the sorted links of each of `pair_count` pairs.

    `forward` and `reverse` have shape [3, links]: pair index, source position and target position.
    """
    keys = [(pair << 32) | (source << 16) | target for pair, source, target in (forward, reverse)]
    tagged = np.sort(np.concatenate([keys[0] << 2 | _FORWARD, keys[1] << 2 | _REVERSE]))
    run_starts = np.flatnonzero(np.diff(tagged >> 2, prepend=-1))
    union, directions = tagged[run_starts] >> 2, np.bitwise_or.reduceat(tagged & 3, run_starts)
    sources, targets = (union >> 16) & 0xFFFF, union & 0xFFFF
    offsets = np.searchsorted(union, np.arange(pair_count + 1) << 32)

    # One cell of padding on every side avoids bounds checks in the kernel.
    matrix = np.zeros((sources.max(initial=0) + 3, targets.max(initial=0) + 3), np.bool_)
    aligned = np.zeros((2, max(matrix.shape)), np.bool_)
    kept = directions == _FORWARD | _REVERSE
    _grow_diag_final_and(offsets, sources + 1, targets + 1, directions, matrix, aligned, kept)

    links = list(zip(sources[kept].tolist(), targets[kept].tolist(), strict=True))
    kept_offsets = np.searchsorted(np.flatnonzero(kept), offsets).tolist()
    return [links[start:end] for start, end in pairwise(kept_offsets)]


@njit(cache=True, nogil=True)
def _grow_diag_final_and(
    offsets: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    directions: np.ndarray,
    matrix: np.ndarray,
    aligned: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Extend `kept` from the intersection. `matrix` and `aligned` are zeroed scratch space."""
    for pair in range(len(offsets) - 1):
        links = range(offsets[pair], offsets[pair + 1])
        for link in links:
            if kept[link]:
                i, j = sources[link], targets[link]
                matrix[i, j] = aligned[0, i] = aligned[1, j] = True
        changed = True
        while changed:
            changed = False
            for link in links:
                i, j = sources[link], targets[link]
                if aligned[0, i] and aligned[1, j]:
                    continue
                for row in range(i - 1, i + 2):
                    kept[link] |= matrix[row, j - 1] | matrix[row, j] | matrix[row, j + 1]
                if kept[link]:
                    changed = matrix[i, j] = aligned[0, i] = aligned[1, j] = True
        for direction in (_FORWARD, _REVERSE):
            for link in links:
                i, j = sources[link], targets[link]
                if directions[link] == direction and not (aligned[0, i] or aligned[1, j]):
                    kept[link] = aligned[0, i] = aligned[1, j] = True
        for link in links:
            i, j = sources[link], targets[link]
            matrix[i, j] = aligned[0, i] = aligned[1, j] = False
