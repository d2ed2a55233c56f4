"""The target language as Office applications label it."""

from dataclasses import dataclass
from typing import Literal

from babel.core import get_global
from lxml.etree import _Element as Element

from antiphon.documents.formats.language_labels import get_direction
from antiphon.text.languages import (
    Languages,
    get_primary_subtag,
    get_script_code,
    score_language_match,
    to_language_tag,
)

_ASIAN_SCRIPTS = {"Hans", "Hant", "Jpan", "Kore"}
_COMPLEX_SCRIPTS = {
    *("Beng", "Deva", "Gujr", "Guru", "Khmr", "Knda", "Laoo", "Mlym"),
    *("Mymr", "Orya", "Sinh", "Taml", "Telu", "Thai", "Tibt"),
}
_NO_LANGUAGE_CODES = ("zxx", "x-none", "none")  # These turn off proofing.


@dataclass(frozen=True)
class TargetLocale:
    code: str  # As the user specified it.
    language: str
    region: str
    tag: str  # BCP 47, with a region, which spelling checkers need.
    # Office applications keep one language and one font for each of these.
    script_class: Literal["western", "asian", "complex"]
    new_direction: str | None  # "ltr" or "rtl", if it differs from that of the source.

    @classmethod
    def from_languages(cls, languages: Languages) -> "TargetLocale | None":
        """Return None if the target is not a known language."""
        source, code = languages
        if not (script := get_script_code(code)):
            return None
        language, subtags = get_primary_subtag(code), to_language_tag(code).split("-")[1:]
        likely_subtags = get_global("likely_subtags")
        likely = likely_subtags.get(f"{language}_{script}", likely_subtags[language])
        regions = [subtag.upper() for subtag in subtags if len(subtag) != 4]
        region = regions[0] if regions else likely.rpartition("_")[2]
        is_script_implied = get_script_code(f"{language}-{region}") == script
        tag = f"{language}-{region}" if is_script_implied else f"{language}-{script}-{region}"
        direction = get_direction(code)
        is_complex = script in _COMPLEX_SCRIPTS or direction == "rtl"
        return cls(
            code,
            language,
            region,
            tag,
            "asian" if script in _ASIAN_SCRIPTS else "complex" if is_complex else "western",
            direction if direction != get_direction(source) else None,
        )

    def replaces_label(self, label: str) -> bool:
        """Check whether the language `label` of translated text must change."""
        return label not in _NO_LANGUAGE_CODES and score_language_match(self.code, label) < 2


def set_metadata_language(root: Element, locale: TargetLocale) -> bool:
    """Set the first Dublin Core language in a part. Return whether it changed."""
    label = next(root.iter("{http://purl.org/dc/elements/1.1/}language"), None)
    if label is None or not locale.replaces_label((label.text or "").strip()):
        return False
    label.text = to_language_tag(locale.code)
    return True
