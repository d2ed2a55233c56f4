"""`antiphon check`."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from antiphon.checks.base import CheckInput
from antiphon.checks.confidence import review_candidate
from antiphon.checks.registry import CHECKS
from antiphon.checks.report import ReportEntry
from antiphon.cli.arguments import Encoding, SourceLanguage, TargetLanguage
from antiphon.cli.outputs import print_summary
from antiphon.cli.reporting import ReportPath, create_report, finish_report
from antiphon.cli.runtime_arguments import RuntimeArguments
from antiphon.corpus.glossaries import read_glossary
from antiphon.documents.existing_translations import ExistingTranslation, read_existing_translations
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.text.glossary import Glossary
from antiphon.text.identifiers import compile_protected_patterns
from antiphon.text.languages import Languages, compare_language_pairs

if TYPE_CHECKING:
    from antiphon.system.system import System

_BATCH_SIZE = 2000


def run_command(
    corpora: list[str],
    /,
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    glossary: str | None = None,
    protect: list[str] | None = None,
    ignore: list[str] | None = None,
    model: list[Path] | None = None,
    report: ReportPath = None,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Check existing translations. The exit status is 1 if any has a warning.

    Parameters
    ----------
    corpora
        A corpus prefix, SOURCE,TARGET paths, or one bilingual file such as PO, XLIFF or TMX.
    glossary
        A CSV or TSV file of terms that the translations must use.
    protect
        A regular expression whose matches the translations must keep. Repeatable.
    ignore
        The code of a check to skip, such as untranslated. Repeatable.
    model
        A system or model that adds a confidence to the report. Repeat it for an ensemble.
    """
    languages = source, target
    if unknown := [code for code in ignore or () if code not in CHECKS]:
        raise AntiphonError(f"--ignore {unknown[0]}: expected one of {', '.join(CHECKS)}.")
    if model and not report:
        raise AntiphonError("--model adds a confidence to the report, so it requires --report.")
    codes = [code for code in CHECKS if code not in (ignore or ())]
    patterns = compile_protected_patterns(protect or ())
    review = create_report(report, [*corpora, glossary])
    terms = None if glossary is None else read_glossary(glossary, languages, encoding)
    system = _load_system(model, languages, runtime) if model else None
    for corpus in corpora:
        for batch in batched(read_existing_translations(corpus, languages, encoding), _BATCH_SIZE):
            entries = list(_check_batch(batch, languages, terms, patterns, codes, system))
            print_summary(line for entry in entries for line in entry.format_warnings())
            review.add_entries(entries)
    finish_report(review, languages, is_listed=True)
    if review.flagged_count:
        sys.exit(1)


def _load_system(paths: list[Path], languages: Languages, runtime: RuntimeArguments) -> "System":
    from antiphon.system.serialization import load

    system = load(paths, **dict(runtime or {}))
    if compare_language_pairs(system.languages, languages) != "same":
        raise AntiphonError(
            f"--model translates {' to '.join(system.languages)}, "
            f"but --from and --to are {' and '.join(languages)}."
        )
    return system


def _check_batch(
    batch: Iterable[ExistingTranslation],
    languages: Languages,
    glossary: Glossary | None,
    patterns: Sequence[re.Pattern[str]],
    codes: list[str],
    system: "System | None",
) -> Iterator[ReportEntry]:
    items = [item for item in batch if item.source.strip() or item.translation.strip()]
    confidences: list[float | None] = [None] * len(items)
    if system:
        from antiphon.system.review import estimate_pair_confidences

        pairs = [(item.source, item.translation) for item in items]
        models = {**system.generators, **system.scorers}.values()
        confidences = [*estimate_pair_confidences(models, languages, pairs)]
    for item, confidence in zip(items, confidences, strict=True):
        pair = CheckInput(
            item.source, item.translation, languages, glossary, item.max_length, patterns
        )
        result = review_candidate(Candidate(item.translation, confidence=confidence), pair, codes)
        yield ReportEntry(
            item.file,
            item.id,
            item.source,
            result.text,
            result.confidence,
            result.warnings,
            item.line,
        )
