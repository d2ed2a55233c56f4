"""The `DocumentFormat` of string catalogs. Each value or plural form is a segment."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence

import webencodings

from antiphon.catalogs.filling import CatalogFiller, Entry, NewValue
from antiphon.catalogs.registry import parse_catalog
from antiphon.catalogs.source_record import OutdatedTranslation, compare_sources, format_record
from antiphon.catalogs.tree import REVIEW_COMMENT, KeyPath, Node, format_key_path, iterate_values
from antiphon.catalogs.values import escape_non_ascii
from antiphon.catalogs.xcstrings import format_unit_path, split_xcstrings
from antiphon.documents.accelerators import detect_accelerator_markers
from antiphon.documents.formats.format_strings import MessageTemplate
from antiphon.documents.formats.program_values import is_program_value
from antiphon.documents.formats.text_format import TextFormat
from antiphon.documents.packed_list import PackedList
from antiphon.documents.segments import Segment, Translation
from antiphon.text.source_text import SourceText

# A blank value, or a name that the program looks up, such as `time_format`.
_NOT_TEXT = re.compile(r"\s*|[a-z][a-z0-9]*+(?:_[a-z0-9]++)++")
_UTF16_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class CatalogFormat(TextFormat):
    """A segment id is the path of keys, joined by dots.

    The files are parsed again in `merge`, so that no tree is in memory during translation.
    """

    has_picklable_segments = True

    def extract(self, data: bytes) -> Sequence[Segment]:
        target_file = self.context.target_file
        self._base_data = target_file.data if target_file and target_file.data.strip() else data
        return super().extract(data)

    def extract_segments(self, text: str) -> Iterator[Segment]:
        filler, _ = self._create_compared_filler()
        # The ids that have a suffix because their key path is repeated, by path and offset.
        self._repeated_ids: dict[tuple[KeyPath, int], str] = {}
        self._has_pending = False
        texts = (text for _, _, text, _ in iterate_values(filler.source.root))
        # Here an underscore is rarely an accelerator, and often part of a name.
        self.accelerator_markers = markers = detect_accelerator_markers(texts) & {"&"}
        for entry in filler.iterate_entries():
            if (value := entry.value) is None or _is_copied(value.text, entry):
                continue
            key, target, template = self.format_path(entry.path), entry.translation, None
            if (segment_id := self.create_segment_id(key)) != key:
                self._repeated_ids[entry.path, entry.node.body_start] = segment_id
            if target is None:
                self._has_pending = True
                template = MessageTemplate(value.text, list(value.flags), markers)
            yield Segment(
                segment_id,
                [value.text],
                target=None if target is None else [target],
                line=entry.line,
                notes=entry.notes,
                template=template,
                plural=entry.form,
            )

    def create_filler(self) -> CatalogFiller:
        source, target = parse_catalog(self.source, self.spec.name), None
        if (target_file := self.context.target_file) and target_file.data.strip():
            # This also gives the output the line endings and byte order mark of that file.
            target_text = self.read_source(target_file.data, target_file.name)
            target = parse_catalog(target_text, self.spec.name)
        return CatalogFiller(source, target, self.context.languages)

    def format_path(self, path: KeyPath) -> str:
        return format_key_path(path)

    def merge(self, translations: Mapping[str, Translation]) -> bytes:
        data = super().merge(translations)
        if not self.spec.keeps_encoding:
            return data
        text = data.decode()
        if text.startswith("\ufeff"):
            return text.encode(_UTF16_ENCODINGS.get(self._base_data[:2], "utf-8"))
        encoding = webencodings.lookup(self.context.encoding).codec_info.name
        if encoding.startswith("utf"):
            return text.encode(encoding)
        # A legacy encoding is only known to have the characters that the file already uses.
        new_characters = set(text).difference(self._base_data.decode(encoding, "ignore"))
        escapes = {character: escape_non_ascii(character) for character in new_characters}
        return text.translate(str.maketrans(escapes)).encode(encoding)

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        def find_value(entry: Entry) -> NewValue | None:
            segment_id = self._repeated_ids.get((entry.path, entry.node.body_start))
            if entry.value and _is_copied(entry.value.text, entry):
                return NewValue(entry.value.text)
            if item := translations.get(segment_id or self.format_path(entry.path)):
                return NewValue(item.text, self._format_review_comment(item))
            return None

        filler, outdated = self._create_compared_filler()
        text = filler.render_text(find_value, outdated)
        del filler, outdated  # The output's tree takes their memory.
        if self.context.source_record is not None:
            output = parse_catalog(
                SourceText(f"the translation of {self.context.name}", text), self.spec.name
            )
            self.source_record = format_record(self._units, output)
        return text

    def _create_compared_filler(self) -> tuple[CatalogFiller, set[Node]]:
        """Return a filler, and a person's translations in its target whose source has changed."""
        filler, kept = self.create_filler(), list[OutdatedTranslation]()
        if (record := self.context.source_record) is not None:
            self._units = PackedList(compare_sources(record, filler.source, filler.target, kept))
        if kept and filler.target:
            keys = ", ".join(repr(format_key_path(item.path)) for item in kept)
            self.warnings[:] = [
                f"{filler.target.source.name}: check {keys}: the source text has changed, and the "
                "translation was kept because a person wrote or edited it."
            ]
        return filler, {item.node for item in kept}

    def _format_review_comment(self, translation: Translation) -> str:
        if codes := dict.fromkeys(warning.code for warning in translation.warnings):
            return f"{REVIEW_COMMENT}: {', '.join(codes)}"
        return REVIEW_COMMENT if self.context.fuzzy and translation.candidates else ""


class XcstringsFormat(CatalogFormat):
    def create_filler(self) -> CatalogFiller:
        source, target = split_xcstrings(self.source, self.context.languages)
        return CatalogFiller(source, target, self.context.languages)

    def format_path(self, path: KeyPath) -> str:
        return format_unit_path(path)

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        return super().merge_text(translations) if self._has_pending else self.source.text


def _is_copied(text: str, entry: Entry) -> bool:
    return bool(_NOT_TEXT.fullmatch(text)) or is_program_value(text, None, entry.notes)
