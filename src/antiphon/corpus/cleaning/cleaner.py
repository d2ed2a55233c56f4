"""Corpus cleaning: writes the kept pairs and the dropped pairs, and returns a report."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import IO, TypedDict

import numpy as np

from antiphon.corpus.cleaning.alignment_score import compute_alignment_scores, estimate_threshold
from antiphon.corpus.cleaning.measures import measure_pairs
from antiphon.corpus.cleaning.neural_score import CorpusScorer, compute_neural_scores
from antiphon.corpus.cleaning.options import REASONS, CleanOptions
from antiphon.corpus.cleaning.quality import compute_quality_scores
from antiphon.corpus.cleaning.rules import KEPT, Verdicts, apply_rules
from antiphon.corpus.reading import chunk_pairs, write_pairs
from antiphon.errors import AntiphonError
from antiphon.files import OutputTransaction, PathLike, open_text_output, write_lines
from antiphon.files.manifests import OutputManifest
from antiphon.progress import log
from antiphon.text.languages import Languages, Pair

_DEFAULT_OPTIONS = CleanOptions()
_EXAMPLES_PER_RULE = 3
_MAX_EXAMPLE_CHARACTERS = 200
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class RuleReport(TypedDict):
    name: str
    dropped: int
    examples: list[list[str]]  # [source, target] pairs.


class CleanReport(TypedDict):
    read: int
    kept: int
    rules: list[RuleReport]  # The enabled rules, in order of application.
    alignment_threshold: float | None
    notes: list[str]


@dataclass
class Assessment:
    measures: np.ndarray  # [pairs], with dtype `MEASURES_DTYPE`.
    alignment: np.ndarray  # [pairs]; NaN if an earlier rule dropped the pair.
    threshold: float | None
    verdicts: Verdicts
    neural: np.ndarray | None = None  # [pairs]: the neural scorer's values, if there is one.
    scorer: CorpusScorer | None = None

    def compute_scores(self, pairs: Iterable[Pair]) -> np.ndarray:
        """Return [pairs]: the `score` column for the assessed `pairs`, from 0 to 1."""
        similarity = None
        if self.scorer and self.neural is not None:
            similarity = self.scorer.normalize_scores(self.neural)
        return compute_quality_scores(pairs, self.measures, self.alignment, similarity)


def get_dropped_path(out_prefix: PathLike) -> str:
    """Return the path of the JSON Lines file to which `clean` writes the dropped pairs."""
    return f"{out_prefix}.dropped.jsonl"


def clean(
    pairs: Callable[[], Iterable[Pair]],
    languages: Languages,
    out_prefix: PathLike,
    options: CleanOptions = _DEFAULT_OPTIONS,
    held_out: Sequence[Pair] = (),
    threads: int = 1,
    scores_file: PathLike | None = None,
    manifest: OutputManifest | None = None,
    scorer: CorpusScorer | None = None,
) -> CleanReport:
    """Write the kept pairs to the corpus `out_prefix`, and the rest to `OUT_PREFIX.dropped.jsonl`.

    `pairs` is called up to six times and must return the same pairs each time. Pairs that overlap
    `held_out` are dropped. If `scores_file` is set, each pair's scores are written to it as TSV.
    All files are renamed together, and recorded in `manifest` if it is set.
    """
    assessment = assess(pairs, languages, options, held_out, threads, scorer)
    reasons = assessment.verdicts.reasons
    examples: dict[int, list[str]] = {index: [] for index in _select_example_indices(reasons)}
    with (
        manifest.open_transaction() if manifest else OutputTransaction() as transaction,
        open_text_output(get_dropped_path(out_prefix), transaction=transaction) as dropped_stream,
    ):
        all_pairs = _reread_pairs(pairs, len(reasons))
        kept_pairs = _filter_pairs(all_pairs, reasons, dropped_stream, examples)
        kept_count = write_pairs(out_prefix, languages, kept_pairs, transaction)
        if scores_file is not None:
            scores = assessment.compute_scores(_reread_pairs(pairs, len(reasons)))
            write_lines(scores_file, _format_score_lines(assessment, scores), transaction)
    for note in assessment.verdicts.notes:
        log.warning(note)
    rules = [
        RuleReport(
            name=rule,
            dropped=int((reasons == REASONS.index(rule)).sum()),
            examples=[pair for index, pair in examples.items() if REASONS[reasons[index]] == rule],
        )
        for rule in (*options.rules, *(["scorer"] if scorer else []))
    ]
    return CleanReport(
        read=len(reasons),
        kept=kept_count,
        rules=rules,
        alignment_threshold=assessment.threshold,
        notes=assessment.verdicts.notes,
    )


def assess(
    pairs: Callable[[], Iterable[Pair]],
    languages: Languages,
    options: CleanOptions = _DEFAULT_OPTIONS,
    held_out: Sequence[Pair] = (),
    threads: int = 1,
    scorer: CorpusScorer | None = None,
) -> Assessment:
    """Compute the scores and verdict of every pair, as `clean` does, without writing files."""
    assessment = _apply_statistical_rules(pairs, languages, options, held_out, threads)
    if scorer is None:
        return assessment
    verdicts = assessment.verdicts
    scores, shuffled_scores = compute_neural_scores(
        scorer, _reread_pairs(pairs, len(verdicts.reasons)), verdicts.kept
    )
    if (threshold := scorer.threshold) is None:
        threshold = estimate_threshold(scores[verdicts.kept], shuffled_scores)
    if threshold is None:
        verdicts.notes.append(
            "The scorer dropped no pair, because the corpus is too small or scores no higher than "
            "shuffled pairs. Set a threshold with --min-scorer."
        )
    else:
        log.info(f"The scorer's threshold is {threshold:.3f}. Override it with --min-scorer.")
        verdicts.drop_pairs("scorer", scores < threshold)
    return replace(assessment, neural=scores, scorer=scorer)


def _apply_statistical_rules(
    pairs: Callable[[], Iterable[Pair]],
    languages: Languages,
    options: CleanOptions,
    held_out: Sequence[Pair],
    threads: int,
) -> Assessment:
    measures = measure_pairs(pairs(), languages, options, held_out)
    verdicts = apply_rules(measures, languages, options)
    kept = verdicts.kept
    if "alignment" not in options.rules or not kept.any():
        return Assessment(measures, np.full(len(measures), np.nan, np.float32), None, verdicts)
    word_count = int(measures["words"][kept].sum())
    read_corpus = partial(_reread_pairs, pairs, len(kept))
    scores, shuffled_scores = compute_alignment_scores(read_corpus, kept, word_count, threads)
    threshold = options.min_alignment
    if threshold is None:
        threshold = estimate_threshold(scores, shuffled_scores)
    if threshold is None:
        verdicts.notes.append(
            "The alignment rule dropped no pair, because the scores do not separate these pairs "
            "from shuffled pairs. The corpus is too small, or its two sides are misaligned."
        )
    else:
        verdicts.drop_pairs("alignment", scores < threshold)
    return Assessment(measures, scores, threshold, verdicts)


def _reread_pairs(pairs: Callable[[], Iterable[Pair]], expected_count: int) -> Iterator[Pair]:
    """Yield from `pairs()`. Raise if their number changed, since verdicts are matched by index."""
    pair_count = 0
    for chunk in chunk_pairs(pairs()):
        if (pair_count := pair_count + len(chunk)) > expected_count:
            break
        yield from chunk
    if pair_count != expected_count:
        raise AntiphonError(
            f"The corpus had {expected_count:,} pairs, but a different number when read again. "
            "Cleaning reads it several times, so use files that do not change, not a pipe."
        )


def _select_example_indices(reasons: np.ndarray) -> list[int]:
    """Select `_EXAMPLES_PER_RULE` evenly spaced pairs among those that each rule dropped."""
    indices = []
    for rule_index in range(len(REASONS)):
        parts = np.array_split(np.flatnonzero(reasons == rule_index), _EXAMPLES_PER_RULE)
        indices += [int(part[len(part) // 2]) for part in parts if len(part)]
    return indices


def _filter_pairs(
    pairs: Iterable[Pair],
    reasons: np.ndarray,
    dropped_stream: IO[str],
    examples: dict[int, list[str]],
) -> Iterator[Pair]:
    """Yield the kept pairs. Write the others to `dropped_stream` and fill in `examples`."""
    start = 0
    for chunk in chunk_pairs(pairs):
        kept = reasons[start : start + len(chunk)] == KEPT
        for index in (start + np.flatnonzero(~kept)).tolist():
            source, target = pair = chunk[index - start]
            dropped_stream.write(
                f'{{"pair": {index + 1}, "reason": "{REASONS[reasons[index]]}", '
                f'"source": {_encode_json(source)}, "target": {_encode_json(target)}}}\n'
            )
            if index in examples:
                examples[index] = [side[:_MAX_EXAMPLE_CHARACTERS] for side in pair]
        yield from compress(chunk, kept.tobytes())
        start += len(chunk)


def _format_score_lines(assessment: Assessment, scores: np.ndarray) -> Iterator[str]:
    fields = ("words", "foreign_share", "language_doubt")
    side_columns = [f"{side}_{field}" for field in fields for side in ("source", "target")]
    last_columns = {"score": scores}
    if assessment.neural is not None:
        last_columns["scorer"] = assessment.neural
    yield "\t".join(["verdict", "alignment", *side_columns, *last_columns])
    measures = (assessment.measures[key] for key in fields)
    table = np.column_stack([assessment.alignment, *measures, *last_columns.values()])
    for reason, row in zip(assessment.verdicts.reasons, table, strict=True):
        verdict = "kept" if reason == KEPT else REASONS[reason]
        yield "\t".join([verdict, *(f"{value:.6g}" for value in row.tolist())])
