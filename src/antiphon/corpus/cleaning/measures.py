"""Per-pair measurements that the cleaning rules compare with their thresholds."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from antiphon.corpus.cleaning import characters
from antiphon.corpus.cleaning.options import CleanOptions
from antiphon.corpus.reading import chunk_pairs
from antiphon.corpus.splitting import create_overlap_predicate, normalize_for_deduplication
from antiphon.text.language_id import compute_log_odds, is_identifiable
from antiphon.text.languages import Languages, Pair, get_scripts

# One 36-byte record per pair. Fields of length 2 are (source, target). The field names are public:
# `assess` returns these records, and the columns of `clean --scores` are named after them.
MEASURES_DTYPE = np.dtype(
    [
        ("fingerprint", np.int64),
        ("overlaps", bool),
        ("is_copy", bool),
        ("words", np.int32, 2),
        ("has_own_script", bool, 2),  # At least one letter is in the language's script.
        ("foreign_share", np.float32, 2),  # Fraction of letters in neither that script nor Latin.
        ("language_doubt", np.float32, 2),  # Log-odds of another language.
    ]
)


def measure_pairs(
    pairs: Iterable[Pair], languages: Languages, options: CleanOptions, held_out: Sequence[Pair]
) -> np.ndarray:
    """Return one `MEASURES_DTYPE` record per pair. Costly fields of disabled rules are 0."""
    check_overlap = held_out and "overlap" in options.rules
    overlaps = create_overlap_predicate(held_out) if check_overlap else None
    buffer = bytearray()  # Grows in place; concatenating arrays would double peak memory.
    for chunk in chunk_pairs(pairs):
        buffer += _measure_chunk(chunk, languages, options, overlaps).tobytes()
    return np.frombuffer(buffer, MEASURES_DTYPE)


def _measure_chunk(
    pairs: list[Pair],
    languages: Languages,
    options: CleanOptions,
    overlaps: Callable[[Pair], bool] | None,
) -> np.ndarray:
    records: Any = np.zeros(len(pairs), MEASURES_DTYPE)
    records["fingerprint"] = list(map(hash, pairs))
    if overlaps:
        records["overlaps"] = list(map(overlaps, pairs))
    letters = []
    for side, (texts, language) in enumerate(zip(zip(*pairs, strict=True), languages, strict=True)):
        counts = characters.count_characters(texts, language)
        letters.append(counts[:, characters.LETTERS])
        records["words"][:, side] = (
            [len(text.split()) for text in texts]
            if options.segmented
            else counts[:, characters.WORDS]
        )
        records["has_own_script"][:, side] = counts[:, characters.NATIVE] > 0
        records["foreign_share"][:, side] = counts[:, characters.FOREIGN] / letters[side].clip(1)
        if "language" in options.rules and get_scripts(language) and is_identifiable(language):
            records["language_doubt"][:, side] = compute_log_odds(texts, language)
    if "copy" in options.rules:
        for index in np.flatnonzero(letters[0] == letters[1]):
            source, target = map(normalize_for_deduplication, pairs[index])
            records["is_copy"][index] = source == target
    return records
