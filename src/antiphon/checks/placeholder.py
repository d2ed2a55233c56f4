"""The `placeholder` check: a placeholder, tag, address or piece of code is missing or added."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count

from antiphon.checks.base import CheckInput
from antiphon.text.identifiers import find_pattern_spans, find_required_identifiers
from antiphon.text.spans import SpanKind, find_spans

# A program fills or parses these, so an added one is as harmful as a missing one.
_SYNTAX_KINDS = (SpanKind.PLACEHOLDER, SpanKind.TAG)
_LITERAL_KINDS = (SpanKind.ADDRESS, SpanKind.CODE)
_UNNUMBERED_DIRECTIVE = re.compile(r"%[-+#0-9.*]*[A-Za-z@]{1,3}")
# The part of a span that is not translated: the name of a tag with attributes, or the target of
# a reStructuredText link.
_INVARIANT_PART = re.compile(r"^<[\w:.-]+(?=\s)|<[^<>]+>(?=`_{0,2}(?:\\ )?$)")


def check_placeholders(pair: CheckInput) -> Iterator[str]:
    expected, source_spellings = _count_syntax(pair.source)
    actual, translation_spellings = _count_syntax(pair.translation)
    missing = [source_spellings[key] for key in expected - actual]
    added = [translation_spellings[key] for key in actual - expected]
    if missing and sorted(missing) == sorted(added):
        yield f"the order of {', '.join(missing)} differs, but they are filled by position"
        return
    for start, end, kind in find_spans(pair.source):
        if kind in _LITERAL_KINDS:
            text = _get_invariant_part(pair.source[start:end]).removesuffix("\\ ")
            # A translation may give a label to a reference: :term:`label <target>`.
            labeled = re.sub(r"^:[\w:]+:`(.*)`$", r"<\1>`", text)
            if text not in pair.translation and labeled not in pair.translation:
                missing.append(text)
    for start, end, _ in find_required_identifiers(pair.source_prose):
        if (text := pair.source[start:end]) not in pair.translation:
            missing.append(text)
    expected, actual = (_count_matches(text, pair) for text in (pair.source, pair.translation))
    # Next to different words, a match that is still present may not match its pattern.
    missing += [text for text in expected if pair.translation.count(text) < expected[text]]
    added += [text for text in actual if pair.source.count(text) < actual[text]]
    yield from (f"{text} is missing" for text in missing)
    yield from (f"{text} is not in the source" for text in added)


def _count_matches(text: str, pair: CheckInput) -> Counter[str]:
    spans = set(find_pattern_spans(text, pair.protected_patterns))
    return Counter(text[start:end] for start, end, _ in sorted(spans))


def _count_syntax(text: str) -> tuple[Counter[str], dict[str, str]]:
    """Count placeholders and tags by key, and map each key to its spelling in `text`.

    The key of the second `%s` is `%2$s`, so that a translation can number and reorder them.
    """
    counts: Counter[str] = Counter()
    spellings, argument_numbers = {}, count(1)
    for start, end, kind in find_spans(text):
        if kind in _SYNTAX_KINDS and (span := text[start:end]) != "%%":
            key = spelling = _get_invariant_part(span)
            if _UNNUMBERED_DIRECTIVE.fullmatch(span):
                key = f"%{next(argument_numbers)}${span[1:]}"
            counts[key] += 1
            spellings[key] = spelling
    return counts, spellings


def _get_invariant_part(span: str) -> str:
    match = _INVARIANT_PART.search(span)
    return match[0] if match else span
