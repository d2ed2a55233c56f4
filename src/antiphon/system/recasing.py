"""Translate a title-case segment again in sentence case when the generator only copies it."""

from collections.abc import Mapping, Sequence

from antiphon.checks.base import CheckInput
from antiphon.checks.untranslated import check_untranslated_text
from antiphon.search.generator import Generator
from antiphon.search.options import SearchOptions
from antiphon.system.candidate_pool import Pool, generate_candidates
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.segments import Segment
from antiphon.text.glossary import lowercase_initial


def retry_copied_titles(
    generators: Mapping[str, Generator],
    vocabulary: Vocabulary,
    segments: Sequence[Segment],
    pools: Sequence[Pool],
    options: SearchOptions,
) -> list[Pool]:
    """Return `pools`, with each copied title's candidates replaced if the retry translates it."""

    def is_copy(source: str, translation: str) -> bool:
        return any(check_untranslated_text(CheckInput(source, translation, vocabulary.languages)))

    recased = {
        row: Segment(text, text)
        for row, (segment, pool) in enumerate(zip(segments, pools, strict=True))
        if pool[0].text == segment.text
        and is_copy(segment.text, pool[0].text)
        and (text := _convert_to_sentence_case(segment, vocabulary)) != segment.text
    }
    results = list(pools)
    new_pools = generate_candidates(generators, list(recased.values()), options) if recased else []
    for (row, segment), pool in zip(recased.items(), new_pools, strict=True):
        if not (pool[0].warnings or is_copy(segment.text, pool[0].text)):
            results[row] = pool
    return results


def _convert_to_sentence_case(segment: Segment, vocabulary: Vocabulary) -> str:
    """Lowercase the frequent words after the first. Other words may be names."""
    first, *others = segment.text.split(" ")
    words = (
        lowercase_initial(word)
        if len(word) > 1 and vocabulary.is_frequent_word(word.lower())
        else word
        for word in others
    )
    return " ".join([first, *words])
