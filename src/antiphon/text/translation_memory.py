"""A translation memory with exact, repaired and near matches."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from antiphon.errors import AntiphonError
from antiphon.text.languages import Languages
from antiphon.text.lines import iterate_text_pairs, to_single_line, validate_sentences
from antiphon.text.match_repair import compute_repair_key, repair_match
from antiphon.text.near_matches import NearMatch, NearMatchIndex
from antiphon.type_checks import check_argument_types

# The separators of compiled gettext catalogs: between plural forms, and after a context.
PLURAL_SEPARATOR, CONTEXT_SEPARATOR = "\0", "\x04"
# Limits on the entries that a lookup tries to repair.
_MAX_REPAIR_CANDIDATES, _MAX_REPAIR_CHARACTERS = 16, 1000


class TranslationMemory:
    """Source segments with their translations. The last entry for a source takes precedence."""

    @check_argument_types
    def __init__(
        self,
        pairs: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        languages: Languages | None = None,
    ) -> None:
        """Index `pairs`: a mapping from source to translation, or (source, translation) pairs.

        `languages` (source, target) select the typography and plural rules of repaired matches.
        """
        self._languages = languages
        self._targets = {
            unicodedata.normalize("NFC", source): target
            for source, target in iterate_text_pairs(pairs, "pairs")
            if source.strip() and target.strip()
        }
        for source, target in list(self._targets.items()):
            self._targets.setdefault(_collapse_whitespace(source), to_single_line(target).strip())

    def __len__(self) -> int:
        return len(self._targets)

    @check_argument_types
    def get(self, source: str, context: str | None = None) -> str | None:
        """Return the translation of `source`, or None.

        Matching is exact, apart from Unicode normalization and whitespace within a line. An entry
        for `context` takes precedence. Without an exact match, an entry is adapted if it differs
        only in case, final punctuation, an accelerator, enclosing tags or a number.
        """
        source = unicodedata.normalize("NFC", source)
        if context is not None and (
            target := self._targets.get(context + CONTEXT_SEPARATOR + source)
        ):
            return target
        if target := self._targets.get(source):
            return target
        stripped = source.strip()
        if "\n" in stripped:
            return None
        line = _collapse_whitespace(stripped)
        target = self._targets.get(line) or self._find_repaired_match(line)
        return target and source.replace(stripped, target.strip(), 1)

    def has_entry(self, source: str, context: str | None = None) -> bool:
        """Return whether an entry has exactly the text `source`, so that it needs no repair."""
        return source in self._targets or f"{context}{CONTEXT_SEPARATOR}{source}" in self._targets

    @check_argument_types
    def find_near_matches(
        self, source: str, limit: int = 3, min_similarity: float = 0.75
    ) -> list[NearMatch]:
        """Return up to `limit` entries whose sources resemble `source`, most similar first."""
        if limit < 1 or not 0 < min_similarity <= 1:
            raise AntiphonError(
                f"Expected limit >= 1 and 0 < min_similarity <= 1, but got {limit} and "
                f"{min_similarity}."
            )
        line = _collapse_whitespace(unicodedata.normalize("NFC", source))
        return self._near_match_index.find_matches(line, limit, min_similarity)

    def _find_repaired_match(self, line: str) -> str | None:
        """Return the translation that the repairable entries agree on, or None."""
        if not self._targets or len(line) > _MAX_REPAIR_CHARACTERS or not _is_plain_line(line):
            return None
        targets = {
            repair_match(line, source, self._targets[source].strip(), self._languages)
            for source in self._sources_by_repair_key.get(compute_repair_key(line), ())
        } - {None}
        return targets.pop() if len(targets) == 1 else None

    @cached_property
    def _sources_by_repair_key(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for source in reversed(self._targets):
            if len(source) <= _MAX_REPAIR_CHARACTERS and _is_plain_line(source):
                sources = index.setdefault(compute_repair_key(source), [])
                if len(sources) < _MAX_REPAIR_CANDIDATES:
                    sources.append(source)
        index.pop("", None)
        return index

    @cached_property
    def _near_match_index(self) -> NearMatchIndex:
        return NearMatchIndex(
            {source: target for source, target in self._targets.items() if _is_plain_line(source)}
        )

    @check_argument_types
    def translate(
        self, sources: Iterable[str], otherwise: Callable[[list[str]], list[str]]
    ) -> list[str]:
        """Return one line per source. Sources without a match go to `otherwise`, in one call."""
        lookups = [(source, self.get(source)) for source in validate_sentences(sources)]
        misses = [source for source, target in lookups if target is None]
        translations = list(otherwise(misses))
        if len(translations) != len(misses):
            raise AntiphonError(
                f"`otherwise` returned {len(translations):,} translations for {len(misses):,} "
                "sources; it must return a list with one translation per source."
            )
        fallback_translations = iter(translations)
        return [
            next(fallback_translations) if target is None else to_single_line(target)
            for _, target in lookups
        ]


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _is_plain_line(source: str) -> bool:
    """Return whether `source` has collapsed whitespace, and neither a context nor plural forms."""
    has_separator = PLURAL_SEPARATOR in source or CONTEXT_SEPARATOR in source
    return not has_separator and source == _collapse_whitespace(source)
