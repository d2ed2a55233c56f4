"""The language codes that documents declare."""

import re
from typing import TYPE_CHECKING

from antiphon.text.languages import (
    get_primary_subtag,
    get_script_code,
    get_scripts,
    score_language_match,
    to_language_tag,
)

if TYPE_CHECKING:
    from antiphon.documents.formats.base import DocumentContext

# The ends of POSIX locale modifiers, as in `sr@latin` and `sr@ijekavianlatin`.
_MODIFIER_SCRIPTS = {
    "Latn": "latin|latn|iqtelif",
    "Cyrl": "cyrillic|cyrl",
    "Deva": "devanagari",
    "Arab": "arabic",
    "Shaw": "shaw",
}

_RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Nkoo", "Syrc", "Thaa"}


def is_other_language(declared: str | None, language: str) -> bool:
    """Check whether `declared` and `language` are both known codes, and do not match."""
    code = _parse_locale(declared or "")
    are_known = bool(get_scripts(code) and get_scripts(language))
    return are_known and not score_language_match(language, code)


def find_label_conflict(
    declared: str | None, context: "DocumentContext", translation_count: int
) -> str | None:
    """Return why a file with the target language `declared` must not be filled, if it must not.

    `translation_count` is its number of existing translations.
    """
    code, (source, target) = _parse_locale(declared or ""), context.languages
    scripts = get_script_code(code), get_script_code(target)
    is_same_language = get_primary_subtag(code) == get_primary_subtag(target)
    if is_same_language and all(scripts) and scripts[0] != scripts[1]:
        return (
            f"the target language is {declared}, in the script {scripts[0]}, but this system "
            f"writes {target}, in {scripts[1]}. Use another system, or correct the label."
        )
    # A template may be labeled with its source language.
    is_template = not translation_count and not is_other_language(declared, source)
    if context.is_in_place and is_other_language(declared, target) and not is_template:
        return (
            f"the target language is {declared}, but this system translates into {target}, so "
            "filling the file in place would replace its translations. Correct the label if it "
            "is wrong, or write to another --output."
        )
    return None


def _parse_locale(label: str) -> str:
    """Convert a POSIX locale such as `sr_RS.UTF-8@latin` to a language code: `sr-Latn`."""
    locale, _, modifier = label.strip().partition("@")
    code = locale.partition(".")[0]
    for script, pattern in _MODIFIER_SCRIPTS.items():
        if re.search(f"(?i)({pattern})$", modifier):
            return f"{re.split('[-_]', code)[0]}-{script}"
    return to_language_tag(code)


def get_direction(language: str) -> str:
    return "rtl" if _RIGHT_TO_LEFT_SCRIPTS.intersection(get_scripts(language)[:1]) else "ltr"


def format_relabel_warning(name: str, translation_count: int, language: str, location: str) -> str:
    """Report that translations which are not in the target `language` moved to `location`."""
    return (
        f"{name} has {translation_count:,} translations into a language other than {language}. "
        f"They were moved to {location}."
    )
