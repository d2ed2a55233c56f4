"""The kernels that select and extend the hypotheses of one beam search step."""

from typing import Any

import numpy as np

from antiphon.nn.cpu.simd import compile_kernel


@compile_kernel("void(f8[:, ::1], f8[::1])")
def add_row_scores(scores: Any, row_scores: Any) -> None:
    """Compute `scores += row_scores[:, None]`, without the fixed cost of NumPy's broadcasting."""
    for row in range(len(scores)):
        for column in range(scores.shape[1]):
            scores[row, column] += row_scores[row]


@compile_kernel("i8[:, ::1](f8[:, ::1], i8[::1], i8[::1])")
def select_extensions(scores: Any, sentences: Any, beam_sizes: Any) -> Any:
    """Return [selected, 2]: the row and column of each sentence's best `scores`, best first.

    Each row of `scores` [rows, k] is in descending order, and belongs to the sentence in the sorted
    `sentences` [rows]. A sentence gets up to `beam_sizes[sentence]` finite scores.
    """
    selected = np.empty((scores.size, 2), np.int64)
    columns = np.zeros(len(scores), np.int64)  # each row's first column that is not selected
    selected_count = start = 0
    while start < len(scores):
        end = start + 1
        while end < len(scores) and sentences[end] == sentences[start]:
            end += 1
        for _ in range(beam_sizes[sentences[start]]):
            best_row, best_score = -1, -np.inf
            for row in range(start, end):
                if columns[row] < scores.shape[1] and scores[row, columns[row]] > best_score:
                    best_row, best_score = row, scores[row, columns[row]]
            if best_row < 0:
                break
            selected[selected_count, 0], selected[selected_count, 1] = best_row, columns[best_row]
            columns[best_row] += 1
            selected_count += 1
        start = end
    return selected[:selected_count]


@compile_kernel("(i8[:, ::1], f8[:, ::1], i8[:, ::1], i8[::1], i8[:, ::1], i8)")
def extend_hypotheses(
    selected: Any, scores: Any, candidates: Any, sentences: Any, tokens: Any, eos_id: int
) -> tuple[Any, ...]:
    """Append the `selected` entries of `candidates` [rows, k] to their rows of `tokens`.

    Returns the number of active hypotheses, and each hypothesis's parent row, new token, sentence,
    score and tokens. Active hypotheses precede those that end in `eos_id`, each in selected order.
    """
    count, length = len(selected), tokens.shape[1]
    parents, new_tokens = np.empty(count, np.int64), np.empty(count, np.int64)
    new_sentences, new_scores = np.empty(count, np.int64), np.empty(count, np.float64)
    extended = np.empty((count, length + 1), np.int64)
    row = active_count = 0
    for is_finished in (False, True):
        active_count = row
        for index in range(count):
            parent, column = selected[index, 0], selected[index, 1]
            if (candidates[parent, column] == eos_id) == is_finished:
                parents[row], new_sentences[row] = parent, sentences[parent]
                new_scores[row] = scores[parent, column]
                new_tokens[row] = extended[row, length] = candidates[parent, column]
                for position in range(length):
                    extended[row, position] = tokens[parent, position]
                row += 1
    return active_count, parents, new_tokens, new_sentences, new_scores, extended
