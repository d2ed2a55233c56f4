"""Sentence boundary detection."""

import re
from functools import cache

import regex
import sentencex

from antiphon.text.languages import get_primary_subtag

# sentencex takes quadratic time on some input, so it is called on windows of this length.
_WINDOW_CHARACTERS = 2000
# No boundary is possible if only the last character can end a sentence.
_UNPUNCTUATED_TEXT = re.compile(r"[\w ,、，'-]*+.?")
# Boundaries that sentencex reports inside a sentence.
_FALSE_BOUNDARIES = (
    r"(?<=\bMs\. )|(?<=\b[A-Z]\.)[A-Z]\.|(?<=\b[ap]\.m\. )[A-Z]{2,4}\b",  # Ms. Lee, O.K., 7 p.m. ET
    r'(?<=[A-Z][^.?!]{0,200}[?!]["”]? )[a-z]',  # "Why?" she asked
    r"(?<=[」』”])(?:と|って|の|を)",  # a particle after a quotation
    r"[,、，)）]",
    # A capitalized word without a vowel, except `Hmm`, and an Arabic or Hebrew initial.
    r"(?<=\b(?!Hm|Mm|Sh|Ps|Br)[B-DF-HJ-NP-TVWZ][b-df-hj-np-tv-xz]{1,4}\. )",
    r"(?<=(?<![\w'])[\p{Arabic}\p{Hebrew}]\. ?)",
    # One syllable, in scripts that normally end a sentence with a danda or a space.
    r"(?<=(?<!\w)[[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Thai}]&&\p{L}]\p{M}*\. ?)",
)
# sentencex continues a sentence before a digit or a lowercase letter, even after `。`. This finds
# those boundaries, except within a number (`3。5`), a name (`Yahoo！mail`), quotes or brackets.
_FULL_WIDTH_BOUNDARY = regex.compile(
    r"(?:(?<!\d)。|。(?!\d)|(?<![A-Za-z])[！？]) *(?=[\d\p{Ll}])(?<![「『（“(][^」』）”)]{0,200})"
)
# Abbreviations that sentencex lacks and that precede a name or a number, ignoring case.
_ABBREVIATIONS = {
    "bn": "মো প্রফে",
    "de": "abb abs anm kap tab",
    "el": "βλ σελ αρ",
    "en": "approx",
    "es": "avda pág",
    "fi": "ks esim",
    "fr": "mme mlle mmes",
    "he": "פרופ עמ",
    "hi": "प्रो श्री श्रीमती",
    "hu": "ún ld",
    "id": "prof ibu hlm",
    "mr": "प्रा श्री सौ",
    "nl": "mevr dhr bijv",
    "pl": "zob por",
    "pt": "av pág",
    "ro": "str dna prof",
    "sv": "t.ex bl.a",
    "ta": "திரு திருமதி டாக்டர்",
    "th": "ดร น.ส",
    "tr": "bkz doç av prof yrd cad sok örn",
    "vi": "ts tp gs pgs ths",
}
# In these languages, a period after a small number marks an ordinal or a list item.
_ORDINAL_PERIOD_LANGUAGES = "cs da de et fi hr hu is ja lv nb nn no pl sk sl sr tr zh"
_AFTER_ORDINAL = r"(?<=(?<![\d.,:-])\d\d?\. ?)"


def find_sentence_starts(text: str, language: str) -> list[int]:
    """Return the character offset of each sentence after the first."""
    if _UNPUNCTUATED_TEXT.fullmatch(text):
        return []
    # sentencex 1.0 panics on some multibyte spaces, as in `Y\xa0.`
    text, language = re.sub(r"\s", " ", text), get_primary_subtag(language)
    # It would take the apostrophe in `‘em … we’re` for the end of a quotation, and not split that.
    text = re.sub(r"(?<=[A-Za-z])’(?=[a-z])", "ʼ", text) if "‘" in text else text
    starts: list[int] = []
    start = 0
    while start < len(text):
        sentences = sentencex.get_sentence_boundaries(
            language, text[start : start + _WINDOW_CHARACTERS]
        )
        window_starts = [start + sentence["start_index"] for sentence in sentences[1:]]
        starts += window_starts
        if start + _WINDOW_CHARACTERS >= len(text):
            break
        # The window's last sentence may be truncated, so the next window starts with it.
        start = (
            window_starts[-1]
            if window_starts and window_starts[-1] > start
            else start + _WINDOW_CHARACTERS
        )
    starts += (match.end() for match in _FULL_WIDTH_BOUNDARY.finditer(text))
    return [
        start
        for start in sorted(set(starts))
        if not _compile_false_boundary_pattern(language).match(text, start)
    ]


@cache
def _compile_false_boundary_pattern(language: str) -> regex.Pattern[str]:
    language_patterns = [_AFTER_ORDINAL] if language in _ORDINAL_PERIOD_LANGUAGES.split() else []
    if words := _ABBREVIATIONS.get(language, "").split():
        language_patterns.append(rf"(?<=(?<!\w)(?i:{'|'.join(map(regex.escape, words))})\. )")
    return regex.compile("|".join([*_FALSE_BOUNDARIES, *language_patterns]), regex.VERSION1)
