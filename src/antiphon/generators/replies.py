"""Extraction of the translation from a language model's reply."""

import re

from antiphon.generators.refusals import TRANSLATION_WORD, is_refusal
from antiphon.text.language_id import compute_log_odds, is_identifiable
from antiphon.text.languages import Languages, get_language_names

_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_FENCE = re.compile(r"```[\w-]*|[-*_=]{3,}")
_ACKNOWLEDGMENT = r"(?:sure|certainly|of course|okay|ok|absolutely|no problem|gerne?|好的)"
_PREAMBLE = re.compile(
    rf"{_ACKNOWLEDGMENT}\W*$|(?:{_ACKNOWLEDGMENT}|here|below|I['’]d|I['’]ll)\b.*{TRANSLATION_WORD}",
    re.IGNORECASE,
)
# `The German translation of "..." is "..."`, with the translation in group 1.
_QUOTED_ANSWER = re.compile(
    r".*\b(?:translation\b.*\b(?:is|would be)|translate[sd] (?:in)?to\b.*?):? "
    r"[\"“„«](.+)[\"”“»]\.?",
    re.IGNORECASE,
)
_COMMENT = (
    r"(?:note|explanation|alternativ\w+|literal\w*|hinweis|anmerkung|nota|remarque|注意?)\b"
    r"|let me know|I hope this|hope (?:this|that) helps|feel free|this translat|translated from"
)
_COMMENT_LINE = re.compile(rf"\W*(?:{_COMMENT})", re.IGNORECASE)
_BRACKETED_COMMENT = re.compile(rf"\s*[(（\[](?:{_COMMENT}).*[)）\]]\.?$", re.IGNORECASE)
_CLOSING_SENTENCE = re.compile(
    r"(?<=[.!?\"”“。])\s+(?:Note:|Let me know if|(?:I h|H)ope (?:this|that) helps).*"
)
_LABEL = re.compile(r"([^:：]{1,200})[:：]\**\s*(.*)")
_QUOTES = "\"'“”„«»‘’「」『』"
_WRAPPERS = ('""', "''", "“”", "„“", "«»", "「」", "**", "``")
_SENTENCE_END = re.compile(r"[.!?。！？][\"”“»」)]*$")
# A longer reply, in UTF-8 bytes, answers or continues the source. Indic scripts take 3 per letter.
_MAX_LENGTH_RATIO, _SPARE_BYTES = 5, 60
# Language identification is unreliable on fewer bytes, and on lists of names at lower log-odds.
_MIN_IDENTIFIABLE_BYTES, _MAX_LANGUAGE_LOG_ODDS = 40, 12.0


def extract_translation(reply: str, source: str, languages: Languages) -> str | None:
    """Return the translation of the one-line `source` in `reply`, or None if there is none.

    Reasoning, preambles, labels, added quotation marks and comments are removed. A rule applies
    only if `source` lacks the corresponding punctuation, so that translated text is kept.
    """
    lines = [line.strip() for line in _REASONING.sub("", reply).splitlines()]
    lines = [line for line in lines if line and not _FENCE.fullmatch(line)]
    if not lines or is_refusal(lines[0], source, languages[1]):
        return None
    while len(lines) > 1 and _is_preamble(lines[0], source, languages):
        # A name translates to itself, so a copy of the source may be the translation.
        if lines[0] == source and _is_postamble(lines[1], languages):
            break
        del lines[0]
    text = _remove_label(lines[0], source, languages[1])
    for line in lines[1:]:
        # Join a sentence that was wrapped. Anything after a complete sentence is a comment.
        if _SENTENCE_END.search(text) or not _SENTENCE_END.search(source):
            break
        if _COMMENT_LINE.match(line) or _LABEL.match(line):
            break
        text += " " + line
    text = _remove_wrappers(_remove_comment(text, source), source)
    return text if _is_plausible(text, source, languages[1]) else None


def _is_preamble(line: str, source: str, languages: Languages) -> bool:
    """Return whether `line`, which is not the last, introduces the translation."""
    if line == source or _has_added_colon(line, source):
        return True
    if (match := _LABEL.match(line)) and match[2] == source:
        return match[1].strip("* ").casefold() in get_language_names(languages[0])
    # For the source `Sure!`, such words are the translation.
    return bool(_PREAMBLE.match(line)) and (len(source.split()) > 2 or len(line.split()) > 2)


def _is_postamble(line: str, languages: Languages) -> bool:
    """Return whether `line`, which is not the first, is a comment or an invented next source."""
    match = _LABEL.match(line)
    is_source = match and match[1].casefold() in get_language_names(languages[0])
    return bool(is_source or _COMMENT_LINE.match(line))


def _has_added_colon(line: str, source: str) -> bool:
    return line.rstrip("*").endswith((":", "：")) and not source.endswith((":", "："))


def _remove_label(text: str, source: str, target_language: str) -> str:
    match = _QUOTED_ANSWER.fullmatch(text)
    if match and source in text:
        return match[1]
    if re.search(TRANSLATION_WORD, source, re.IGNORECASE):
        return text  # What looks like a label may be the subject of the sentence.
    if match:
        return match[1]
    if _count_colons(text) > _count_colons(source) and (match := _LABEL.match(text)):
        label = match[1].casefold()
        if re.search(TRANSLATION_WORD, label) or re.match(rf"{_ACKNOWLEDGMENT}\W+here", label):
            return match[2]
        if label.strip("*# ").removeprefix("in ") in get_language_names(target_language):
            return match[2]
    return text


def _count_colons(text: str) -> int:
    return text.count(":") + text.count("：")


def _remove_comment(text: str, source: str) -> str:
    if not re.search(r"[(（\[]", source):
        text = _BRACKETED_COMMENT.sub("", text)
    has_several_clauses = re.search(r"[.!?。！？:：;；].", source)
    return text if has_several_clauses else _CLOSING_SENTENCE.sub("", text)


def _remove_wrappers(text: str, source: str) -> str:
    if source[:1] in _QUOTES + "*`" or source[-1:] in _QUOTES:
        return text
    while text[:1] + text[-1:] in _WRAPPERS and len(text) > 2:
        inner = text[1:-1]
        # In `"A" and "B"`, the outer marks are not a pair.
        if text[0] in inner.strip("*") and text[0] != "'":
            break
        text = inner.strip()
    return text


def _is_plausible(text: str, source: str, target_language: str) -> bool:
    byte_count = len(text.encode())
    if not 0 < byte_count <= _MAX_LENGTH_RATIO * len(source.encode()) + _SPARE_BYTES:
        return False
    if is_refusal(text, source, target_language):
        return False
    # Names and quotations that were copied from the source say nothing about the language.
    new_text = " ".join(word for word in text.split() if word not in source)
    if len(new_text.encode()) < _MIN_IDENTIFIABLE_BYTES or not is_identifiable(target_language):
        return True
    return bool(compute_log_odds([new_text], target_language)[0] <= _MAX_LANGUAGE_LOG_ODDS)
