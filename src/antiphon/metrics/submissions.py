"""Hypotheses and references in WMT XML or SGML, matched by segment for scoring."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from antiphon.corpus.formats.path_resolution import get_file_format
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.sgml import format_segment_name, read_first_version
from antiphon.corpus.formats.xml_corpora import index_segments_by_id
from antiphon.corpus.formats.xml_stream import extract_text, iterate_xml_units
from antiphon.errors import AntiphonError
from antiphon.files import get_display_name, read_all_lines
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.text.languages import score_language_match

Role = Literal["hyp", "ref"]
# Text by source segment name, in order; None if the file has no translation of the segment.
Segments = dict[str, str | None]


def is_wmt_markup(path: str) -> bool:
    return get_file_format(Path(path)) in ("xml", "sgml")


def read_matched_segments(
    translations: Sequence[str], references: Sequence[str], language: str, encoding: str
) -> list[list[str]]:
    """Return each file's text for the segments that have references, `translations` first.

    At least one file must be XML or SGML. A plain text file needs one line per source segment of
    the last such file.
    """
    files: list[tuple[str, Role]] = [(path, "hyp") for path in translations]
    files += [(path, "ref") for path in references]
    markup_segments = {
        file: _read_segments(*file, language, encoding) for file in files if is_wmt_markup(file[0])
    }
    (origin, _), names = [*markup_segments.items()][-1]
    texts = [
        markup_segments.get(file) or _read_plain_segments(file[0], list(names), origin, encoding)
        for file in files
    ]
    reference_texts = texts[len(translations) :]
    scored_names = [
        name for name in names if all(text.get(name) is not None for text in reference_texts)
    ]
    if not scored_names:
        raise AntiphonError(f"There are no references in {language} in {', '.join(references)}.")
    for path, text in zip(translations, texts, strict=False):
        if missing := [name for name in scored_names if text.get(name) is None]:
            raise AntiphonError(
                f"{path} has no translation into {language} of {missing[0]}. "
                "Check --to, and that it is the submission for these references."
            )
    if unscored_count := len(set().union(*texts)) - len(scored_names):
        log.warning(
            f"Scoring {len(scored_names):,} segments; {unscored_count:,} others have no reference."
        )
    return [[text[name] or "" for name in scored_names] for text in texts]


def _read_segments(path: str, role: Role, language: str, encoding: str) -> Segments:
    context = ReaderContext(Path(path), (language, language), encoding)
    is_xml = get_file_format(context.path) == "xml"
    segments: Segments = {}
    for line_number, name, text in (
        _iterate_xml_segments(context, role) if is_xml else _iterate_sgml_segments(context)
    ):
        if name in segments:
            raise context.create_error(line_number, f"{name} comes twice; give each its own id.")
        segments[name] = text
    if not segments:
        raise AntiphonError(f"{path} has no segments of a WMT test set. Provide plain text.")
    if skipped := context.describe_skips():
        log.info(f"{path}: skipped {skipped}.")
    return segments


def _iterate_sgml_segments(context: ReaderContext) -> Iterator[tuple[int, str, str | None]]:
    return (
        (segment.line_number, segment.name, segment.text) for segment in read_first_version(context)
    )


def _iterate_xml_segments(
    context: ReaderContext, role: Role
) -> Iterator[tuple[int, str, str | None]]:
    for document in iterate_xml_units(context):
        versions = [
            version
            for version in document.findall(role)
            if score_language_match(
                context.languages[1], version.get("lang") or version.get("language") or ""
            )
        ]
        if role == "hyp" and len(versions) > 1:
            raise context.create_error(
                versions[1].sourceline, "this is a second <hyp>; keep one system's."
            )
        for extra_version in versions[1:]:
            context.record_skip(extra_version.sourceline, "further references of a document")
        segments_by_id = index_segments_by_id(context, versions[0]) if versions else {}
        for segment in document.iterfind("src//seg"):
            name, translation = (
                format_segment_name(document.get("id"), segment.get("id")),
                segments_by_id.get(segment.get("id")),
            )
            yield (
                segment.sourceline,
                name,
                None if translation is None else extract_text(translation),
            )


def _read_plain_segments(path: str, names: list[str], origin: str, encoding: str) -> Segments:
    check_plain_text(path)
    lines = read_all_lines(path, encoding)
    if len(lines) != len(names):
        raise AntiphonError(
            f"{get_display_name(path)} has {len(lines):,} lines but {origin} has "
            f"{len(names):,} segments. Line k must correspond to segment k."
        )
    return dict(zip(names, lines, strict=True))
