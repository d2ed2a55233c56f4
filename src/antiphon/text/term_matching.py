"""Find a target term or a placeholder token in a translation."""

import re
from functools import lru_cache

from antiphon.text.spans import LETTER

_SENTENCE_START = r"""(?:^|(?<=[.!?:] )|(?<=["„“«¿¡]))"""
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
# The minimum length for a term to take an inflection.
_MIN_STEM_LENGTH = 3
_INSIDE_WORD = re.compile(f"(?<={LETTER}){LETTER}")


def find_occurrences(word: str, text: str, is_term: bool) -> list[tuple[int, int]]:
    """Find a term, possibly inflected or capitalized, or a placeholder token in `text`."""
    (stem, suffix), ranges, offset = _compile_patterns(word, is_term), [], 0
    while match := stem.search(text, offset):
        offset = match.start() + 1
        if not _INSIDE_WORD.match(text, match.start()) and suffix.match(text, match.end()):
            ranges.append(match.span())
            offset = match.end()
    return ranges


@lru_cache(maxsize=4096)
def _compile_patterns(word: str, is_term: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return separate patterns for `word` and its suffix, since `LETTER` is slow to compile."""
    forms, suffix = [re.escape(word)], ""
    if not is_term:
        forms.append(word.translate(_TO_FULL_WIDTH))
        suffix = "s?" if word.isalpha() else ""  # a plural or a genitive
    else:
        if word.split()[0].islower():
            forms.append(_SENTENCE_START + re.escape(word[0].upper() + word[1:]))
        if len(word) >= _MIN_STEM_LENGTH and word[-1].islower():
            # A longer suffix makes a compound, which is another word. Russian has `-ами`.
            is_latin = word[-1] < "\u0370"
            suffix = f"{LETTER}{{0,{2 if is_latin else 3}}}"
    suffix = f"{suffix}(?!{LETTER})" if re.match(LETTER, word[-1]) else ""
    return re.compile("|".join(forms)), re.compile(suffix)
