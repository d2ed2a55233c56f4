"""Matching of the requested languages to those that a checkpoint declares."""

from collections.abc import Mapping

from antiphon.errors import AntiphonError
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.text.languages import get_primary_subtag, get_script_code, to_language_tag

# Members of the macrolanguages that OPUS-MT declares, unless CLDR treats them as aliases.
_MACROLANGUAGE_MEMBERS = {
    "ar": {"acm", "afb", "apc", "arq", "ary", "arz"},
    "ms": {"id", "min", "zlm"},
    "no": {"nn"},
    "sr": {"bs", "hr"},  # CLDR's alias for `hbs`
    "zh": {"gan", "lzh", "nan", "wuu", "yue"},
}


def find_language_tag(checkpoint: Checkpoint, language: str, tags: Mapping[str, str]) -> str:
    """Return the tag token for `language`. `tags` maps the checkpoint's language codes to tags.

    A tag for another region is accepted, but one for another script is not, unless `language` has
    neither subtag. Of equally good tags, the first is returned.
    """
    if language in tags:
        return tags[language]
    requested = to_language_tag(language)
    script, region = _get_script(requested), _get_region(requested)
    bcp47_codes = {code: to_language_tag(code) for code in tags}
    same_language = [
        code
        for code, bcp47_code in bcp47_codes.items()
        if get_primary_subtag(bcp47_code) == get_primary_subtag(requested)
    ]
    matches = [code for code in same_language if _get_script(bcp47_codes[code]) == script]
    if not matches and "-" not in requested and len(same_language) == 1:
        matches = same_language
    if not matches:
        available = dict.fromkeys(bcp47_codes[code] for code in same_language or tags)
        raise AntiphonError(
            f"{checkpoint.name} has no language tag for {language}; use one of the codes "
            f"{', '.join(available)}."
        )

    def rank_code(code: str) -> tuple[bool, bool, bool]:
        tag_region = _get_region(bcp47_codes[code])
        # Prefer an explicit script: beside `cmn_Hans` and `cmn_Hant`, OPUS uses `cmn` for neither.
        return tag_region == region, not tag_region, code.endswith(f"_{script}")

    return tags[max(matches, key=rank_code)]


def is_declared_language(declaration: str, language: str) -> bool:
    """Return whether OPUS-MT's `declaration`, such as `eng` or `fr+es`, can include `language`.

    The members of a group, such as `roa` or `mul`, are unknown, so a group includes any language.
    """
    requested = get_primary_subtag(to_language_tag(language))
    for code in map(to_language_tag, declaration.split("+")):
        declared = get_primary_subtag(code)
        is_group = not get_script_code(code) or declaration.isupper() or declaration.count("_") > 1
        if is_group or requested in {declared, *_MACROLANGUAGE_MEMBERS.get(declared, ())}:
            return True
    return False


def _get_script(code: str) -> str:
    script = get_script_code(code)
    return "Kore" if script == "Hang" else script  # NLLB and OPUS label Korean as Hangul


def _get_region(code: str) -> str | None:
    return next((subtag for subtag in code.split("-")[1:] if len(subtag) < 4), None)
