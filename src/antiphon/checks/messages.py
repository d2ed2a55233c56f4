"""Reducing an ICU message to one sentence, since two languages have different branches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from antiphon.checks.base import CheckInput
from antiphon.text.messages.icu import has_icu_selector
from antiphon.text.messages.icu_parser import IcuParser, IcuSyntaxError, Selector


def select_other_branches(pair: CheckInput) -> tuple[CheckInput, list[str]]:
    """Return `pair` with every selector replaced by its `other` branch, and any syntax errors."""
    if not (has_icu_selector(pair.source) or has_icu_selector(pair.translation)):
        return pair, []
    try:
        source, source_names = _flatten_message(pair.source)
    except IcuSyntaxError:
        return pair, []
    try:
        translation, names = _flatten_message(pair.translation)
    except IcuSyntaxError as error:
        return pair, [f"the translation is not a valid ICU message: {error}"]
    # A language without plurals needs no selector, but an unknown argument fails at run time.
    unknown = sorted(name for name in names - source_names if f"{{{name}}}" not in source)
    errors = [f"the argument {name} is not in the source" for name in unknown]
    return replace(pair, source=source, translation=translation), errors


def _flatten_message(message: str) -> tuple[str, set[str]]:
    """Return the text of the `other` branches of `message`, and the names of their selectors."""
    names: set[str] = set()

    def iterate_texts(nodes: Sequence[str | Selector]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, Selector):
                names.add(node.name)
                key = list(node.branches)[-1] if node.is_choice else "other"
                yield from iterate_texts(node.branches.get(key, ()))
            else:
                yield node

    text = "".join(iterate_texts(IcuParser(message).parse_message()))
    # `#` and `{count}` show the same number.
    return re.sub(r"\{#(\w+)\}", r"{\1}", text), names
