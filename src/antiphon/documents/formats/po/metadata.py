"""PO metadata: header fields, and the comment or flag that marks a machine translation.

An entry's `head` is all of its text before the first `msgstr`.
"""

import re
from collections.abc import Sequence

from antiphon.corpus.formats.po import MACHINE_COMMENT
from antiphon.documents.formats.attributes import set_utf8_charset
from antiphon.documents.formats.language_labels import is_other_language
from antiphon.documents.formats.po.parser import split_flags
from antiphon.text.languages import get_scripts
from antiphon.text.lines import to_single_line
from antiphon.text.plurals import get_default_plural_rule, parse_plural_forms
from antiphon.text.warnings import TranslationWarning

_FLAG_LINE = re.compile(r"(?m)^[ \t]*#,(.*)\n")
_WARNING_PREFIX = "Machine translation warning"
_FLAG_POSITION = re.compile(r"(?m)^(?=[ \t]*(?:#\||msg))")


def get_header_field(header: str, name: str) -> str:
    match = re.search(rf"(?im)^{name}:(.*)", header)
    return match[1].strip() if match else ""


def _set_header_field(header: str, name: str, value: str) -> str:
    line = f"{name}: {value}"
    header, match_count = re.subn(rf"(?im)^{name}:.*", lambda _: line, header)
    return header if match_count else "".join(f"{row}\n" for row in [*header.splitlines(), line])


def update_header(header: str, language: str, has_plurals: bool, has_translations: bool) -> str:
    """Set the language, charset and plural rule of `header` for the target `language`."""
    declared = get_header_field(header, "Language")
    is_foreign = is_other_language(declared, language)
    if (is_foreign or not declared) and get_scripts(language):
        header = _set_header_field(header, "Language", language.replace("-", "_"))
    if is_foreign and get_header_field(header, "Language-Team"):
        header = _set_header_field(header, "Language-Team", "none")
    # Fill a template's placeholders as msginit does; `msgfmt --check` warns about them.
    for name, placeholder, value in (
        ("PO-Revision-Date", "YEAR-", get_header_field(header, "POT-Creation-Date")),
        ("Last-Translator", "FULL NAME", "Automatically generated"),
        ("Language-Team", "LANGUAGE", "none"),
    ):
        if value and not declared and get_header_field(header, name).startswith(placeholder):
            header = _set_header_field(header, name, value)
    content_type = get_header_field(header, "Content-Type")
    if set_utf8_charset(content_type) != content_type or "charset" not in content_type:
        header = _set_header_field(header, "Content-Type", "text/plain; charset=UTF-8")
    rule = get_header_field(header, "Plural-Forms")
    # A template's rule is for the source language. A rule that translations depend on is kept.
    is_stale = is_foreign or not (declared or has_translations)
    if (has_plurals or rule) and (is_stale or parse_plural_forms(rule) is None):
        header = _set_header_field(header, "Plural-Forms", get_default_plural_rule(language))
    return header


def mark_machine_translation(head: str, fuzzy: bool, warnings: Sequence[TranslationWarning]) -> str:
    """Add the fuzzy flag to `head` if `fuzzy` or with `warnings`, or else the comment."""
    if not fuzzy and not warnings:
        return f"# {MACHINE_COMMENT}\n{head}"
    comments = (
        f"# {_WARNING_PREFIX} ({warning.code}): {to_single_line(warning.message)}\n"
        for warning in dict.fromkeys(warnings)
    )
    head = "".join(comments) + remove_fuzzy_flag(head)
    if _FLAG_LINE.search(head):
        return _FLAG_LINE.sub(r"#, fuzzy,\1\n", head, count=1)
    return _FLAG_POSITION.sub("#, fuzzy\n", head, count=1)


def remove_machine_comment(head: str) -> str:
    return re.sub(rf"(?m)^# (?:{MACHINE_COMMENT}\r?|{_WARNING_PREFIX} .*)\n", "", head)


def remove_fuzzy_flag(head: str) -> str:
    def format_other_flags(line: re.Match[str]) -> str:
        flags = [
            flag.strip() for flag in re.sub(r"(?<![\w-])fuzzy(?![\w-])", "", line[2]).split(",")
        ]
        if "fuzzy" not in split_flags(line[2]):
            return line[0]
        return f"{line[1]} {', '.join(filter(None, flags))}\n" if any(flags) else ""

    return re.sub(r"(?m)^[ \t]*(#[,=!])(.*)\n", format_other_flags, head)
