"""Readers for TMX, XLIFF and WMT XML. The root element determines the format."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml.etree import _Element as Element

from antiphon.corpus.formats.keyed_units import KeyedUnit
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import is_unreviewed_tmx, is_unreviewed_xliff
from antiphon.corpus.formats.xml_stream import (
    collapse_whitespace,
    extract_text,
    get_local_name,
    iterate_xml_units,
)
from antiphon.errors import AntiphonError
from antiphon.text.languages import Pair

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_OMEGAT_TAG = re.compile(r"</?[a-z]+\d+/?>")
# Attributes of an unreviewed machine translation: on an XLIFF 1.2 target, and an XLIFF 2 segment.
MACHINE_TARGET = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
MACHINE_SEGMENT = {"state": "translated", "subState": "antiphon:machine-translation"}


def read_xml_corpus(context: ReaderContext) -> Iterator[Pair]:
    """Yield the pairs of a TMX, XLIFF or WMT XML file."""
    units = iterate_xml_units(context)
    root_name = get_local_name(next(units))
    readers = {"tmx": _read_tmx, "xliff": _read_xliff, "dataset": _read_wmt}
    if root_name not in readers:
        raise AntiphonError(
            f"{context.name} has the root <{root_name}>, so it is not TMX, XLIFF or WMT XML."
        )
    yield from readers[root_name](context, units)


def select_by_language(
    context: ReaderContext, elements: list[Element], seen_labels: set[str]
) -> list[Element] | None:
    """Return the first source-language and target-language `elements`; update `seen_labels`."""
    labels = [
        element.get(_XML_LANG) or element.get("lang") or element.get("language") or ""
        for element in elements
    ]
    seen_labels.update(labels)
    source, target = context.find_language_label(0, labels), context.find_language_label(1, labels)
    if source is None or target is None or source == target:
        return None
    return [elements[labels.index(source)], elements[labels.index(target)]]


def _read_tmx(context: ReaderContext, units: Iterator[Element]) -> Iterator[Pair]:
    seen_labels: set[str] = set()
    is_omegat = has_pairs = False
    for unit in units:
        if get_local_name(unit) == "header":
            is_omegat = unit.get("creationtool", "").startswith("OmegaT")
        elif sides := select_by_language(context, unit.findall("{*}tuv"), seen_labels):
            texts = [extract_text(side.find("{*}seg")) for side in sides]
            if is_omegat:  # OmegaT writes formatting codes such as <t0/> as text.
                texts = [collapse_whitespace(_OMEGAT_TAG.sub("", text)) for text in texts]
            has_pairs = True
            if is_unreviewed_tmx(unit, sides):
                context.record_skip(unit.sourceline, "unreviewed translations")
            else:
                yield texts[0], texts[1]
        else:
            context.record_skip(unit.sourceline, "units without both languages")
    if seen_labels and not has_pairs:
        raise create_language_error(context, seen_labels)


def _read_xliff(context: ReaderContext, elements: Iterator[Element]) -> Iterator[Pair]:
    for unit in _iterate_xliff_units(context, elements):
        if not (unit.source and unit.target):
            context.record_skip(unit.line_number, "untranslated segments")
        elif not unit.is_reviewed:
            context.record_skip(unit.line_number, "unreviewed translations")
        else:
            yield unit.source, unit.target


def read_xliff_units(context: ReaderContext) -> Iterator[KeyedUnit]:
    """Yield every translatable segment of an XLIFF file, whatever its state."""
    return _iterate_xliff_units(context, islice(iterate_xml_units(context), 1, None))


def _iterate_xliff_units(context: ReaderContext, units: Iterator[Element]) -> Iterator[KeyedUnit]:
    for unit in units:
        if get_local_name(unit) == "header":
            continue
        ancestors = reversed([*unit.iterancestors()])  # Inner attributes override outer ones.
        inherited = {name: value for element in ancestors for name, value in element.items()}
        is_reversed = context.is_reversed(
            unit.sourceline,
            inherited.get("source-language") or inherited.get("srcLang"),
            inherited.get("target-language") or inherited.get("trgLang"),
        )
        for segment in unit.findall("{*}segment") or [unit]:
            target = segment.find("{*}target")
            if unit.get("translate", inherited.get("translate")) == "no":
                context.record_skip(segment.sourceline, "segments marked not to be translated")
                continue
            is_machine_segment = MACHINE_SEGMENT.items() <= dict(segment.attrib).items()
            for segment_id, pair in _extract_xliff_pairs(segment, target):
                yield KeyedUnit(
                    segment.sourceline,
                    unit.get("id", ""),
                    pair[is_reversed],
                    pair[not is_reversed],
                    is_reviewed=target is not None
                    and not is_machine_segment
                    and not is_unreviewed_xliff(segment, target, segment_id),
                    flags=unit.get("weblate-flags", ""),
                )


def _extract_xliff_pairs(unit: Element, target: Element | None) -> list[tuple[str | None, Pair]]:
    """Return (`mid`, pair) per `<mrk>` if both sides have the same ones, or else one for `unit`."""
    sources = unit.findall("{*}seg-source//{*}mrk[@mtype='seg']")
    targets = {mrk.get("mid"): mrk for mrk in unit.findall("{*}target//{*}mrk[@mtype='seg']")}
    if sources and {mrk.get("mid") for mrk in sources} == set(targets):
        return [
            (mrk.get("mid"), (extract_text(mrk), extract_text(targets[mrk.get("mid")])))
            for mrk in sources
        ]
    return [(None, (extract_text(unit.find("{*}source")), extract_text(target)))]


def _read_wmt(context: ReaderContext, documents: Iterator[Element]) -> Iterator[Pair]:
    """Yield each segment with its first reference. System outputs (`<hyp>`) are ignored."""
    seen_labels: set[str] = set()
    has_pairs = False
    for document in documents:
        versions = [*document.findall("{*}src"), *document.findall("{*}ref")]
        sides = select_by_language(context, versions, seen_labels) or []
        targets = index_segments_by_id(context, sides[1]) if sides else {}
        for segment in (sides or versions or [document])[0].iter("{*}seg"):
            if (target := targets.pop(segment.get("id"), None)) is None:
                context.record_skip(segment.sourceline, "segments without both languages")
            else:
                has_pairs = True
                yield extract_text(segment), extract_text(target)
        for segment in targets.values():
            context.record_skip(segment.sourceline, "segments without both languages")
    if seen_labels and not has_pairs:
        raise create_language_error(context, seen_labels)


def index_segments_by_id(context: ReaderContext, version: Element) -> dict[str | None, Element]:
    """Map IDs to the `<seg>` elements in `version`, a WMT `<src>`, `<ref>` or `<hyp>`."""
    segments: dict[str | None, Element] = {}
    for segment in version.iter("{*}seg"):
        if segments.setdefault(segment.get("id"), segment) is not segment:
            raise context.create_error(
                segment.sourceline,
                f"id {segment.get('id')!r} occurs twice. Give each <seg> a unique id.",
            )
    return segments


def create_language_error(context: ReaderContext, seen_labels: set[str]) -> AntiphonError:
    return AntiphonError(
        f"{context.name} has text in {', '.join(sorted(seen_labels))}, "
        f"but no pair of {' and '.join(context.languages)}. Check --from and --to."
    )
