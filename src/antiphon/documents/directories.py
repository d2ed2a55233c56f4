"""Translating a directory of documents, with sentences batched across files."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal
from uuid import uuid4

from antiphon.checks.report import ReportEntry, is_report_file
from antiphon.documents.directory_state import DirectoryState, FileRecord, open_directory_state
from antiphon.documents.document import Document, TranslateFunction, translate_sentences
from antiphon.documents.formats.base import DocumentContext, TargetFile
from antiphon.documents.formats.markdown.anchors import LinkedAnchors
from antiphon.documents.formats.registry import (
    FormatSpec,
    detect_format,
    get_format,
    get_suffix,
    is_localization_path,
)
from antiphon.documents.record_files import read_source_record, write_source_record
from antiphon.documents.review import list_report_entries
from antiphon.documents.translating import read_document, write_document
from antiphon.errors import AntiphonError
from antiphon.files import FileSnapshot, PathLike, open_text_output
from antiphon.files.transactions import check_not_read_only, convert_write_errors
from antiphon.progress import log, show_progress_bars
from antiphon.reranking.candidates import Candidate
from antiphon.text.languages import Languages, score_language_match
from antiphon.text.translation_memory import TranslationMemory
from antiphon.type_checks import check_argument_types

# A batch of files is translated when it has this many bytes, or `batch_size` sentences.
_MAX_BATCH_BYTES = 4_000_000
# Translations are reused across batches, for text that every page repeats.
_MAX_CACHED_SENTENCES = 20_000

_LINKING_FORMATS = ("markdown", "mdx", "html")

FileStatus = Literal["translated", "unchanged", "kept", "failed", "skipped"]


@dataclass(frozen=True, slots=True)
class FileResult:
    """What `translate_directory` did with one file."""

    path: str  # Relative to both directories.
    # "kept": the output is out of date, but a person wrote or edited it. "skipped": no format.
    status: FileStatus
    message: str = ""  # The reason for "kept" and "failed".


@check_argument_types
def translate_directory(
    input: PathLike,
    output: PathLike,
    translate: TranslateFunction,
    languages: Languages,
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    memory: TranslationMemory | None = None,
    fuzzy: bool = False,
    fingerprint: str | None = None,
    batch_size: int = 1000,
    on_entries: Callable[[list[ReportEntry]], object] | None = None,
) -> list[FileResult]:
    """Translate each document under `input` to the same relative path under `output`.

    A file that fails does not stop the others, and an edited output is never replaced.
    `translate`, `languages`, `encoding`, `memory` and `fuzzy` are those of `translate_file`.

    Parameters
    ----------
    format
        Translate only the files that have a suffix of this format.
    fingerprint
        Any text that changes whenever `translate` or `memory` does, such as a model's version.
        A file is skipped if an earlier call translated the same contents with this fingerprint.
    batch_size
        The number of sentences after which `translate` is called.
    on_entries
        Called with the report entries of each translated or unchanged file.
    """
    input_directory, output_directory = Path(input), Path(output)
    check_directories(input_directory, output_directory)
    spec = get_format(format) if format else None
    results: list[FileResult] = []
    names = list(_list_files(input_directory, output_directory, results))
    if not any(_select_format(input_directory / name, spec, languages[0]) for name in names):
        raise AntiphonError(
            f"{input} has no files in {f'the {format}' if format else 'a known'} format."
        )
    with convert_write_errors(output):
        output_directory.mkdir(parents=True, exist_ok=True)
    settings = repr((fingerprint or uuid4().hex, tuple(languages), format, encoding, fuzzy))
    context = DocumentContext("", languages, encoding, fuzzy)
    with open_directory_state(output_directory) as state, show_progress_bars() as progress:
        translator = _DirectoryTranslator(
            input_directory, output_directory, context, spec, memory, settings, state, on_entries
        )
        translator.collect_links(names)
        task = progress.add_task("Translating", total=len(names), note="")
        for file_count, name in enumerate(names, 1):
            translator.add_file(name)
            if translator.is_batch_full(batch_size) or file_count == len(names):
                translator.translate_batch(translate)
            done_count = len(translator.results)
            progress.update(task, completed=done_count, note=f"{done_count:,}/{len(names):,} files")
    return sorted(results + translator.results, key=lambda result: result.path)


def check_directories(input: Path, output: Path) -> None:
    """Raise an error unless `output` can hold the translations of the directory `input`."""
    if not input.is_dir():
        raise AntiphonError(f"{input} is not a directory.")
    if str(output) == "-" or (output.exists() and not output.is_dir()):
        raise AntiphonError(f"{input} is a directory, so --output must name a directory too.")
    if output.exists() and output.samefile(input):
        raise AntiphonError(f"{output} is the input directory. Choose another --output.")


def format_file_counts(results: list[FileResult]) -> str:
    """Return a line such as `12 files: 10 translated, 2 failed.`"""
    counts = Counter(result.status for result in results)
    parts = ", ".join(f"{file_count:,} {status}" for status, file_count in counts.most_common())
    return f"{len(results):,} file{'s' * (len(results) != 1)}: {parts}."


def _list_files(directory: Path, excluded: Path, failures: list[FileResult]) -> Iterator[str]:
    """Yield relative paths in order, except hidden ones and those under `excluded`."""

    def record_failure(error: OSError) -> None:
        message = f"Cannot read {error.filename}: {error.strerror}."
        log.warning(message)
        failures.append(FileResult(os.path.relpath(error.filename, directory), "failed", message))

    for root, directory_names, file_names in os.walk(directory, onerror=record_failure):
        directory_names[:] = sorted(
            name
            for name in directory_names
            if name[0] != "." and Path(root, name).resolve() != excluded.resolve()
        )
        # Word keeps a lock file such as `~$guide.docx` beside an open document.
        visible = (name for name in sorted(file_names) if not name.startswith((".", "~$")))
        yield from (Path(root, name).relative_to(directory).as_posix() for name in visible)


def _select_format(
    path: Path, requested: FormatSpec | None, source_language: str, data: bytes = b""
) -> FormatSpec | None:
    suffix = get_suffix(path)
    is_language = bool(suffix and score_language_match(source_language, suffix[1:]))
    spec = detect_format(suffix, data) or (get_format("text") if is_language else None)
    if requested is None:
        is_data = spec and spec.is_generic and not is_localization_path(path, source_language)
        return None if is_data else spec
    is_text = spec is not None and spec.name == "text" and requested.name in ("text", "lines")
    return requested if is_text or suffix in requested.suffixes else None


@dataclass(frozen=True, slots=True)
class _PendingFile:
    name: str
    document: Document
    record: FileRecord  # Without its output digest.
    snapshot: FileSnapshot


class _DirectoryTranslator:
    def __init__(
        self,
        input_directory: Path,
        output_directory: Path,
        context: DocumentContext,
        spec: FormatSpec | None,
        memory: TranslationMemory | None,
        settings: str,
        state: DirectoryState,
        on_entries: Callable[[list[ReportEntry]], object] | None,
    ) -> None:
        self._input_directory, self._output_directory = input_directory, output_directory
        self._context, self._spec, self._memory = context, spec, memory
        self._settings, self._state, self._on_entries = settings, state, on_entries
        self._batch: list[_PendingFile] = []
        self._batch_sentences: set[str] = set()
        self._batch_bytes = 0
        self._candidates: dict[str, Candidate] = {}
        self._anchors = LinkedAnchors()
        self.results: list[FileResult] = []

    def collect_links(self, names: list[str]) -> None:
        """Record the headings that the files `names` link to in other files."""
        for path in (self._input_directory / name for name in names):
            spec = detect_format(get_suffix(path))
            if spec and spec.name in _LINKING_FORMATS and path.is_file():
                with suppress(AntiphonError, OSError):  # `add_file` reports it.
                    text = read_document(path).decode(self._context.encoding, "replace")
                    self._anchors.add_links(text, is_external=True)

    def add_file(self, name: str) -> None:
        """Add the file `name` to the batch, or record why it needs no translation."""
        with self._record_failure(name):
            path, language = self._input_directory / name, self._context.source_language
            is_special = path.exists() and not path.is_file()
            if is_special or not _select_format(path, self._spec, language) or is_report_file(path):
                self.results.append(FileResult(name, "skipped"))
            else:
                self._add_document(name, read_document(path))

    def is_batch_full(self, batch_size: int) -> bool:
        is_too_large = self._batch_bytes >= _MAX_BATCH_BYTES or len(self._batch) >= batch_size
        return is_too_large or len(self._batch_sentences) >= batch_size

    def translate_batch(self, translate: TranslateFunction) -> None:
        batch, self._batch, self._batch_sentences, self._batch_bytes = self._batch, [], set(), 0
        documents = [pending.document for pending in batch]
        candidates = translate_sentences(documents, translate, self._candidates)
        outputs, rows = [], []
        for pending in batch:
            with self._record_failure(pending.name):
                result = pending.document.merge(candidates)
                for warning in result.warnings:
                    log.warning(warning)
                display_name = os.fsencode(pending.name).decode(errors="backslashreplace")
                entries = list(list_report_entries(display_name, result.translations))
                record = pending.record._replace(output_digest=sha256(result.data).hexdigest())
                rows.append((pending.name, record, entries))
                outputs.append((pending, result.data, result.source_record, entries))
        self._state.write_records(rows)
        for pending, data, source_record, entries in outputs:
            with self._record_failure(pending.name):
                with open_text_output(pending.snapshot.path, snapshot=pending.snapshot) as stream:
                    write_document(stream, data)
                write_source_record(pending.snapshot.path, source_record)
                self.results.append(FileResult(pending.name, "translated"))
                if self._on_entries:
                    self._on_entries(entries)
        self._candidates = candidates if len(candidates) <= _MAX_CACHED_SENTENCES else {}

    def _add_document(self, name: str, data: bytes) -> None:
        input, output = self._input_directory / name, self._output_directory / name
        spec = _select_format(input, self._spec, self._context.source_language, data)
        assert spec is not None
        if output.exists() and (not output.is_file() or output.samefile(input)):
            raise AntiphonError(f"{output} is the input, or is not a regular file.")
        snapshot = FileSnapshot.from_path(output)
        existing = read_document(output) if snapshot.digest else b""
        digest = sha256(existing).hexdigest()
        context = replace(self._context, name=str(input))
        anchors = (
            spec.load_class()(spec, context).select_anchors(data, self._anchors)
            if self._anchors
            else []
        )
        settings = " ".join([self._settings, *anchors])
        input_digest = sha256(settings.encode() + sha256(data).digest()).hexdigest()
        record = self._state.find_record(name)
        is_unedited = bool(record and digest in (record.output_digest, record.replaced_digest))
        if snapshot.digest and record and record.input_digest == input_digest:
            is_current = digest == record.output_digest
            if is_current or not (is_unedited or spec.updates_target):
                self.results.append(FileResult(name, "unchanged"))
                if is_current and self._on_entries:
                    self._on_entries(self._state.read_entries(name))
                return
        has_human_text = bool(existing) and not (is_unedited and record and not record.is_merged)
        if has_human_text and not spec.updates_target:
            cause = "was edited" if record else "was not written by this command"
            message = f"{output} {cause}, so it was kept. Delete it to translate {input} again."
            log.warning(message)
            self.results.append(FileResult(name, "kept", message))
            return
        check_not_read_only(output)
        context = replace(
            context,
            linked_anchors=anchors,
            source_record=read_source_record(output) if spec.updates_target else None,
            fuzzy=self._context.fuzzy and spec.supports_fuzzy,
            target_file=TargetFile(str(output), existing) if has_human_text else None,
        )
        document = Document(data, spec, context, self._memory)
        self._batch_sentences.update(document.find_untranslated(self._candidates))
        self._batch_bytes += len(data) + len(existing)
        record = FileRecord(input_digest, "", digest, has_human_text)
        self._batch.append(_PendingFile(name, document, record, snapshot))

    @contextmanager
    def _record_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except (AntiphonError, OSError, RecursionError, ValueError) as error:
            message = str(error) if isinstance(error, AntiphonError) else f"{name}: {error}"
            log.warning(message)
            self.results.append(FileResult(name, "failed", message))
