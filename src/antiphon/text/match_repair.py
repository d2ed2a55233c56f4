"""Adapting a translation memory entry to a source that differs from it only in form.

Each step returns None unless its result is certain for the target language.
"""

import re
import unicodedata
from typing import NamedTuple

from antiphon.text.languages import Languages, get_primary_subtag

_TAG = r"<[^<>]*>"
_NON_LETTERS = re.compile(rf"{_TAG}|[\W\d_]")
_ENCLOSED_TEXT = re.compile(r"(<(\w+)(?:\s[^<>]*)?>)(.+)(</\2>)")
_ACCELERATOR = re.compile(r"[_&](?=[^\W\d_])(?!\w+;)")
_APPENDED_ACCELERATOR = re.compile(r" ?[(（][_&][A-Za-z0-9][)）]")
# French puts a space before some of these. A question mark changes the grammar, so it is absent.
_ENDING = re.compile(r"[ \xa0\u202f]?(?:\.\.\.|[.!:…。！：])$")
_FULL_WIDTH_ENDINGS = {".": "。", "!": "！", ":": "："}
_SYNTAX = re.compile(r"[%{}<>&$\\`@/_]|\w\.\w")
# An integer that is not part of a decimal, time, ordinal, identifier or placeholder.
_INTEGER = re.compile(r"(?<![!-'*-~])(?<!\d)([1-9][0-9]{0,5})(?![\dA-Za-z_}つ]|[.,:/'’-]\w)")
# Shorter words may be abbreviations with their own period, or acronyms if uppercase.
_MAX_ABBREVIATION_LETTERS, _MAX_ACRONYM_LETTERS = 6, 4
_ALPHABETS = ("LATIN", "CYRILLIC", "GREEK")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA")
# In these languages and Korean, neighboring words depend on how a number is pronounced.
_SANDHI_LANGUAGES = {"br", "cy", "eu", "ga", "gd", "hu", "lb", "mt"}
# Articles and prepositions that do: `a 7` but `an 8`, Italian `il 7` but `l'8`.
_SANDHI_WORDS = {
    "": {"a", "an"},
    "en": {"a", "an"},
    "it": {"il", "i", "gli", "del", "dei", "degli", "al", "ai", "agli", "dal", "nel", "sul"},
    "ca": {"el", "de", "del", "al"},
    **{language: {"v", "ve", "vo", "z", "ze", "zo", "s", "se", "so"} for language in ("cs", "sk")},
}
# If the languages are unknown, a number must keep its plural category in all of these.
_DEFAULT_PLURAL_LANGUAGES = ("ar", "cs", "he", "lt", "lv", "pl", "ro", "ru", "sl")


class _Parts(NamedTuple):
    """A string as `opening_tags + text + ending + closing_tags`, without its accelerator."""

    opening_tags: str
    text: str
    ending: str
    closing_tags: str
    accelerator: str  # The marker and its letter, such as `_C`, or empty.


def compute_repair_key(text: str) -> str:
    """Return a key that is equal for any two sources that `repair_match` can reconcile."""
    return _NON_LETTERS.sub("", text).casefold()


def repair_match(
    source: str, entry_source: str, entry_target: str, languages: Languages | None
) -> str | None:
    """Derive the translation of `source` from that of `entry_source`, or return None."""
    source_language, language = (get_primary_subtag(code) for code in languages or ("", ""))
    new, old = _split_parts(source), _split_parts(entry_source)
    target = _split_parts(entry_target, old.accelerator[:1])
    if target.opening_tags != old.opening_tags or not compute_repair_key(target.text):
        return None
    new_pieces, old_pieces = _INTEGER.split(new.text), _INTEGER.split(old.text)
    if len(new_pieces) != len(old_pieces):
        return None
    text: str | None = target.text
    if new_pieces[::2] != old_pieces[::2]:
        new_words, old_words = "0".join(new_pieces[::2]), "0".join(old_pieces[::2])
        text = _repair_case(new_words, old_words, target.text, source_language, language)
    if text and new_pieces[1::2] != old_pieces[1::2]:
        text = _replace_numbers(new_pieces[1::2], old_pieces[1::2], text, language)
    if text and new.accelerator:
        text = _insert_accelerator(new.accelerator, text)
    ending = _repair_ending(new, old, target, language)
    if text is None or ending is None:
        return None
    return new.opening_tags + text + ending + new.closing_tags


def _split_parts(text: str, marker: str | None = None) -> _Parts:
    """Split a source, or a target whose source has the accelerator `marker` (or "" for none)."""
    opening_tags = closing_tags = accelerator = ""
    while (tags := _ENCLOSED_TEXT.fullmatch(text)) and tags[4] not in tags[3]:
        opening_tags, text, closing_tags = opening_tags + tags[1], tags[3], tags[4] + closing_tags
    if marker:
        text = _APPENDED_ACCELERATOR.sub("", text)
    if len(matches := list(_ACCELERATOR.finditer(text))) == 1:
        index = matches[0].start()
        label = text[:index] + text[index + 1 :]
        # Otherwise it may be part of an identifier or a name: `_id`, `User_Name`, `R&D`.
        is_in_name = text[index - 1 : index].isalpha() and text[index + 1].isupper()
        if text[index] == marker or (marker is None and label[0].isupper() and not is_in_name):
            accelerator, text = text[index : index + 2], label
    ending = match[0] if (match := _ENDING.search(text)) else ""
    return _Parts(opening_tags, text.removesuffix(ending), ending, closing_tags, accelerator)


def _get_script(text: str) -> str:
    """Return the first word of the Unicode name of the last letter in `text`."""
    letters = compute_repair_key(text)
    return unicodedata.name(letters[-1], "").partition(" ")[0]


def _repair_case(
    new: str, old: str, target: str, source_language: str, language: str
) -> str | None:
    if new == old.upper():
        is_acronym = sum(map(str.isalpha, new)) <= _MAX_ACRONYM_LETTERS
        # Greek, Georgian and Irish do not capitalize letter by letter. Turkish `i` becomes `İ`.
        has_special_rules = _get_script(target) in ("GREEK", "GEORGIAN") or language == "ga"
        if is_acronym or has_special_rules or _SYNTAX.search(target):
            return None
        if "i" in target and not language:
            return None
        return (target.replace("i", "İ") if language in ("tr", "az") else target).upper()
    new_words, old_words = new.split(" "), old.split(" ")
    # Elsewhere a capital changes the meaning: German `Sie` and `sie`, English `May` and `may`.
    if source_language not in ("", "en") or len(new_words) < 2 or _SYNTAX.search(new):
        return None
    if [_capitalize_initial(word) for word in new_words] != [
        _capitalize_initial(word) for word in old_words
    ]:
        return None
    if not (new_words[1:] == old_words[1:] or _is_title(new_words) or _is_title(old_words)):
        return None
    if new[0] == old[0] or target[0].lower() == target[0].upper():
        return target
    first_word = target.split()[0]
    # Lowercasing would be wrong for a noun or a name, and uppercasing for `iPhone`.
    can_capitalize = new[0].isupper() and (first_word.islower() or first_word.istitle())
    return (
        _capitalize_initial(target)
        if can_capitalize and language not in ("tr", "az", "nl")
        else None
    )


def _capitalize_initial(text: str) -> str:
    return text[:1].upper() + text[1:]


def _is_title(words: list[str]) -> bool:
    return not any(word[0].islower() for word in words if len(word) > 3 or word == words[-1])


def _replace_numbers(new: list[str], old: list[str], target: str, language: str) -> str | None:
    from babel import Locale, localedata

    pieces = _INTEGER.split(target)
    # The target must have exactly the source's numbers, or one may be spelled out or converted.
    if sorted(re.findall(r"\d+", target)) != sorted(old) or sorted(pieces[1::2]) != sorted(old):
        return None
    if language in _SANDHI_LANGUAGES or _get_script(target) == "HANGUL":
        return None
    if language and not localedata.exists(language):
        return None
    plural_rules = [Locale(code).plural_form for code in [language] if code] or [
        Locale(code).plural_form for code in _DEFAULT_PLURAL_LANGUAGES
    ]
    indices = {number: 2 * position + 1 for position, number in enumerate(pieces[1::2])}
    for new_number, old_number in zip(new, old, strict=True):
        if new_number == old_number:
            continue
        previous_words = pieces[indices[old_number] - 1].lower().split()
        if (
            old.count(old_number) > 1
            or "1" in (new_number, old_number)  # French has `1er`, and Japanese `1日` is ambiguous.
            or (len(new_number) > 3 and len(new_number) != len(old_number))  # It may need grouping.
            or any(rule(int(new_number)) != rule(int(old_number)) for rule in plural_rules)
            or not _SANDHI_WORDS.get(language, set()).isdisjoint(previous_words[-1:])
        ):
            return None
        pieces[indices[old_number]] = new_number
    return "".join(pieces)


def _insert_accelerator(accelerator: str, text: str) -> str | None:
    marker, letter = accelerator[0], accelerator[1]
    script = _get_script(text)
    if marker in text or _SYNTAX.search(text):
        return None
    if script in (*_UNSPACED_SCRIPTS, "HANGUL"):
        return f"{text}({marker}{letter.upper()})"
    match = re.search(rf"(?i)\b{letter}", text) or re.search(r"[^\W\d_]", text)
    if match is None or script not in _ALPHABETS:
        return None
    return text[: match.start()] + marker + text[match.start() :]


def _repair_ending(new: _Parts, old: _Parts, target: _Parts, language: str) -> str | None:
    """Return the punctuation that replaces `target.ending`."""
    new_ending, old_ending, target_ending = (
        unicodedata.normalize("NFKC", parts.ending).strip().replace("。", ".")
        for parts in (new, old, target)
    )
    if new_ending == old_ending:
        return target.ending
    script = _get_script(target.text)
    is_unspaced = script in _UNSPACED_SCRIPTS
    if target_ending != old_ending or not (new.text[-1].isalnum() and target.text[-1].isalnum()):
        return None
    if "!" in (new_ending, old_ending) and language in ("", "es", "gl", "ast"):
        return None  # The position of `¡` depends on the sentence.
    if (
        "." in (new_ending, old_ending)
        and " " not in new.text
        and _get_script(new.text) in _ALPHABETS
    ):
        return None  # `No.` is not `No`.
    last_word = target.text.split()[-1]
    may_be_abbreviation = "." in last_word or (
        len(last_word) <= _MAX_ABBREVIATION_LETTERS and not last_word.isupper()
    )
    if old_ending == "." and script in _ALPHABETS and may_be_abbreviation:
        return None
    if new_ending in ("", "..."):
        return new.ending.strip()
    if is_unspaced:
        return _FULL_WIDTH_ENDINGS[new_ending]
    if script not in (*_ALPHABETS, "HANGUL") or (new_ending == ":" and not language):
        return None
    return "\xa0" * (language == "fr" and new_ending != ".") + new_ending
