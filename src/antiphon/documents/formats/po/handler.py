"""The PO `DocumentFormat`. Each `msgstr` is a segment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from antiphon.documents.accelerators import detect_accelerator_markers
from antiphon.documents.edits import Edit, apply_edits
from antiphon.documents.formats.format_strings import (
    MessageTemplate,
    is_valid_translation,
)
from antiphon.documents.formats.language_labels import (
    find_label_conflict,
    format_relabel_warning,
    is_other_language,
)
from antiphon.documents.formats.po.metadata import (
    get_header_field,
    mark_machine_translation,
    remove_fuzzy_flag,
    remove_machine_comment,
    update_header,
)
from antiphon.documents.formats.po.parser import Entry, format_field, parse_entries
from antiphon.documents.formats.program_values import is_program_value
from antiphon.documents.formats.text_format import TextFormat
from antiphon.documents.packed_list import Packable, PackedList
from antiphon.documents.segments import Segment, Translation
from antiphon.text.messages.plural_forms import PluralForm, create_gettext_forms
from antiphon.text.plurals import evaluate_plural_rule
from antiphon.text.translation_memory import (
    CONTEXT_SEPARATOR,
    PLURAL_SEPARATOR,
    TranslationMemory,
)

_ENTRY_WEIGHT = 4  # In the units of `PackedList`.


@dataclass(slots=True)
class _PendingEntry(Packable):
    """An entry with at least one `msgstr` to fill. The dicts are keyed by `msgstr` keyword."""

    entry: Entry
    sources: dict[str, str]
    targets: dict[str, str]  # The existing translations that are kept.
    segment_ids: dict[str, str]  # For the others.


class PoFormat(TextFormat):
    """A segment id is gettext's lookup key, followed by `[n]` for plural form n."""

    has_picklable_segments = True

    def extract_segments(self, text: str) -> Iterator[Segment]:
        self._header_edits: list[Edit] = []
        self._pending_entries = PackedList[_PendingEntry](get_weight=lambda _: _ENTRY_WEIGHT)
        entries = PackedList[Entry](get_weight=lambda _: _ENTRY_WEIGHT)
        header_entry: Entry | None = None
        has_plurals, translated_count = False, 0
        for entry in parse_entries(self.source):
            if entry.is_header:
                header_entry = header_entry or entry
            elif entry.fields["msgid"]:
                entries.append(entry)
                has_plurals |= "msgid_plural" in entry.fields
                translated_count += bool(entry.targets)
                self.accelerator_markers |= detect_accelerator_markers([entry.fields["msgid"]])
        if not entries and header_entry is None:
            return
        language = self.context.target_language
        old_header = header_entry.fields[header_entry.target_keywords[0]] if header_entry else ""
        header = update_header(old_header, language, has_plurals, translated_count > 0)
        declared = get_header_field(old_header, "Language")
        if header_entry and (
            conflict := find_label_conflict(declared, self.context, translated_count)
        ):
            raise self.source.create_error(header_entry.ranges["msgid"][0], conflict)
        if header != old_header:
            self._header_edits.append(self._create_header_edit(header_entry, header, declared))
        # The language of the existing translations, if it is not the target language.
        self._foreign_language = declared if is_other_language(declared, language) else None
        if self._foreign_language and translated_count:
            self.warnings.append(
                format_relabel_warning(self.context.name, translated_count, language, "comments")
            )
        plural_rule = evaluate_plural_rule(get_header_field(header, "Plural-Forms"))
        for entry in entries:
            if entry.targets or not self._is_program_value(entry):
                yield from self._extract_entry(entry, plural_rule)

    def find_in_memory(self, segment: Segment, memory: TranslationMemory) -> str | None:
        """Match only if `memory` has a valid translation for every form of the entry."""
        index, keyword = self._pending_forms[segment.id]
        pending = self._pending_entries[index]
        targets = {} if pending.targets else _find_entry_in_memory(pending, memory)
        return targets.get(keyword)

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        edits = (self._create_entry_edit(entry, translations) for entry in self._pending_entries)
        return apply_edits(self.source.text, chain(self._header_edits, edits))

    @cached_property
    def _pending_forms(self) -> dict[str, tuple[int, str]]:
        """The index in `_pending_entries` and the `msgstr` keyword, by segment id."""
        return {
            segment_id: (index, keyword)
            for index, pending in enumerate(self._pending_entries)
            for keyword, segment_id in pending.segment_ids.items()
        }

    def _is_program_value(self, entry: Entry) -> bool:
        """Check whether `entry` must stay empty, and add a warning if so."""
        source, context = entry.fields["msgid"], entry.fields.get("msgctxt")
        if not is_program_value(source, context, entry.notes):
            return "read-only" in entry.flags  # Weblate's flag.
        line = self.source.get_line_number(entry.ranges["msgid"][0])
        self.warnings.append(
            f"{self.context.name}, line {line}: {source!r} was left empty, since it is a setting "
            "or a pattern and not text. Fill it by hand."
        )
        return True

    def _create_header_edit(self, entry: Entry | None, header: str, declared: str) -> Edit:
        if entry is None:
            return Edit.from_text(0, 0, f'msgid ""\n{format_field("msgstr", header)}\n\n')
        start, end = entry.ranges[entry.target_keywords[0]]
        head = self.source.text[entry.start : start]
        # A template's header is fuzzy, and Babel does not compile a catalog with a fuzzy header.
        head = head if declared else remove_fuzzy_flag(head)
        return Edit.from_text(entry.start, end, head + format_field("msgstr", header))

    def _extract_entry(
        self, entry: Entry, plural_rule: tuple[int, list[int]] | None
    ) -> Iterator[Segment]:
        targets = {} if self._foreign_language else entry.targets
        singular, plural = entry.fields["msgid"], entry.fields.get("msgid_plural")
        forms: dict[str, PluralForm] = {}
        if plural is not None and plural_rule:
            items = create_gettext_forms(
                singular, plural, plural_rule, self.context.source_language
            )
            forms = {f"msgstr[{index}]": form for index, form in enumerate(items)}
        sources = {keyword: form.source for keyword, form in forms.items()} or {"msgstr": singular}
        pending = _PendingEntry(entry, sources, targets, {})
        context = entry.fields.get("msgctxt")
        key = ("" if context is None else context + CONTEXT_SEPARATOR) + entry.fields["msgid"]
        for keyword, source in pending.sources.items():
            segment_id = self.create_segment_id(key + keyword.removeprefix("msgstr"))
            template = None
            if keyword not in targets:
                template = MessageTemplate(source, entry.flags, self.accelerator_markers)
                pending.segment_ids[keyword] = segment_id
            yield Segment(
                segment_id,
                [source],
                target=[targets[keyword]] if keyword in targets else None,
                line=self.source.get_line_number(entry.ranges["msgid"][0]),
                context=context,
                notes=tuple(entry.notes),
                max_length=_get_max_length(entry.flags),
                template=template,
                plural=forms.get(keyword),
            )
        if pending.segment_ids:
            self._pending_entries.append(pending)

    def _create_entry_edit(
        self, pending: _PendingEntry, translations: Mapping[str, Translation]
    ) -> Edit:
        entry, text = pending.entry, self.source.text
        start, end = entry.target_range
        head = remove_machine_comment(text[entry.start : start])
        if self._foreign_language:
            lines = [line for target in entry.targets.values() for line in target.splitlines()]
            head = "".join(f"# {self._foreign_language}: {line}\n" for line in lines) + head
        # If one form is invalid, all stay empty, so that the program falls back to the source.
        values = dict.fromkeys(pending.segment_ids, "")
        if all(segment_id in translations for segment_id in pending.segment_ids.values()):
            forms = {key: translations[value] for key, value in pending.segment_ids.items()}
            values = {keyword: translation.text for keyword, translation in forms.items()}
            warnings = [warning for form in forms.values() for warning in form.warnings]
            if warnings or not all(translation.from_memory for translation in forms.values()):
                head = mark_machine_translation(head, self.context.fuzzy, warnings)
        fields = {keyword: format_field(keyword, value) for keyword, value in values.items()}
        fields |= {keyword: text[slice(*entry.ranges[keyword])] for keyword in pending.targets}
        body = "\n".join(fields[keyword] for keyword in sorted(fields))
        return Edit.from_text(entry.start, end, head + body)


def _get_max_length(flags: list[str]) -> int | None:
    """Return N from Weblate's `max-length:N` flag."""
    values = (flag.removeprefix("max-length:") for flag in flags if flag.startswith("max-length:"))
    return next((int(value) for value in values if value.isdecimal() and len(value) < 10), None)


def _find_entry_in_memory(pending: _PendingEntry, memory: TranslationMemory) -> dict[str, str]:
    """Return the translation for each `msgstr` keyword, or {} if any is missing or invalid."""
    entry, sources = pending.entry, list(pending.sources.values())
    context = entry.fields.get("msgctxt")
    targets = [memory.get(source, context) or "" for source in sources]
    if plural := entry.fields.get("msgid_plural"):
        key = entry.fields["msgid"] + PLURAL_SEPARATOR + plural
        forms = (memory.get(key, context) or "").split(PLURAL_SEPARATOR)
        if all(forms) and len(forms) == len(sources):
            targets = forms
        elif len(sources) > 2:  # Separate pairs provide only a singular and one plural.
            return {}
    for target, source in zip(targets, sources, strict=True):
        # A translated singular can include the number even if the source singular does not.
        variants = (entry.fields["msgid"], plural or source)
        if not any(is_valid_translation(target, variant, entry.flags) for variant in variants):
            return {}
    return dict(zip(pending.sources, targets, strict=True))
