"""Translate a segment again in two parts when the generator stops before its end."""

from collections.abc import Mapping, Sequence

from antiphon.checks.incomplete import is_unfinished, measure_length
from antiphon.search.generator import Generation, Generator
from antiphon.search.options import SearchOptions
from antiphon.system.candidate_pool import Pool, PooledCandidate, generate_candidates
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.segments import Segment, find_split_offset
from antiphon.text.glossary import lowercase_initial
from antiphon.text.spans import has_words, mask_spans

# Lengths are those of `measure_length`. A shorter source has no clauses to translate separately.
_MIN_SOURCE_LENGTH = 80
# A translation below this fraction of the expected length may have lost a clause. The ratio
# varies less for a long source, of which one clause is also a smaller part.
_MIN_LENGTH_RATIO, _MIN_LONG_LENGTH_RATIO, _LONG_SOURCE_LENGTH = 0.7, 0.85, 300
# The joined parts replace a translation only if they are longer by this factor.
_MIN_LENGTH_GAIN = 1.15
_CLAUSE_MARKS = dict(zip(",;:、，；：", ",;:,,;:", strict=True))
_FULL_WIDTH_MARKS = {",": "，", ";": "；", ":": "："}


def complete_translations(
    generators: Mapping[str, Generator],
    vocabulary: Vocabulary,
    segments: Sequence[Segment],
    pools: Sequence[Pool],
    options: SearchOptions,
) -> list[Pool]:
    """Return each pool's complete candidates or, if it has none, the joined parts' translations."""
    results, parts = list(pools), {}
    for row, (segment, pool) in enumerate(zip(segments, pools, strict=True)):
        expected_length = measure_length(segment.text, vocabulary.source_language)
        if expected_length < _MIN_SOURCE_LENGTH:
            continue
        is_long = expected_length >= _LONG_SOURCE_LENGTH
        min_length = expected_length * (_MIN_LONG_LENGTH_RATIO if is_long else _MIN_LENGTH_RATIO)
        complete = [
            candidate
            for candidate in pool
            if not (candidate.warnings or is_unfinished(segment.text, candidate.text))
            and _measure_target(candidate, vocabulary) >= min_length
        ]
        if complete:
            results[row] = complete
        elif halves := _split_segment(segment):
            parts[row] = halves
    if not parts:
        return results
    halves = [half for row_parts in parts.values() for half in row_parts]
    half_pools = generate_candidates(generators, halves, options)
    completed = iter(complete_translations(generators, vocabulary, halves, half_pools, options))
    for row, (left, right) in parts.items():
        pairs = zip(next(completed), next(completed), strict=False)
        joined = [_join_candidates(left.text, right.text, *pair, vocabulary) for pair in pairs]
        old, new = pools[row][0], joined[0]
        gain = _measure_target(new, vocabulary) / max(_measure_target(old, vocabulary), 1)
        is_cut = old.warnings or (is_unfinished(segments[row].text, old.text) and gain > 1)
        if not new.warnings and (is_cut or gain >= _MIN_LENGTH_GAIN):
            results[row] = list({candidate.text: candidate for candidate in joined}.values())
    return results


def _measure_target(candidate: PooledCandidate, vocabulary: Vocabulary) -> float:
    return measure_length(candidate.text, vocabulary.languages[1])


def _split_segment(segment: Segment) -> list[Segment]:
    """Split `segment` near its middle, outside its constraints. Return [] if that is impossible."""
    text = segment.text
    masked = mask_spans(text, [(item.start, item.end, None) for item in segment.constraints])
    offset = find_split_offset(masked, 0, len(text)) or 0
    halves = text[:offset].strip(), text[offset:].strip()
    return [Segment(half, half) for half in halves] if all(map(has_words, halves)) else []


def _join_candidates(
    left_source: str,
    right_source: str,
    left: PooledCandidate,
    right: PooledCandidate,
    vocabulary: Vocabulary,
) -> PooledCandidate:
    """Join two translations as one sentence, with the mark that separated their sources."""
    first, second = left.text, right.text
    if left_source[-1] not in ".!?。！？":
        mark = _CLAUSE_MARKS.get(left_source[-1], "")
        mark = mark if vocabulary.target_uses_spaces else _FULL_WIDTH_MARKS.get(mark, "")
        first = first.rstrip("".join(_CLAUSE_MARKS) + ".。") + mark
        is_initial = not second[1:2].isalpha()  # such as the pronoun `I`
        if not (right_source[0].isupper() or is_initial or vocabulary.is_capitalized(second)):
            second = lowercase_initial(second)
    text = first + " " * vocabulary.target_uses_spaces + second
    generation = Generation(text, (left.score + right.score) / 2)
    generations = dict.fromkeys(left.generations | right.generations, generation)
    return PooledCandidate(text, generations, tuple(dict.fromkeys(left.warnings + right.warnings)))
