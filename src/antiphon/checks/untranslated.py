"""The `untranslated` check: the translation copies its source, or a clause of it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from antiphon.checks.base import CheckInput
from antiphon.checks.labels import is_interface_label, is_international_word
from antiphon.text.languages import get_primary_subtag, get_scripts
from antiphon.text.numbers.notation import find_copied_ordinals
from antiphon.text.spans import mask_spans

_MIN_COPIED_FRACTION = 0.8
_MIN_CLAUSE_WORDS = 6
_MIN_TITLE_WORDS = 4  # Fewer capitalized words may be a name.
_MIN_UNCASED_LETTERS = 5
_CASED_WORD = re.compile(r"[^\W\d_\u0590-\U0010ffff]+")
_QUOTATION = re.compile(r"[\"“„«「『《(（][^\"“”«»」』》)）]{0,300}[\"“”»」』》)）]")


def check_untranslated_text(pair: CheckInput) -> Iterator[str]:
    source_language, target_language = map(get_primary_subtag, pair.languages)
    words = pair.translation_words
    if source_language == target_language or not words:
        return
    source_words = set(pair.source_words)
    copied_count = sum(word in source_words for word in words)
    is_copy = copied_count >= _MIN_COPIED_FRACTION * max(len(words), len(source_words))
    if is_copy and _is_prose(pair):
        yield "the translation is a copy of the source"
    elif copied_count >= _MIN_CLAUSE_WORDS and (clause := _find_copied_clause(pair)):
        yield f'"{clause}" is copied from the source'
    elif match := next(
        find_copied_ordinals(pair.source_prose, pair.translation_prose, pair.languages), None
    ):
        yield f'the English ordinal suffix "{match[1]}" is copied from the source'


def _is_prose(pair: CheckInput) -> bool:
    """Return whether the source is prose, and not a name or a term that the glossary keeps."""
    text = pair.source_prose
    if pair.glossary:
        matches = pair.glossary.find_matches(text)
        text = mask_spans(text, [m for m in matches if text[m.start : m.end] in m.targets])
    source_scripts, target_scripts = map(get_scripts, pair.languages)
    has_common_script = not set(source_scripts).isdisjoint(target_scripts) or not target_scripts
    cased_words = _CASED_WORD.findall(text)
    uncased_count = sum(map(str.isalpha, text)) - sum(map(len, cased_words))
    if uncased_count:
        return uncased_count >= _MIN_UNCASED_LETTERS or not has_common_script
    lowercase_count = sum(map(str.islower, cased_words))
    is_sentence = text.rstrip().endswith((".", "!", "?")) and len(cased_words) > 1
    has_enough_words = len(cased_words) > 1 or not has_common_script
    return (
        is_sentence
        or text.rstrip().endswith(("ing…", "ing..."))  # a status message
        or (lowercase_count > 0 and has_enough_words)
        or len(cased_words) >= _MIN_TITLE_WORDS
        or _is_label(cased_words, pair)
    )


def _is_label(words: list[str], pair: CheckInput) -> bool:
    """Return whether there is evidence that the capitalized `words` are not a name."""
    if all(map(is_international_word, words)):
        return False
    is_english = get_primary_subtag(pair.languages[0]) == "en"
    return (is_english and is_interface_label(words)) or all(map(pair.is_common_word, words))


def _find_copied_clause(pair: CheckInput) -> str | None:
    """Return a run of mostly lowercase source words that the translation has outside quotes."""
    source_bigrams = set(pairwise(_CASED_WORD.findall(pair.source_prose)))
    run: list[str] = []
    for word in [*_CASED_WORD.findall(_QUOTATION.sub(" ", pair.translation_prose)), ""]:
        if run and (run[-1], word) not in source_bigrams:
            if (
                sum(map(str.islower, run)) >= _MIN_CLAUSE_WORDS - 1
                and len(run) >= _MIN_CLAUSE_WORDS
            ):
                return " ".join(run[: 2 * _MIN_CLAUSE_WORDS])
            run = []
        run.append(word)
    return None
