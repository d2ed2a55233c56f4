"""Reader for TBX 2 (root `<martif>`) and TBX 3 (root `<tbx>`) termbases."""

from collections.abc import Iterator

from lxml.etree import _Element as Element

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.xml_corpora import create_language_error, select_by_language
from antiphon.corpus.formats.xml_stream import extract_text, get_local_name, iterate_xml_units
from antiphon.corpus.glossary_formats.entries import TermEntry, apply_flags, parse_status

ROOT_NAMES = ("martif", "tbx")
_TERM_SECTIONS = ("{*}tig", "{*}ntig", "{*}termSec")
_STATUS_CATEGORIES = {"administrativeStatus", "normativeAuthorization", "usageStatus"}
# Every source synonym is paired with every target synonym.
_MAX_SYNONYMS = 100


def read_tbx_entries(context: ReaderContext) -> Iterator[TermEntry]:
    """Yield each source term of a concept with each of its target terms and that term's status."""
    seen_labels: set[str] = set()
    has_pairs = False
    concepts = iterate_xml_units(context)
    next(concepts)  # The root.
    for concept in concepts:
        language_sections = list(concept.iter("{*}langSet", "{*}langSec"))
        if not (sides := select_by_language(context, language_sections, seen_labels)):
            context.record_skip(concept.sourceline, "concepts without both languages")
            continue
        has_pairs = True
        source_sections, target_sections = (list(side.iter(*_TERM_SECTIONS)) for side in sides)
        if max(len(source_sections), len(target_sections)) > _MAX_SYNONYMS:
            raise context.create_error(
                concept.sourceline,
                f"this concept has over {_MAX_SYNONYMS} terms in one language. Split it.",
            )
        sources = [extract_text(section.find(".//{*}term")) for section in source_sections]
        for section in target_sections:
            target = extract_text(section.find(".//{*}term"))
            status = parse_status(context, section.sourceline, _list_status_values(section))
            for source in sources:
                yield apply_flags(
                    TermEntry(source, target, status), concept.get("weblate-flags", "")
                )
    if seen_labels and not has_pairs:
        raise create_language_error(context, seen_labels)


def _list_status_values(section: Element) -> list[str]:
    """List the status values. TBX names a data category by `type` (DCA) or by tag (DCT)."""
    return [
        extract_text(element)
        for element in section.iter()
        if (element.get("type") or get_local_name(element)) in _STATUS_CATEGORIES
    ]
