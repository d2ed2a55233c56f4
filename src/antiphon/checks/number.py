"""The `number` check: a value is missing, changed or added, or has another sign."""

from collections.abc import Iterator

from antiphon.checks.base import CheckInput
from antiphon.text.numbers.comparison import (
    find_added_numbers,
    find_missing_numbers,
    localize_number,
)
from antiphon.text.numbers.notation import find_copied_separators
from antiphon.text.numbers.parsing import find_numbers
from antiphon.text.numbers.signs import find_sign_changes

_MAX_EXAMPLES = 3


def check_numbers(pair: CheckInput) -> Iterator[str]:
    arguments = pair.source, pair.translation, pair.languages
    for number in find_sign_changes(*arguments):
        yield f"the sign of {pair.source[number.start : number.end]} differs"
    missing = find_missing_numbers(*arguments)
    missing_texts = {pair.source[number.start : number.end] for number in missing}
    for start, end, localized in find_copied_separators(*arguments):
        if (text := pair.translation[start:end]) not in missing_texts:
            yield f"{text} has the separators of the source language; write {localized}"
    # An extra number beside others is usually a conversion or a gloss, so it is not reported.
    if not missing and find_numbers(pair.source, pair.languages[0]):
        return
    added = find_added_numbers(*arguments)
    added_texts = [pair.translation[number.start : number.end] for number in added]
    replacement = f"; the translation has {', '.join(added_texts[:_MAX_EXAMPLES])}" if added else ""
    for number in missing:
        text = pair.source[number.start : number.end]
        if text in added_texts:  # `2,500` is 2.5 in German.
            localized = localize_number(pair.source, number, pair.languages[1])
            yield f"{text} has another value in the target language; write {localized}"
        else:
            yield f"the number {text} is missing{replacement}"
    for number, text in zip(added, added_texts, strict=True):
        # Small numbers also translate words such as `weekly` and `daylong`.
        if not missing and number.has_digits and number.value > 100:
            yield f"the number {text} is not in the source"
