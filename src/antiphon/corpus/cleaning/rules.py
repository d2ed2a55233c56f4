"""Application of the cleaning rules to per-pair measurements."""

from dataclasses import dataclass, field

import numpy as np

from antiphon.corpus.cleaning.options import REASONS, CleanOptions, Rule
from antiphon.text.languages import Languages, get_scripts

KEPT = -1

_CHUNK_PAIRS = 1 << 16  # Keeps temporary arrays small relative to the measurements.
_RATIO_SMOOTHING_WORDS = 2  # Added to both sides, since 1:3 is weaker evidence than 10:30.
# If less of a side matches its language, the language code is probably wrong, not the pairs.
_MIN_MATCHING_FRACTION = 0.2
_MIN_PAIRS_FOR_STATISTICS = 20
# Labels, names and headings are too short for language ID, and often identical in both languages.
_MAX_SHORT_PAIR_WORDS = 4


@dataclass
class Verdicts:
    reasons: np.ndarray  # [pairs]: `KEPT`, or an index into `REASONS`.
    notes: list[str] = field(default_factory=list)

    @property
    def kept(self) -> np.ndarray:
        return self.reasons == KEPT

    def drop_pairs(self, rule: str, mask: np.ndarray) -> None:
        """Record `rule` as the reason for the pairs in `mask` that no earlier rule dropped."""
        self.reasons[mask & self.kept] = REASONS.index(rule)


def apply_rules(measures: np.ndarray, languages: Languages, options: CleanOptions) -> Verdicts:
    """Apply all enabled rules except `alignment`, which is trained on the remaining pairs."""
    verdicts = Verdicts(np.full(len(measures), KEPT, np.int8))
    words = measures["words"]
    check_script, check_language = _select_checked_sides(measures, languages, verdicts.notes)
    non_latin = [bool(scripts) and "Latn" not in scripts for scripts in map(get_scripts, languages)]
    is_short = words.max(axis=1) <= _MAX_SHORT_PAIR_WORDS
    is_foreign = measures["foreign_share"] > options.max_foreign_fraction
    is_wrong_language = measures["language_doubt"] > options.max_language_log_odds
    failures: dict[Rule, np.ndarray] = {
        "overlap": measures["overlaps"],
        "duplicate": _find_duplicates(measures["fingerprint"]),
        "length": (words < options.min_length) | (words > options.max_length),
        "copy": _find_untranslated(measures["is_copy"], is_short),
        "missing_script": ~measures["has_own_script"] & check_script & non_latin,
        "foreign_characters": is_foreign & check_script,
        "ratio": _find_ratio_outliers(words, options),
        "language": is_wrong_language & check_language & ~is_short[:, None],
    }
    for rule, mask in failures.items():
        if rule in options.rules:
            verdicts.drop_pairs(rule, mask if mask.ndim == 1 else mask[:, 0] | mask[:, 1])
    return verdicts


def _find_duplicates(fingerprints: np.ndarray) -> np.ndarray:
    order, is_duplicate = fingerprints.argsort(kind="stable"), np.zeros(len(fingerprints), bool)
    for start in range(0, len(order), _CHUNK_PAIRS):
        indices = order[start : start + _CHUNK_PAIRS + 1]
        is_duplicate[indices[1:]] = np.diff(fingerprints[indices]) == 0
    return is_duplicate


def _find_untranslated(is_copy: np.ndarray, is_short: np.ndarray) -> np.ndarray:
    """Select copies. Short ones are exempt unless most short pairs are copies."""
    is_incomplete_export = 2 * (is_copy & is_short).sum() > is_short.sum()
    return is_copy if is_incomplete_export else is_copy & ~is_short


def _find_ratio_outliers(words: np.ndarray, options: CleanOptions) -> np.ndarray:
    """Select pairs whose length ratio exceeds `options.max_ratio`. `words` is [pairs, 2]."""
    scale, smoothing = 1.0, _RATIO_SMOOTHING_WORDS if options.ratio == "relative" else 0
    if options.ratio == "relative" and len(words) >= _MIN_PAIRS_FOR_STATISTICS:
        scale = np.sqrt(np.median(words[:, 0].clip(1) / words[:, 1].clip(1), overwrite_input=True))
    is_outlier = np.empty(len(words), bool)
    for start in range(0, len(words), _CHUNK_PAIRS):
        source, target = words[start : start + _CHUNK_PAIRS].clip(1).T
        source, target = source / scale + smoothing, target * scale + smoothing
        ratios = np.maximum(source, target) / np.minimum(source, target)
        is_outlier[start : start + _CHUNK_PAIRS] = ratios > options.max_ratio
    return is_outlier


def _select_checked_sides(
    measures: np.ndarray, languages: Languages, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each side, whether to apply the script rules and the language rule.

    A side that mostly does not match its language is not checked, and gets a warning in `notes`.
    """
    if len(measures) < _MIN_PAIRS_FOR_STATISTICS:
        return np.ones(2, bool), np.ones(2, bool)
    script_matches = measures["has_own_script"].mean(axis=0) >= _MIN_MATCHING_FRACTION
    language_matches = (measures["language_doubt"] <= 0).mean(axis=0) >= _MIN_MATCHING_FRACTION
    for side, language in enumerate(languages):
        if get_scripts(language) and not (script_matches[side] and language_matches[side]):
            checks = "language was" if script_matches[side] else "script and language were"
            notes.append(
                f"The {('source', 'target')[side]} side does not look like {language}, so its "
                f"{checks} not checked. Verify the values and the order of --from and --to."
            )
    return script_matches, script_matches & language_matches
