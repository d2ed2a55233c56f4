"""Splices of several systems' outputs, by hill climbing on their n-gram consensus.

The utility is a linear approximation of expected BLEU (Tromble et al., 2008), with the outputs as
pseudo-references. An edit replaces a span by what another output has between the same two words.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, zip_longest

from rapidfuzz.distance import Indel

from antiphon.text.units import split_with_whitespace

type Words = tuple[str, ...]
type Edit = tuple[int, int, Words]  # the start and end of a span, and its replacement
# By n-gram: the expected value of its first occurrence, of its second, and so on.
type _NgramValues = dict[Words, list[float]]

# The value of a match of each order: a quarter of the inverse of a typical precision.
ORDER_WEIGHTS = (0.25 / 0.75, 0.25 / 0.55, 0.25 / 0.42, 0.25 / 0.33)
# The extra weight of the output that is being edited, so that splices of a system that is better
# than the majority stay close to it.
_PARENT_WEIGHT = 1 / 6
_CONTEXT = len(ORDER_WEIGHTS) - 1
# Hill climbing is quadratic in the length, and longer texts are paragraphs.
_MAX_WORDS = 300


def iterate_ngrams(words: Sequence[str]) -> Iterator[Words]:
    """Yield the n-grams of `words` of every order that BLEU counts."""
    suffixes = [words[start:] for start in range(len(ORDER_WEIGHTS))]
    return chain.from_iterable(
        zip(*suffixes[: order + 1], strict=False) for order in range(len(suffixes))
    )


def search_splices(outputs: Sequence[str]) -> list[str]:
    """Return each output after its best edit, and after all edits that raise the utility."""
    # With a leading space, the first word equals the same word elsewhere in a sentence.
    texts = [split_with_whitespace(f" {output}") for output in outputs]
    if len(set(texts)) < 2 or max(map(len, texts)) > _MAX_WORDS:
        return []
    consensus, distinct = _count_expected_values(texts), list(dict.fromkeys(texts))
    mean_length, splices = sum(map(len, texts)) / len(texts), []
    for text in distinct:
        utility = _ConsensusUtility(consensus, mean_length, text)
        splices += _improve_text(text, distinct, utility)
    return ["".join(words).strip() for words in splices]


def _count_expected_values(references: Sequence[Words]) -> _NgramValues:
    totals: _NgramValues = {}
    for reference in references:
        _add_values(totals, reference, (1 - _PARENT_WEIGHT) / len(references))
    return totals


def _add_values(totals: _NgramValues, reference: Words, weight: float) -> None:
    """Replace entries of `totals` with ones that also count `reference`, at `weight`."""
    for ngram, frequency in Counter(iterate_ngrams(reference)).items():
        added = [ORDER_WEIGHTS[len(ngram) - 1] * weight] * frequency
        totals[ngram] = [*map(sum, zip_longest(totals.get(ngram, ()), added, fillvalue=0.0))]


class _ConsensusUtility:
    """The utility of edited versions of `parent`."""

    def __init__(self, consensus: _NgramValues, mean_length: float, parent: Words) -> None:
        self._mean_length = mean_length + _PARENT_WEIGHT * (len(parent) - mean_length)
        self._values = dict(consensus)
        _add_values(self._values, parent, _PARENT_WEIGHT)
        self._first_values = {ngram: values[0] for ngram, values in self._values.items()}

    def compute_utility(self, words: Words) -> float:
        counts = Counter(iterate_ngrams(words)).items()
        matches = sum(sum(self._values.get(ngram, ())[:frequency]) for ngram, frequency in counts)
        return matches - self._compute_length_cost(len(words))

    def estimate_gain(self, words: Words, edit: Edit) -> float:
        """Return the change in utility from the n-grams around `edit`, without clipping counts."""
        start, end, replacement = edit
        before, after = words[max(0, start - _CONTEXT) : start], words[end : end + _CONTEXT]
        old, new = (
            sum(filter(None, map(self._first_values.get, iterate_ngrams(before + span + after))))
            for span in (words[start:end], replacement)
        )
        new_cost = self._compute_length_cost(len(words) + len(replacement) - (end - start))
        return new - old - new_cost + self._compute_length_cost(len(words))

    def _compute_length_cost(self, length: int) -> float:
        # Below the references' length, the brevity penalty cancels the gain in precision.
        return max(length, self._mean_length)


def _improve_text(words: Words, donors: Sequence[Words], utility: _ConsensusUtility) -> list[Words]:
    edits = dict.fromkeys(edit for donor in donors for edit in _list_edits(words, donor))
    gains = {edit: utility.estimate_gain(words, edit) for edit in edits}
    accepted: list[Edit] = []
    versions, best_value = [], utility.compute_utility(words)
    for edit in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[edit] <= 0:
            break
        if all(edit[1] < start or end < edit[0] for start, end, _ in accepted):
            edited = _apply_edits(words, [*accepted, edit])
            if (value := utility.compute_utility(edited)) > best_value:
                best_value = value
                accepted.append(edit)
                versions.append(edited)
    return versions[:1] + versions[1:][-1:]


def _list_edits(words: Words, donor: Words) -> Iterator[Edit]:
    """Yield the differences between consecutive common blocks, singly and in adjacent pairs."""
    start = donor_start = 0
    gaps = []
    for block in Indel.opcodes(words, donor).as_matching_blocks():
        if block.a > start or block.b > donor_start:
            gaps.append((start, block.a, donor_start, block.b))
        start, donor_start = block.a + block.size, block.b + block.size
    for first, last in chain(zip(gaps, gaps, strict=True), pairwise(gaps)):
        yield first[0], last[1], donor[first[2] : last[3]]


def _apply_edits(words: Words, edits: Sequence[Edit]) -> Words:
    for start, end, replacement in sorted(edits, reverse=True):
        words = words[:start] + replacement + words[end:]
    return words
