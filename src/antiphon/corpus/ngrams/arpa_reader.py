"""Parser for ARPA language model files."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit

from antiphon.corpus.ngrams.arpa_writer import ESCAPED_WORD
from antiphon.corpus.ngrams.hash_table import ABSENT, HashTable, find_first_occurrences
from antiphon.corpus.ngrams.levels import LOG_ZERO, MAX_NGRAMS, Level, pack_keys
from antiphon.corpus.ngrams.vocabulary import (
    BOS_ID,
    EOS_ID,
    SPECIAL_TOKENS,
    Tokens,
    Vocabulary,
    is_space,
    tokenize_lines,
)
from antiphon.errors import AntiphonError
from antiphon.files import PathLike, get_display_name, read_line_blocks

MAX_ARPA_ORDER = 100
_COUNT_LINE = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_DEFAULT_UNKNOWN_LOG_PROBABILITY = -100.0  # KenLM's value for a model without `<unk>`.
_MAX_MAGNITUDE = 1e6


def read_arpa(path: PathLike, encoding: str) -> tuple[Vocabulary, list[Level]]:
    """Parse the ARPA file `path` into a vocabulary and one level per order."""
    parser = _ArpaParser(path)
    for line_number, lines in _read_chunks(path, encoding):
        if parser.parse_chunk(line_number, lines):
            return parser.build_model()
    expected = "\\end\\; the file is truncated" if parser.in_data else "\\data\\; it is not ARPA"
    raise AntiphonError(f"{get_display_name(path)} ends without {expected}.")


def _read_chunks(path: PathLike, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (first line number, lines). Each section header is a separate chunk."""
    line_number = 1
    for lines in read_line_blocks(path, encoding):
        start = 0
        for index, line in enumerate(lines):
            if "\\" in line and line.lstrip().startswith("\\"):
                yield line_number + start, lines[start:index]
                yield line_number + index, [line.strip()]
                start = index + 1
        yield line_number + start, lines[start:]
        line_number += len(lines)


class _ArpaParser:
    def __init__(self, path: PathLike) -> None:
        self.path, self.line_number, self.in_data = path, 1, False
        self.declared_counts: list[int] = []
        self.levels: list[Level] = []
        # Words as they are written in the file, where `<s>` is the special token.
        special_keys = tokenize_lines([b" ".join(SPECIAL_TOKENS).decode()]).keys[1:-1]
        self.file_vocabulary = Vocabulary(HashTable(), list(SPECIAL_TOKENS))
        self.file_vocabulary.index.add(special_keys)
        # N-gram IDs, log-probabilities and backoff weights of the current section.
        self.section_rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.seen_special_ids: set[int] = set()

    def parse_chunk(self, line_number: int, lines: list[str]) -> bool:
        """Parse `lines`, which start at `line_number`. Return whether they end the model."""
        self.line_number = line_number
        if not self.in_data:
            self.in_data = lines == ["\\data\\"]  # Anything before this is a comment.
        elif lines and lines[0].startswith("\\"):
            return self._parse_section_header(lines[0])
        elif self.levels:
            self._parse_ngrams(lines)
        else:
            self._parse_counts(lines)
        return False

    def build_model(self) -> tuple[Vocabulary, list[Level]]:
        words = self.file_vocabulary.words[len(SPECIAL_TOKENS) :]
        vocabulary = Vocabulary.from_words(
            (word[1:] if ESCAPED_WORD.fullmatch(word) else word).decode() for word in words
        )
        self.levels[0].index = vocabulary.index
        return vocabulary, self.levels

    def _create_error(self, message: str, line_offset: int = 0) -> AntiphonError:
        line_number = self.line_number + line_offset
        return AntiphonError(f"{get_display_name(self.path)}, line {line_number}: {message}.")

    def _parse_counts(self, lines: list[str]) -> None:
        for line_offset, line in enumerate(lines):
            if line.strip():
                match, order = _COUNT_LINE.fullmatch(line.strip()), len(self.declared_counts) + 1
                if not match or int(match[1]) != order:
                    message = f"expected 'ngram {order}=COUNT', not {line[:80]!r}"
                    raise self._create_error(message, line_offset)
                if order > MAX_ARPA_ORDER or int(match[2]) > MAX_NGRAMS:
                    raise self._create_error(
                        f"{match[0]!r} exceeds the limits of {MAX_ARPA_ORDER} orders and "
                        f"{MAX_NGRAMS:,} n-grams per order; prune the model",
                        line_offset,
                    )
                self.declared_counts.append(int(match[2]))

    def _parse_section_header(self, header: str) -> bool:
        if not self.declared_counts:
            raise self._create_error("expected 'ngram 1=COUNT' after \\data\\")
        if self.levels:
            self._finish_section()
        is_end = len(self.levels) == len(self.declared_counts)
        expected = "\\end\\" if is_end else f"\\{len(self.levels) + 1}-grams:"
        if header != expected:
            raise self._create_error(f"expected {expected}, not {header[:80]}")
        if not is_end:
            index = HashTable() if self.levels else self.file_vocabulary.index
            self.levels.append(Level(index, np.empty(0, np.float32), np.empty(0, np.float32)))
        return is_end

    def _finish_section(self) -> None:
        order, level = len(self.levels), self.levels[-1]
        ngram_count = sum(len(ids) for ids, _, _ in self.section_rows)
        if ngram_count != self.declared_counts[order - 1]:
            raise self._create_error(
                f"the section above has {ngram_count:,} {order}-grams, "
                f"but the header declares {self.declared_counts[order - 1]:,}"
            )
        if missing_ids := {BOS_ID, EOS_ID} - self.seen_special_ids:
            token = SPECIAL_TOKENS[min(missing_ids)].decode()
            raise self._create_error(f"the 1-grams above lack {token}")
        default = _DEFAULT_UNKNOWN_LOG_PROBABILITY
        level.log_probabilities = np.full(level.index.size, default, np.float32)
        backoffs = np.zeros(level.index.size, np.float32)
        for ids, log_probabilities, weights in self.section_rows:
            level.log_probabilities[ids], backoffs[ids] = log_probabilities, weights
        if order < len(self.declared_counts):
            level.backoffs = backoffs
        self.section_rows = []

    def _parse_ngrams(self, lines: list[str]) -> None:
        order, tokens = len(self.levels), tokenize_lines(lines)
        starts = np.flatnonzero(tokens.keys == BOS_ID) + 1
        field_counts = np.flatnonzero(tokens.keys == EOS_ID) - starts
        line_offsets = np.flatnonzero(field_counts)
        starts, field_counts = starts[line_offsets], field_counts[line_offsets]

        def reject_rows(is_invalid: np.ndarray, reason: str) -> None:
            if is_invalid.any():
                line_offset = int(line_offsets[is_invalid.argmax()])
                raise self._create_error(f"{lines[line_offset][:200]!r} {reason}", line_offset)

        reject_rows(
            (field_counts <= order) | (field_counts > order + 2),
            f"must be a log-probability, {order} word(s) and an optional backoff weight",
        )
        log_probabilities = _parse_floats(tokens, starts)
        reject_rows(~(log_probabilities <= 0), "does not begin with a log-probability, 0 or less")
        backoffs, has_backoff = np.zeros(len(starts), np.float32), field_counts > order + 1
        backoffs[has_backoff] = _parse_floats(tokens, starts[has_backoff] + order + 1)
        reject_rows(
            np.isnan(backoffs), f"has over {order} word(s), or a backoff that is not a number"
        )
        ids = self._add_ngrams(tokens, starts + 1, reject_rows)
        self.section_rows.append((ids, log_probabilities, backoffs))

    def _add_ngrams(
        self, tokens: Tokens, starts: np.ndarray, reject_rows: Callable[[np.ndarray, str], None]
    ) -> np.ndarray:
        """Insert the n-grams whose first words are at token indices `starts`; return their IDs."""
        order, index, vocabulary = len(self.levels), self.levels[-1].index, self.file_vocabulary
        previous_size = index.size
        if order == 1:
            unigrams = Tokens(tokens.text, tokens.keys[starts], tokens.offsets[starts])
            ids = vocabulary.add_tokens(unigrams)
        else:
            words = [vocabulary.index.find_ids(tokens.keys[starts + i]) for i in range(order)]
            reject_rows(np.min(words, axis=0) == ABSENT, "has a word that is not among the 1-grams")
            ids = words[0]
            for level, word_ids in zip(self.levels[1:-1], words[1:], strict=False):
                ids = level.index.find_ids(pack_keys(ids, word_ids))
            reject_rows(ids == ABSENT, f"lacks its context among the {order - 1}-grams")
            ids = index.add(pack_keys(ids, words[-1]))
        is_duplicate = ~find_first_occurrences(ids, previous_size)
        if order == 1:
            for row in np.flatnonzero(ids < len(SPECIAL_TOKENS)):
                is_duplicate[row] = ids[row] in self.seen_special_ids
                self.seen_special_ids.add(int(ids[row]))
        reject_rows(is_duplicate, "repeats an earlier n-gram")
        return ids


def _parse_floats(tokens: Tokens, token_indices: np.ndarray) -> np.ndarray:
    """Parse the tokens at `token_indices`. The first invalid number is NaN; later ones may be."""
    values = np.empty(len(token_indices), np.float32)
    _parse_fixed_point(tokens.text, tokens.offsets[token_indices], values)
    for row in np.flatnonzero(np.isnan(values)):
        try:
            value = float(tokens.get_bytes(token_indices[row]))
        except ValueError:
            break
        if value < _MAX_MAGNITUDE:
            values[row] = value if value > -_MAX_MAGNITUDE else LOG_ZERO
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def _parse_fixed_point(text: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    """Parse numbers such as -1.25, the common case in ARPA files. Store NaN for anything else."""
    for row, start in enumerate(offsets):
        is_negative = text[start] == ord("-")
        position, value, scale, has_point = start + is_negative, 0.0, 1.0, False
        digits_start = position
        while True:
            if ord("0") <= text[position] <= ord("9"):
                value = value * 10 + (text[position] - ord("0"))
                scale *= 10.0 if has_point else 1.0
            elif text[position] == ord(".") and not has_point:
                has_point = True
            else:
                break
            position += 1
        value /= scale
        has_digits = position > digits_start + has_point
        is_valid = is_space(text[position]) and has_digits and value < _MAX_MAGNITUDE
        values[row] = (-value if is_negative else value) if is_valid else np.nan
