"""The `--report` option, and the warnings and closing line of `translate`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from antiphon.checks.report import Report, ReportEntry, is_report_file
from antiphon.cli.outputs import check_output_file
from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate
from antiphon.text.languages import Languages
from antiphon.text.translation_memory import TranslationMemory

ReportPath = Annotated[
    str | None,
    Parameter(help="Write each segment's warnings and confidence to this .json or .html file."),
]

_MAX_LOGGED_SEGMENTS = 10


def create_report(path: str | None, other_paths: Iterable[PathLike | None]) -> Report:
    """Return an empty report, after checking that `path` is writable and none of `other_paths`."""
    report = Report(path)
    if path is None:
        return report
    if any(Path(other).resolve() == Path(path).resolve() for other in filter(None, other_paths)):
        raise AntiphonError(f"--report {path} is also an input or the output. Choose another name.")
    if not is_report_file(path):
        if Path(path).is_file() and Path(path).stat().st_size:
            raise AntiphonError(
                f"--report {path} exists and is not a report. Choose another name, or delete it."
            )
        check_output_file(path, [])
    return report


def list_line_entries(
    file: str, sources: Sequence[str], translations: Sequence[Candidate], line_offset: int
) -> list[ReportEntry]:
    """Return entries for the lines of `file` that follow the first `line_offset`, except blanks."""
    pairs = enumerate(zip(sources, translations, strict=True), line_offset + 1)
    return [
        ReportEntry(file, str(line), source, best.text, best.confidence, best.warnings, line)
        for line, (source, best) in pairs
        if source.strip()
    ]


def record_entries(report: Report, entries: Iterable[ReportEntry]) -> None:
    """Add `entries` to `report`, and log the warnings of its first flagged segments."""
    for entry in entries:
        if report.flagged_count < _MAX_LOGGED_SEGMENTS:
            for line in entry.format_warnings():
                log.warning(line)
        report.add_entries([entry])


def finish_report(
    report: Report,
    languages: Languages,
    memory: TranslationMemory | None = None,
    *,
    is_listed: bool = False,
) -> None:
    """Write `report` if it has a path, with near matches from `memory`. Log the closing line.

    Set `is_listed` if every warning has been printed.
    """
    if memory:
        report.add_suggestions(memory)
    report.write(languages)
    hint = f" See {report.path}." if report.path else ""
    if report.path is None and not is_listed and report.flagged_count > _MAX_LOGGED_SEGMENTS:
        hint = " Add --report review.html to list them all."
    log.info(report.format_summary() + hint)
