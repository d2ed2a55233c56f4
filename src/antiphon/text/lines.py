"""Validation of the sentences and text pairs that callers pass, and line break removal."""

import re
from collections.abc import Iterable, Iterator, Mapping

from antiphon.errors import AntiphonError

# Tab, and every character that some program treats as a line ending.
_LINE_BREAKS = re.compile("[\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029]+")
_RARE_LINE_BREAKS = re.compile("(?:[\v\f\x1c\x1d\x1e\x85\u2028\u2029]|\r(?!\n))+")


def to_single_line(text: str) -> str:
    """Replace each run of line breaks and tabs with one space."""
    return text if text.isprintable() else _LINE_BREAKS.sub(" ", text)


def replace_rare_line_breaks(text: str) -> str:
    """Replace each run of line breaks other than LF and CRLF with one space."""
    return text if text.isprintable() else _RARE_LINE_BREAKS.sub(" ", text)


def iterate_text_pairs(
    pairs: Mapping[str, str] | Iterable[tuple[str, str]], parameter_name: str
) -> Iterator[tuple[str, str]]:
    """Yield the (source, target) items of `pairs`, validating each as it is consumed."""
    for index, pair in enumerate(pairs.items() if isinstance(pairs, Mapping) else pairs):
        is_sequence = isinstance(pair, Iterable) and not isinstance(pair, str | Mapping | set)
        match tuple(pair) if is_sequence else None:
            case (str() as source, str() as target):
                yield source, target
            case _:
                raise AntiphonError(
                    f"{parameter_name}[{index}] must be a (source, target) pair of strings, "
                    f"but got {pair!r:.60}."
                )


def validate_sentences(texts: Iterable[str]) -> list[str]:
    """Return `texts` as a list, or raise if it is a string or contains anything but valid text."""
    if isinstance(texts, str):
        raise AntiphonError(f"Pass a list of sentences, such as [{texts[:30]!r}], not one string.")
    sentences = list(texts)
    for sentence_number, text in enumerate(sentences, 1):
        if not isinstance(text, str):
            raise AntiphonError(f"Sentence {sentence_number} is {text!r:.60}, not a string.")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise AntiphonError(
                f"Sentence {sentence_number} has {text[error.start]!r}, which is not a character. "
                "It was truncated inside a surrogate pair, or decoded with the wrong encoding."
            ) from None
    return sentences
