"""Glossaries and term matching."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from antiphon.text.lines import iterate_text_pairs
from antiphon.type_checks import check_argument_types

_TermPairs = Mapping[str, str] | Iterable[tuple[str, str]]
_Spellings = dict[str, dict[str, None]]  # The ordered targets of each spelling of a source term.

# Labels of controls that are function words in a sentence, where their targets do not apply.
_FUNCTION_WORD_LABEL = re.compile(
    "On|Off|In|Out|Up|Down|To|From|By|At|For|With|About|Over|Back|Before|After"
    "|Yes|No|None|All|Any|Both|Other|More|Less|And|Or|Not"
)


class TermMatch(NamedTuple):
    start: int
    end: int
    targets: tuple[str, ...]  # In the glossary's order; the first is preferred.


class TermIndex:
    """(source, target) pairs in a trie over the sources' case-folded words. Node 0 is the root."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._children: dict[tuple[int, str], int] = {}
        self._spellings: dict[int, _Spellings] = {}
        for pair in pairs:
            source, target = (" ".join(term.split()) for term in pair)
            if source and target:
                node = 0
                for word in _compile_word_pattern().findall(source):
                    edge = node, _fold_word(word)
                    node = self._children.setdefault(edge, len(self._children) + 1)
                self._spellings.setdefault(node, {}).setdefault(source, {})[target] = None

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for spellings in self._spellings.values():
            yield from ((term, target) for term in spellings for target in spellings[term])

    def find_matches(self, text: str) -> list[TermMatch]:
        """Return the whole-word term matches in `text`. Overlaps resolve leftmost-longest."""
        if not self:
            return []
        words = list(_compile_word_pattern().finditer(text))
        folded = [_fold_word(word[0]) for word in words]
        matches: list[TermMatch] = []
        first_index = 0
        while first_index < len(words):
            for last_index, spellings in reversed([*self._find_terms(folded, first_index)]):
                start, end = words[first_index].start(), words[last_index].end()
                if targets := _select_targets(spellings, text[start:end]):
                    matches.append(TermMatch(start, end, targets))
                    first_index = last_index
                    break
            first_index += 1
        return matches

    def _find_terms(self, words: list[str], first_index: int) -> Iterator[tuple[int, _Spellings]]:
        """Yield the last index and the spellings of each term that starts at `first_index`."""
        node = 0
        for index in range(first_index, len(words)):
            if not (node := self._children.get((node, words[index]), 0)):
                return
            if node in self._spellings:
                yield index, self._spellings[node]


class Glossary:
    """Source terms with their target terms. A term that is its own target is not translated."""

    @check_argument_types
    def __init__(
        self, entries: _TermPairs = (), *, forbidden: _TermPairs = (), whole_string: _TermPairs = ()
    ) -> None:
        """Index `entries`: a mapping from source to target term, or (source, target) pairs.

        Repeat a source in several pairs to accept several targets; the first is preferred.
        The pairs in `forbidden` have targets that must not translate their source. The pairs in
        `whole_string` apply only where the source term is the entire text, as on a button.
        So does an entry for a capitalized English function word, such as `On`.
        """
        pairs = list(iterate_text_pairs(entries, "entries"))
        labels = [pair for pair in pairs if _FUNCTION_WORD_LABEL.fullmatch(pair[0])]
        self.terms = TermIndex(
            pair for pair in pairs if not _FUNCTION_WORD_LABEL.fullmatch(pair[0])
        )
        self.forbidden = TermIndex(iterate_text_pairs(forbidden, "forbidden"))
        self.whole_string = TermIndex([*iterate_text_pairs(whole_string, "whole_string"), *labels])

    def __bool__(self) -> bool:
        return any((self.terms, self.forbidden, self.whole_string))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Iterate over the pairs of `entries`."""
        return iter(self.terms)

    def find_matches(self, text: str) -> list[TermMatch]:
        """Return the terms in `text`, with their acceptable targets."""
        for match in self.whole_string.find_matches(text)[:1]:
            if not any(map(str.isalnum, text[: match.start] + text[match.end :])):
                return [match]
        return self.terms.find_matches(text)


def _select_targets(spellings: _Spellings, surface_form: str) -> tuple[str, ...]:
    surface_form = " ".join(surface_form.split())
    if surface_form in spellings:
        return tuple(spellings[surface_form])
    for term in sorted(spellings, reverse=True):  # Lowercase spellings sort first.
        is_untranslated = term in spellings[term]
        # Names and acronyms are case-sensitive: `IT` does not match `it`.
        is_name = is_untranslated or any(
            map(str.isupper, "".join(word[1:] for word in term.split()))
        )
        if not is_name or sum(map(str.isupper, surface_form)) >= sum(map(str.isupper, term)):
            if is_untranslated:
                return (surface_form,)
            # The capital of `Open` → `Öffnen` may be that of a label, or of a noun or a name.
            is_recased = term[0].isupper() and surface_form[0].islower()
            lowercase = map(lowercase_initial, spellings[term]) if is_recased else ()
            return tuple(dict.fromkeys([*spellings[term], *lowercase]))
    return ()


def lowercase_initial(text: str) -> str:
    """Lowercase the first letter of `text`, unless its word has other capitals, as `PDF` has."""
    rest = text.partition(" ")[0][1:]
    return text if any(map(str.isupper, rest)) else text[:1].lower() + text[1:]


def uppercase_initial(text: str) -> str:
    """Uppercase the first letter of `text`, unless its word has a capital, as `iPhone` has."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _fold_word(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


@cache
def _compile_word_pattern() -> Any:
    """Compile the word regex. In unspaced scripts and Korean, every character is a word."""
    import regex

    katakana = r"\p{Katakana}ーｰﾞﾟ"
    unspaced = r"\p{Han}\p{Hiragana}\p{Hangul}\p{Line_Break=Complex_Context}"
    return regex.compile(
        rf"[[\p{{L}}\p{{N}}_]--[{unspaced}{katakana}]][[\w]--[{unspaced}{katakana}]]*"
        rf"|[{katakana}][{katakana}\p{{M}}]*|(?!\s)\X",
        regex.VERSION1,
    )
