"""Translating one document, given as a string or a file."""

from io import BytesIO
from pathlib import Path
from typing import IO

from antiphon.documents.document import (
    Document,
    TranslatedDocument,
    TranslateFunction,
    translate_sentences,
)
from antiphon.documents.formats.base import DocumentContext, TargetFile
from antiphon.documents.formats.registry import (
    FormatSpec,
    check_overwrite_allowed,
    detect_format,
    get_format,
    get_suffix,
    list_suffixes,
)
from antiphon.documents.formats.text_format import encode_text
from antiphon.documents.formats.unsupported import check_supported
from antiphon.documents.record_files import read_source_record, write_source_record
from antiphon.errors import AntiphonError
from antiphon.files import (
    STANDARD_STREAM,
    FileSnapshot,
    PathLike,
    get_display_name,
    open_text_output,
    read_bytes,
)
from antiphon.progress import log
from antiphon.text.languages import Languages, score_language_match
from antiphon.text.translation_memory import TranslationMemory
from antiphon.type_checks import check_argument_types

MAX_DOCUMENT_BYTES = 200_000_000


@check_argument_types
def translate_text(
    text: str,
    format: str,
    translate: TranslateFunction,
    languages: Languages,
    name: str = "The text",
    *,
    memory: TranslationMemory | None = None,
    fuzzy: bool = False,
) -> str:
    """Translate the document `text` and return the result. Messages refer to it as `name`.

    The other parameters are those of `translate_file`.
    """
    context = DocumentContext(name, languages, fuzzy=fuzzy)
    if (spec := get_format(format)).is_binary:
        raise AntiphonError(f"The {spec.name} format is binary; call translate_file instead.")
    document = Document(encode_text(text, name), spec, context, memory)
    return _translate_document(document, translate).data.decode()


@check_argument_types
def translate_file(
    input: PathLike,
    output: PathLike,
    translate: TranslateFunction,
    languages: Languages,
    format: str | None = None,
    encoding: str = "utf-8",
    *,
    memory: TranslationMemory | None = None,
    fuzzy: bool = False,
) -> TranslatedDocument:
    """Translate the document at `input`, write `output` atomically and return the result.

    Parameters
    ----------
    input, output
        File paths, or `-` for a standard stream. Text formats are written as UTF-8.
    translate
        Maps a list of sentences to one str or `Candidate` each, like `system.translate`.
    languages
        The source and target language codes, like `system.languages`.
    format
        A format name or suffix. By default, the suffix of `input` selects the format.
    encoding
        The encoding of `input`, if it has no byte order mark.
    memory
        Segments and sentences that it contains are not passed to `translate`.
    fuzzy
        Flag machine translations in a PO file as fuzzy, instead of adding a comment.
    """
    spec = get_format(format) if format else None
    check_overwrite_allowed(output, input)
    paths = Path(input), Path(output)
    is_in_place = all(path.is_file() for path in paths) and Path.samefile(*paths)
    snapshot = FileSnapshot.from_path(output)
    data = read_document(input)
    check_supported(get_display_name(input), data)
    spec = spec or _detect_file_format(input, output, data, languages[0])
    if is_in_place and not spec.is_bilingual:
        raise AntiphonError(f"{output} is an input and would be overwritten. Choose another name.")
    has_target = spec.updates_target and Path(output).is_file()
    target_file = TargetFile(str(output), read_document(output)) if has_target else None
    record = read_source_record(output) if spec.updates_target else None
    context = DocumentContext(
        get_display_name(input), languages, encoding, fuzzy, target_file, is_in_place, record
    )
    document = Document(data, spec, context, memory)
    # Open the output first, so that an unwritable path fails before translation starts.
    with open_text_output(output, snapshot=snapshot) as stream:
        result = _translate_document(document, translate)
        write_document(stream, result.data)
    write_source_record(output, result.source_record)
    return result


def write_document(stream: IO[str], data: bytes) -> None:
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(data)
    else:  # A replaced `sys.stdout`, as in a notebook.
        stream.write(data.decode())


def read_document(path: PathLike, max_bytes: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read and decompress the file at `path`. Raise an error if it exceeds `max_bytes`."""
    buffer = BytesIO()
    for chunk in read_bytes(path):
        if buffer.tell() + len(chunk) > max_bytes:
            raise AntiphonError(
                f"{get_display_name(path)} has over {max_bytes:,} bytes uncompressed, "
                "the limit for a document. Split the file."
            )
        buffer.write(chunk)
    return buffer.getvalue()


def _translate_document(document: Document, translate: TranslateFunction) -> TranslatedDocument:
    result = document.merge(translate_sentences([document], translate))
    for warning in result.warnings:
        log.warning(warning)
    if result.summary:
        log.info(result.summary)
    return result


def _detect_file_format(
    input: PathLike, output: PathLike, data: bytes, source_language: str
) -> FormatSpec:
    is_stdin = str(input) == STANDARD_STREAM
    suffix = get_suffix(output if is_stdin else input)
    if spec := detect_format(suffix, data):
        return spec
    # Corpus files end in a language code, as in `news.en`. Another suffix might indicate markup.
    if not suffix or is_stdin or score_language_match(source_language, suffix[1:]):
        return get_format("text")
    raise AntiphonError(
        f"{input} has the unsupported suffix {suffix}. Convert it to one of "
        f"{', '.join(list_suffixes())}, or specify its format with --format."
    )
