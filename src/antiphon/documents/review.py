"""Report entries for a translated document, and the existing translations of a catalog."""

from collections.abc import Iterable, Iterator

from antiphon.checks.report import ReportEntry
from antiphon.documents.segments import Translation


def list_report_entries(file: str, translations: Iterable[Translation]) -> Iterator[ReportEntry]:
    """Yield an entry for each of `translations`, which belong to the document named `file`."""
    for translation in translations:
        segment = translation.segment
        yield ReportEntry(
            file,
            segment.id,
            segment.text,
            translation.text,
            translation.confidence,
            translation.warnings,
            segment.line,
        )
