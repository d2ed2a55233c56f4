"""Word counts and per-script letter counts, computed in one pass over the characters."""

from collections.abc import Sequence
from functools import cache

import numba
import numpy as np
import regex

from antiphon.text.languages import get_scripts

WORDS, LETTERS, NATIVE, FOREIGN = range(4)  # Columns of the result of `count_characters`.

_ALPHANUMERIC, _LETTER, _NATIVE, _FOREIGN, _JOINER = 1, 2, 4, 8, 16  # Bit flags of a code point.
_CODE_POINT_COUNT = 0x34000  # No letter has a higher code point.
_WORD_WEIGHT = 100
# Weight of one character, in hundredths of a word, for scripts written without spaces.
_CHARACTER_WEIGHTS = {
    r"\p{Han}": 60,
    r"\p{Hiragana}": 50,
    r"[\p{Katakana}ーｰ]": 25,
    r"\p{Line_Break=Complex_Context}": 25,
}
_MAX_WORD_LENGTH = 40  # A longer run, such as encoded data, counts as several words.


def count_characters(texts: Sequence[str], language: str) -> np.ndarray:
    """Return [texts, 4]: estimated words, then all, native and foreign letters.

    Native letters are in a script of `language`. Latin letters are never foreign, since every
    language uses them for names.
    """
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    flag_table = _build_flag_table(get_scripts(language))
    return _count_code_points(code_points, ends, flag_table, _build_weight_table())


@cache
def _match_code_points(character_class: str) -> np.ndarray:
    """Return a boolean mask of the code points in the regular expression `character_class`."""
    text = np.arange(_CODE_POINT_COUNT, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    mask = np.zeros(_CODE_POINT_COUNT, bool)
    for match in regex.finditer(f"{character_class}+", text):
        mask[match.start() : match.end()] = True
    return mask


@cache
def _build_flag_table(scripts: tuple[str, ...]) -> np.ndarray:
    is_letter = _match_code_points(r"\p{L}")
    try:
        script_masks = [_match_code_points(rf"\p{{scx={script}}}") for script in scripts]
    except regex.error:  # Unicode has no script with this code.
        return _build_flag_table(())
    is_native = is_letter & np.any(script_masks, axis=0) if scripts else is_letter
    is_foreign = is_letter & ~is_native & ~_match_code_points(r"[\p{Latin}\p{Common}]")
    flags = (
        _ALPHANUMERIC * _match_code_points(r"[\p{L}\p{N}\p{M}]")
        + _LETTER * is_letter
        + _NATIVE * is_native
        + _FOREIGN * is_foreign
        + _JOINER * _match_code_points(r"['’\u00ad\u200c\u200d-]")
    )
    flags[0xFFFD] = _LETTER + _FOREIGN  # The replacement character stands for a corrupt letter.
    return flags.astype(np.uint8)


@cache
def _build_weight_table() -> np.ndarray:
    weights = np.zeros(_CODE_POINT_COUNT, np.uint8)
    for character_class, weight in _CHARACTER_WEIGHTS.items():
        weights[_match_code_points(character_class)] = weight
    return weights


@numba.njit(cache=True, nogil=True)
def _count_code_points(
    code_points: np.ndarray, ends: np.ndarray, flag_table: np.ndarray, weight_table: np.ndarray
) -> np.ndarray:
    counts = np.empty((len(ends), 4), np.int32)
    start = 0
    for row, end in enumerate(ends):
        total_weight = letters = native = foreign = run_length = 0
        for code_point in code_points[start:end]:
            index = min(code_point, _CODE_POINT_COUNT - 1)
            flags, weight = flag_table[index], weight_table[index]
            letters += (flags & _LETTER) != 0
            native += (flags & _NATIVE) != 0
            foreign += (flags & _FOREIGN) != 0
            if weight:
                total_weight, run_length = total_weight + weight, 0
            elif flags & _ALPHANUMERIC:
                if run_length == 0 or run_length == _MAX_WORD_LENGTH:
                    total_weight, run_length = total_weight + _WORD_WEIGHT, 0
                run_length += 1
            elif not flags & _JOINER:
                run_length = 0
        counts[row] = (total_weight + _WORD_WEIGHT - 1) // _WORD_WEIGHT, letters, native, foreign
        start = end
    return counts
