"""Protected spans and glossaries: retention, placement accuracy and the effect on BLEU.

python benchmarks/terms.py kept SYSTEM STRINGS...        text or PO files in the source language
python benchmarks/terms.py plain SYSTEM TEST
python benchmarks/terms.py glossary SYSTEM TEST TRAIN
python benchmarks/terms.py placed SYSTEM TEST TRAIN

The last two take terms and phrases from the references, by an aligner trained on both corpora.
"""

import random
import re
import time
from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple

import polib
from cyclopts import App

import antiphon
from antiphon.corpus.alignment.aligner import Aligner
from antiphon.corpus.reading import read_pairs
from antiphon.files import read_lines
from antiphon.metrics.scores import bleu
from antiphon.system.system import System
from antiphon.text.glossary import Glossary
from antiphon.text.units import find_unit_spans, units

app = App(help=__doc__, help_format="plaintext")

# reST's markup and format placeholders, written independently of the package's patterns.
_CODE = re.compile(
    r"``.+?``|(?::[\w:]+:)?`[^`]+`_{0,2}|https?://[!-~]*[\w/]|%\(?\w*\)?[sd]\b|\{\w*\}"
)
_EMPHASIS = re.compile(r"(?<![\w*])(\*\*?)[^\s*](?:[^*]*[^\s*])?\1(?![\w*])")


class Phrase(NamedTuple):
    """Character spans of a phrase pair that is consistent with the word alignment."""

    source: slice
    reference: slice


@app.command(name="kept")
def measure_markup_retention(system: str, *strings: str, count: int = 300) -> None:
    """Count the strings with markup whose translation has each span exactly once."""
    translator = antiphon.load(system, threads=1)
    for path in strings:
        is_po = path.endswith(".po")
        lines = [entry.msgid for entry in polib.pofile(path)] if is_po else read_lines(path)
        sources = list(islice(filter(_count_markup, lines), count))
        pairs = list(zip(sources, translator.translate(sources), strict=True))
        broken = [
            (source, text) for source, text in pairs if _count_markup(source) != _count_markup(text)
        ]
        spans = sum(_count_markup(source).total() for source in sources)
        print(f"{path}: {len(pairs) - len(broken)} of {len(pairs)} strings, with {spans} spans")
        for source, text in broken:
            print(f"  {source}\n  {text}")


@app.command(name="plain")
def measure_plain_text(system: str, test: str, count: int = 300) -> None:
    """BLEU on an ordinary test set with and without span protection."""
    translator = antiphon.load(system, threads=1)
    ensemble = next(iter(translator.generators.values()))
    pairs = list(read_pairs(test, translator.languages))
    start = time.process_time()
    segments = [translator.preprocessor.split_segments(source, None) for source, _ in pairs]
    seconds = time.process_time() - start
    modified = [
        pair for pair, parts in zip(pairs, segments, strict=True) if parts[0].text != pair[0]
    ]
    print(f"{len(modified)} of {len(pairs)} lines are modified by preprocessing")
    print(f"preprocessing takes {seconds / len(pairs) * 1e6:.0f} microseconds per line")
    for name, subset in (("modified lines", modified[:count]), ("the first lines", pairs[:count])):
        if subset:
            sources, references = zip(*subset, strict=True)
            results = ensemble.search(sources, translator.search)
            unprotected = [ensemble.decode_target(best.tokens) for best, *_ in results]
            scores = (
                _compute_bleu(translator, texts, references)
                for texts in (unprotected, translator.translate(sources))
            )
            print(f"{name} ({len(subset)}): BLEU {{:.1f}} without, {{:.1f}} with".format(*scores))


@app.command(name="glossary")
def measure_glossary(system: str, test: str, train: str, count: int = 300, show: int = 0) -> None:
    """Measure term accuracy and BLEU, with words that have one reference translation as terms."""
    translator = antiphon.load(system, threads=1)
    pairs, phrases = _read_aligned_pairs(translator, test, train, count)
    translations: defaultdict[str, list[str]] = defaultdict(list)
    for (source, reference), phrase_pairs in zip(pairs, phrases, strict=True):
        for phrase in filter(lambda phrase: _is_term(phrase, source, reference), phrase_pairs):
            translations[source[phrase.source]].append(reference[phrase.reference])
    sources, references = zip(*pairs, strict=True)
    text = "\n".join(sources)
    usable = [
        (term, targets[0])
        for term, targets in translations.items()
        if targets == targets[:1] * len(_find_occurrences(term, text))
    ]
    terms = dict(random.Random(1).sample(usable, min(len(usable), count)))
    required_terms = [
        [terms[term] for term in terms if _find_occurrences(term, source)] for source in sources
    ]
    print(
        f"{len(terms)} terms, used in {sum(map(bool, required_terms))} of {len(sources)} sentences"
    )
    outputs = []
    for name, term_glossary in (("without", None), ("with", Glossary(terms.items()))):
        start = time.process_time()
        outputs.append(texts := translator.translate(sources, glossary=term_glossary))
        seconds = time.process_time() - start
        satisfied = [
            all(term.lower() in text.lower() for term in required)
            for text, required in zip(texts, required_terms, strict=True)
            if required
        ]
        score = _compute_bleu(translator, texts, references)
        print(
            f"{name}: terms in {sum(satisfied) / len(satisfied):.1%}, "
            f"BLEU {score:.1f}, {seconds:.1f} s"
        )
    changed = [row for row in zip(required_terms, *outputs, strict=True) if row[1] != row[2]]
    for row in changed[:show]:
        print(*row, sep="\n  ")


@app.command(name="placed")
def measure_tag_placement(
    system: str, test: str, train: str, count: int = 300, show: int = 0
) -> None:
    """Put tags around a phrase of each source, or a placeholder instead of a word."""
    translator = antiphon.load(system, threads=1)
    rng, tagged, with_placeholder = random.Random(1), [], []
    for (source, reference), phrase_pairs in zip(
        *_read_aligned_pairs(translator, test, train, count), strict=True
    ):
        if phrase_pairs:
            phrase = rng.choice(phrase_pairs)
            words = source[phrase.source]
            tagged.append(
                (
                    _replace_span(source, phrase.source, f"<b>{words}</b>"),
                    reference[phrase.reference],
                )
            )
        if terms := [phrase for phrase in phrase_pairs if _is_term(phrase, source, reference)]:
            phrase = rng.choice(terms)
            with_placeholder.append(
                (
                    _replace_span(source, phrase.source, "{x}"),
                    _replace_span(reference, phrase.reference, "{x}"),
                )
            )
    # Where the translation has the reference's phrase, the tags belong around that.
    texts = translator.translate([source for source, _ in tagged])
    evaluable = [
        (text, expected)
        for text, (_, expected) in zip(texts, tagged, strict=True)
        if len(_find_occurrences(expected, re.sub("</?b>", "", text))) == 1
    ]
    wrong = [(text, expected) for text, expected in evaluable if f"<b>{expected}</b>" not in text]
    print(
        f"tags around exactly the aligned words: {len(evaluable) - len(wrong)} of {len(evaluable)}"
    )
    sources, references = zip(*with_placeholder, strict=True)
    texts = translator.translate(sources)
    restored_count = sum(text.count("{x}") == 1 for text in texts)
    score = _compute_bleu(
        translator, *([text.replace("{x}", "X") for text in side] for side in (texts, references))
    )
    print(f"placeholder restored once: {restored_count} of {len(texts)}, BLEU {score:.1f}")
    for row in [*wrong[:show], *list(zip(sources, texts, strict=True))[:show]]:
        print(*row, sep="\n  ")


def _count_markup(text: str) -> Counter[str]:
    emphases = (match[1] for match in _EMPHASIS.finditer(_CODE.sub("X", text)))
    return Counter(_CODE.findall(text)) + Counter(emphases)


def _read_aligned_pairs(
    translator: System, test: str, train: str, count: int
) -> tuple[list[tuple[str, str]], list[list[Phrase]]]:
    tests, others = (list(read_pairs(corpus, translator.languages)) for corpus in (test, train))
    split = [(units(source), units(target)) for source, target in tests + others]
    links = Aligner.train(split).links(split[: min(count, len(tests))])
    return tests[:count], [
        _extract_phrases(*pair, pair_links) for pair, pair_links in zip(tests, links, strict=False)
    ]


def _extract_phrases(source: str, reference: str, links: list[tuple[int, int]]) -> list[Phrase]:
    source_spans, reference_spans, phrases = find_unit_spans(source), find_unit_spans(reference), []
    linked = {index for index, _ in links}
    for first, last in ((a, b) for a in sorted(linked) for b in range(a, a + 4) if b in linked):
        target_indices = [other for index, other in links if first <= index <= last]
        low, high = min(target_indices), max(target_indices)
        is_closed = all(first <= index <= last for index, other in links if low <= other <= high)
        sides = (
            slice(source_spans[first][0], source_spans[last][1]),
            slice(reference_spans[low][0], reference_spans[high][1]),
        )
        is_words = (source[sides[0]] + reference[sides[1]]).replace(" ", "").isalpha()
        if is_closed and is_words and high - low <= last - first + 1:
            phrases.append(Phrase(*sides))
    return phrases


def _is_term(phrase: Phrase, source: str, reference: str) -> bool:
    """Accept one word of five or more letters on each side, or a run of Han or of katakana."""
    word = r"[^\W\u3040-\u9fff]{5,}|[\u4e00-\u9fff]{2,}|[\u30a1-\u30fc]{3,}"
    sides = source[phrase.source], reference[phrase.reference]
    return phrase.source.start > 0 and all(re.fullmatch(word, side) for side in sides)


def _find_occurrences(term: str, text: str) -> list[str]:
    edge = r"\b" if term[0] < "\u3000" else ""
    return re.findall(f"{edge}{re.escape(term)}{edge}", text, 0 if term[0].isupper() else re.I)


def _replace_span(text: str, span: slice, replacement: str) -> str:
    return text[: span.start] + replacement + text[span.stop :]


def _compute_bleu(translator: System, texts, references) -> float:
    return bleu(texts, [list(references)], translator.languages[1]).value


if __name__ == "__main__":
    app()
