"""The per-segment report: its counts, and its JSON and HTML forms."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, open_text_output
from antiphon.text.languages import Languages
from antiphon.text.translation_memory import TranslationMemory
from antiphon.text.warnings import TranslationWarning

_SUFFIXES = (".json", ".html", ".htm")
_EXCERPT_LENGTH = 50


@dataclass(frozen=True, slots=True)
class MemorySuggestion:
    """A translation memory entry whose source is similar to a segment's."""

    source: str
    translation: str
    similarity: float  # from 0 to 1


@dataclass(frozen=True, slots=True)
class ReportEntry:
    """One segment. The field names are the keys of the JSON report."""

    file: str
    id: str
    source: str
    translation: str
    confidence: float | None  # None if no model was involved
    warnings: tuple[TranslationWarning, ...] = ()
    line: int | None = None
    suggestions: tuple[MemorySuggestion, ...] = ()

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line or self.id}"

    def format_warnings(self) -> list[str]:
        """Return one line for each warning, in the form that editors and CI logs link."""
        excerpt = repr(self.source[:_EXCERPT_LENGTH]) + "..." * (len(self.source) > _EXCERPT_LENGTH)
        return [
            f"{self.location}: {item.code}: {item.message}: {excerpt}" for item in self.warnings
        ]


class Report:
    """Counts segments and warnings. If it has a `path`, it also keeps the entries for `write`."""

    def __init__(self, path: PathLike | None = None) -> None:
        if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
            raise AntiphonError(f"--report {path}: the name must end in .json or .html.")
        self.path = path
        self.entries: list[ReportEntry] = []
        self.segment_count = self.flagged_count = 0
        self.code_counts: Counter[str] = Counter()  # of segments

    def add_entries(self, entries: Iterable[ReportEntry]) -> None:
        for entry in entries:
            self.segment_count += 1
            self.flagged_count += bool(entry.warnings)
            self.code_counts.update(dict.fromkeys((item.code for item in entry.warnings), 1))
            if self.path is not None:
                self.entries.append(entry)

    def add_suggestions(self, memory: TranslationMemory) -> None:
        """Attach the near matches in `memory` to each entry that it does not translate."""
        suggestions = {
            source: tuple(MemorySuggestion(*match) for match in memory.find_near_matches(source))
            for source in {entry.source for entry in self.entries}
            if memory.get(source) is None
        }
        self.entries = [
            replace(entry, suggestions=suggestions.get(entry.source, ())) for entry in self.entries
        ]

    def format_summary(self) -> str:
        """Return the closing line, such as `40 segments, 3 to review (2 number, 1 unit).`"""
        total = f"{self.segment_count:,} segment{'s' * (self.segment_count != 1)}"
        counts = ", ".join(f"{count:,} {code}" for code, count in self.code_counts.most_common())
        return f"{total}, {self.flagged_count:,} to review{f' ({counts})' if counts else ''}."

    def write(self, languages: Languages) -> None:
        """Write the report atomically in the format of its suffix. Do nothing without a path."""
        if self.path is None:
            return
        is_json = Path(self.path).suffix.lower() == ".json"
        with open_text_output(self.path) as stream:
            stream.writelines(
                _render_json(self.entries) if is_json else self._render_html(languages)
            )

    def _render_html(self, languages: Languages) -> Iterator[str]:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        templates = PackageLoader("antiphon.checks", "")
        environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
        return environment.get_template("report.html").generate(
            entries=sorted(self.entries, key=_get_review_order),
            summary=self.format_summary(),
            languages=[code.replace("_", "-") for code in languages],
        )


def is_report_file(path: PathLike) -> bool:
    """Return whether `path` is a report that `Report.write` wrote, which may be replaced."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        head = stream.read(1024)
    return head.startswith((b'[\n{"file": ', b"[\n]")) or b"<title>Translation review:" in head


def _get_review_order(entry: ReportEntry) -> tuple[bool, float, int]:
    confidence = 1.0 if entry.confidence is None else entry.confidence
    return not entry.warnings, confidence, -len(entry.warnings)


def _render_json(entries: Sequence[ReportEntry]) -> Iterator[str]:
    """Yield a JSON list in input order, with one object on each line."""
    yield "["
    for index, entry in enumerate(entries):
        record = asdict(entry)
        if entry.confidence is not None:
            record["confidence"] = round(entry.confidence, 4)
        yield f"{',' * (index > 0)}\n{json.dumps(record, ensure_ascii=False)}"
    yield "\n]\n"
