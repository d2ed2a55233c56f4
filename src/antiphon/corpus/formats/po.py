"""Reader for gettext PO catalogs."""

import re
from collections.abc import Iterator
from io import StringIO

import polib

from antiphon.corpus.formats.keyed_units import KeyedUnit
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.files.declared_encoding import resolve_encoding
from antiphon.files.reading import MAX_LINE_CHARACTERS, read_lines
from antiphon.text.languages import Pair
from antiphon.text.lines import to_single_line
from antiphon.text.plurals import PluralForms, parse_plural_forms
from antiphon.text.translation_memory import CONTEXT_SEPARATOR, PLURAL_SEPARATOR

# A translator comment is the only marker that `msgmerge` preserves and `msgfmt` still compiles.
MACHINE_COMMENT = "Machine translation, not reviewed"

_BATCH_CHARACTERS = 200_000
_DEFAULT_PLURAL_FORMS = PluralForms(
    form_count=2, singular_index=0, plural_index=1, is_singular_shared=False
)
# polib strips the first and last character of a string without checking that they are quotes.
_VALID_LINE = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s+)?"([^"\\]|\\.)*+"\s*)?')
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|.)")
_ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")
_SYNTAX_ERROR = 'not PO syntax. Check the keyword and quotes; escape a quote in a string as \\".'


def read_po_pairs(context: ReaderContext) -> Iterator[Pair]:
    """Yield the singular and plural pairs of all reviewed entries."""
    for _, pairs, _ in _read_entries(context):
        yield from pairs


def read_po_memory_entries(context: ReaderContext) -> Iterator[Pair]:
    """Yield `TranslationMemory` entries: the pairs, plus keys with `msgctxt` and plural forms."""
    context_free_sources: set[str] = set()
    for entry, pairs, is_reversed in _read_entries(context):
        forms = [form for _, form in sorted(entry.msgstr_plural.items())]
        if forms and all(forms) and not is_reversed:
            key = entry.msgid + PLURAL_SEPARATOR + entry.msgid_plural
            pairs.append((key, PLURAL_SEPARATOR.join(forms)))
        for source, target in pairs:
            if entry.msgctxt is None:
                context_free_sources.add(source)
            else:
                yield entry.msgctxt + CONTEXT_SEPARATOR + source, target
            if entry.msgctxt is None or source not in context_free_sources:
                yield source, target


def read_po_units(context: ReaderContext) -> Iterator[KeyedUnit]:
    """Yield the singular and plural units of every entry that is not obsolete."""
    for entry, pairs, is_reversed in _parse_entries(context):
        is_reviewed = not entry.fuzzy and MACHINE_COMMENT not in entry.tcomment
        for pair in () if entry.obsolete else pairs:
            source, target = pair[::-1] if is_reversed else pair
            flags = ",".join(entry.flags)
            yield KeyedUnit(entry.linenum, entry.msgctxt or "", source, target, is_reviewed, flags)


def _read_entries(context: ReaderContext) -> Iterator[tuple[polib.POEntry, list[Pair], bool]]:
    """Yield each reviewed entry, its translated pairs, and whether those are (msgstr, msgid)."""
    for entry, pairs, is_reversed in _parse_entries(context):
        if entry.obsolete or entry.fuzzy:
            context.record_skip(entry.linenum, "fuzzy or obsolete entries")
        elif MACHINE_COMMENT in entry.tcomment:
            context.record_skip(entry.linenum, f'entries with the comment "{MACHINE_COMMENT}"')
        else:
            translated_pairs = []
            for pair in pairs:
                if pair[1]:
                    translated_pairs.append(pair[::-1] if is_reversed else pair)
                else:
                    context.record_skip(entry.linenum, "untranslated entries")
            yield entry, translated_pairs, is_reversed


def _parse_entries(context: ReaderContext) -> Iterator[tuple[polib.POEntry, list[Pair], bool]]:
    """Yield each entry, its (msgid, msgstr) pairs, and whether the file's direction is reversed."""
    is_reversed, plural_forms, charset = False, _DEFAULT_PLURAL_FORMS, "utf-8"
    for line_offset, text in _read_batches(context):
        try:
            catalog = polib.pofile(text, encoding="utf-8")
        except OSError as error:
            match = re.search(r"line (\d+)", str(error))
            line_number = line_offset + (int(match[1]) if match else 1)
            raise context.create_error(line_number, _SYNTAX_ERROR) from error
        if language := catalog.metadata.get("Language"):
            is_reversed = context.is_reversed(line_offset + 1, None, language.partition("@")[0])
        plural_forms = parse_plural_forms(catalog.metadata.get("Plural-Forms", "")) or plural_forms
        if match := re.search(
            r"charset=(?!CHARSET)([\w-]+)", catalog.metadata.get("Content-Type", "")
        ):
            charset = match[1]
        has_escaped_bytes = _ESCAPED_BYTES.search(text) is not None
        for entry in catalog:
            entry.linenum = line_offset + max(entry.linenum, 1)
            if has_escaped_bytes:
                _decode_escaped_bytes(context, entry, charset)
            yield entry, _extract_pairs(entry, plural_forms), is_reversed


def _decode_escaped_bytes(context: ReaderContext, entry: polib.POEntry, charset: str) -> None:
    """Decode the surrogates that `_convert_escape` left in `entry`, as bytes of `charset`."""

    def decode_text(text: str) -> str:
        return _ESCAPED_BYTES.sub(
            lambda match: match[0].encode("ascii", "surrogateescape").decode(charset), text
        )

    try:
        for name in ("msgctxt", "msgid", "msgid_plural", "msgstr"):
            if text := getattr(entry, name):
                setattr(entry, name, decode_text(text))
        entry.msgstr_plural = {
            index: decode_text(form) for index, form in entry.msgstr_plural.items()
        }
    except (UnicodeError, LookupError) as error:
        raise context.create_error(
            entry.linenum, f"the escaped bytes are not {charset}; write the characters themselves."
        ) from error


def _convert_escape(match: re.Match[str]) -> str:
    """Rewrite an escape that polib lacks. A byte above 127 becomes a surrogate."""
    octal, hexadecimal = match.groups()
    if not (octal or hexadecimal):
        return "\a" if match[0] == "\\a" else match[0]
    byte = (int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF
    return str(polib.escape(bytes([byte]).decode("ascii", "surrogateescape")))


def _extract_pairs(entry: polib.POEntry, plural_forms: PluralForms) -> list[Pair]:
    """Return the singular pair, and the plural pair if the language distinguishes it."""
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    singular_index, plural_index = plural_forms.singular_index, plural_forms.plural_index
    pairs = [(entry.msgid, entry.msgstr_plural.get(singular_index, ""))]
    if plural_index != singular_index and plural_index in entry.msgstr_plural:
        pairs.append((entry.msgid_plural, entry.msgstr_plural[plural_index]))
    return pairs


def _read_batches(context: ReaderContext) -> Iterator[tuple[int, str]]:
    """Yield (line offset, text) for batches of complete entries, since polib cannot stream."""
    line_offset, has_translation, batch = 0, False, StringIO()
    for line_number, line in enumerate(_read_po_lines(context), 1):
        if line and not _VALID_LINE.fullmatch(line):
            raise context.create_error(line_number, _SYNTAX_ERROR)
        if line.lstrip().startswith(("#", "msgctxt", "msgid ")):
            if has_translation and batch.tell() >= _BATCH_CHARACTERS:
                yield line_offset, batch.getvalue()
                line_offset, batch = line_number - 1, StringIO()
            has_translation = False
        has_translation = has_translation or line.lstrip().startswith("msgstr")
        if line.lstrip().startswith("#="):  # gettext's second kind of flag line.
            line = line.replace("#=", "#,", 1)
        elif "\\" in line and not line.lstrip().startswith("#"):
            line = _ESCAPE.sub(_convert_escape, line)
        batch.write(f"{to_single_line(line)}\n")
        if batch.tell() > _BATCH_CHARACTERS + MAX_LINE_CHARACTERS:
            message = f"this entry has over {MAX_LINE_CHARACTERS:,} characters; remove it."
            raise context.create_error(line_number, message)
    yield line_offset, batch.getvalue() + "\n"


def _read_po_lines(context: ReaderContext) -> Iterator[str]:
    for line in read_lines(context.path, resolve_encoding(context.path, context.encoding)):
        # With CR line endings, the whole file would otherwise be parsed as its first comment.
        has_cr_endings = "\r" in line and _VALID_LINE.fullmatch(line.partition("\r")[0])
        yield from line.split("\r") if has_cr_endings else [line]
