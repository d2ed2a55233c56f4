"""The `length` check: the translation exceeds the limit that its file declares."""

from collections.abc import Iterator

from antiphon.checks.base import CheckInput
from antiphon.text.spans import SpanKind, find_spans


def check_length_limit(pair: CheckInput) -> Iterator[str]:
    if pair.max_length is None:
        return
    tags = (span for span in find_spans(pair.translation) if span.kind == SpanKind.TAG)
    length = len(pair.translation) - sum(tag.end - tag.start for tag in tags)
    if length > pair.max_length:
        yield f"the translation has {length:,} characters, over the limit of {pair.max_length:,}"
