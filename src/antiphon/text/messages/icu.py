"""Expanding an ICU message into whole sentences, and building the target language's message.

`You deleted {n, plural, one {# file} other {# files}}.` becomes a message whose selectors are
outermost, because the words around a selector also inflect and move.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from antiphon.text.languages import Languages
from antiphon.text.messages.icu_parser import (
    CHOICE_START,
    SELECTOR_START,
    IcuParser,
    IcuSyntaxError,
    Selector,
    get_number_placeholder,
)
from antiphon.text.messages.plural_forms import (
    PluralForm,
    create_plural_forms,
    find_count_placeholder,
    list_category_samples,
)
from antiphon.text.messages.variants import Variant
from antiphon.text.plurals import PLURAL_CATEGORIES, list_plural_categories
from antiphon.text.spans import SpanKind, find_spans, mask_spans
from antiphon.text.warnings import TranslationWarning

MAX_VARIANTS = 500
_MAX_SELECTORS = 20  # On the path to one variant.
_MAX_EXPANDED_CHARACTERS = 1_000_000
_ANY_SELECTOR_START = re.compile(f"{SELECTOR_START}|{CHOICE_START}")
# Java unquotes a branch of a `choice` once or twice, so these get similar characters instead.
_CHOICE_REPLACEMENTS = str.maketrans("'|#<≤{}", "’¦＃＜≦｛｝")
_EXACT_KEY = re.compile(r"=(\d{1,9}(?:\.\d{1,9})?)")
_OUTPUT_TOKEN = re.compile(r"(\{(?:[^{}]|\{[^{}]*+\})*+\}|[{}#'])")
# Elsewhere, a single apostrophe is literal.
_AMBIGUOUS_APOSTROPHE = r"'(?=[{}#'|<]|\Z)|(?<=')'"

_Nodes = list[str | Selector]


class _Choice(NamedTuple):
    selector: Selector
    key: str
    form: PluralForm | None  # None for `select`.


class _Branching(NamedTuple):
    selector: Selector
    children: dict[str, "_Branching | int"]  # A leaf is an index into `IcuMessage.variants`.


def has_icu_selector(text: str) -> bool:
    """Check for the start of a `plural`, `selectordinal`, `select` or `choice` outside code."""
    if "{" not in text or not _ANY_SELECTOR_START.search(text):
        return False
    code_spans = (span for span in find_spans(text) if span.kind == SpanKind.CODE)
    return bool(_ANY_SELECTOR_START.search(mask_spans(text, code_spans)))


def create_syntax_warning(error: IcuSyntaxError) -> TranslationWarning:
    message = f"the branches of the ICU message were not translated: {error}"
    return TranslationWarning("untranslated", message)


class IcuMessage:
    """The ICU message `text` as `variants`, one for each branch in the target language.

    `markup` maps characters of `text` that represent inline elements to their source.
    Raises `IcuSyntaxError` if `text` is malformed or has over `MAX_VARIANTS` variants.
    """

    def __init__(
        self, text: str, languages: Languages, markup: Mapping[str, str] | None = None
    ) -> None:
        self._text, self._languages = text, languages
        line_breaks = "".join(key for key, raw in (markup or {}).items() if raw.isspace())
        self._markup = {key: raw for key, raw in (markup or {}).items() if not raw.isspace()}
        parser = IcuParser(text.strip(), line_breaks)
        self.variants: list[Variant] = []
        self._has_same_categories, self._character_count = True, 0
        self._root = self._expand_nodes(parser.parse_message(), ())
        if isinstance(self._root, int):
            raise IcuSyntaxError("its selector is inside quotes or another argument")
        self._quoted_literals = parser.quoted_literals

    def render_message(self, translations: Sequence[str]) -> str:
        """Build the target message from a translation of each variant's `text`."""
        is_unchanged = list(translations) == [variant.text for variant in self.variants]
        if is_unchanged and self._has_same_categories:
            return self._text
        message = self._render_node(self._root, (), translations)
        return self._text.replace(self._text.strip(), message, 1)

    def _expand_nodes(self, nodes: _Nodes, path: tuple[_Choice, ...]) -> _Branching | int:
        selector = _choose_selector(nodes)
        if selector is None:
            return self._add_variant(_flatten_nodes(nodes), path)
        if len(path) == _MAX_SELECTORS:
            raise IcuSyntaxError(f"it has more than {_MAX_SELECTORS} selectors")
        selectors = (item for item in _walk_selectors(nodes) if item.key == selector.key)
        keys = dict.fromkeys(key for item in selectors for key in item.branches)
        children = {}
        for key, form in self._list_target_branches(nodes, selector, list(keys)).items():
            branch = _resolve_selector(nodes, selector, form.source_key if form else key)
            if form and not any(_walk_selectors(branch)):
                branch = [form.source]
            children[key] = self._expand_nodes(branch, (*path, _Choice(selector, key, form)))
        return _Branching(selector, children)

    def _list_target_branches(
        self, nodes: _Nodes, selector: Selector, keys: list[str]
    ) -> Mapping[str, PluralForm | None]:
        if selector.kind == "select":
            return dict.fromkeys(keys)
        if len(keys) > MAX_VARIANTS:
            raise IcuSyntaxError(f"it has more than {MAX_VARIANTS} variants")
        sources = {key: _flatten_nodes(_resolve_selector(nodes, selector, key)) for key in keys}
        placeholder = self._find_placeholder(selector, list(sources.values()))
        forms, exact_values = {}, set()
        for key in keys:
            if match := _EXACT_KEY.fullmatch(key):
                value = Decimal(match[1]) - selector.offset
                exact_values.add(value)
                forms[key] = PluralForm(key, sources[key], (value,) * (value >= 0), placeholder)
            elif key not in PLURAL_CATEGORIES:
                raise IcuSyntaxError(f"{key!r} is not a plural category")
        categories = {key: source for key, source in sources.items() if key not in forms}
        is_ordinal = selector.kind == "selectordinal"
        source_categories, target_categories = (
            list_plural_categories(language, is_ordinal) for language in self._languages
        )
        self._has_same_categories &= source_categories == target_categories
        if not categories:
            return forms
        if "one" in source_categories and (key := f"={selector.offset + 1}") in sources:
            categories = {"one": sources[key]} | categories
        samples = list_category_samples(self._languages[1], is_ordinal)
        for category, form in create_plural_forms(
            categories, self._languages, is_ordinal=is_ordinal, placeholder=placeholder
        ).items():
            is_reachable = not samples[category] or not exact_values.issuperset(samples[category])
            if is_reachable or category in sources:
                source_key = form.source_key if form.source_key in sources else key
                forms[category] = replace(form, source_key=source_key)
        return forms

    def _find_placeholder(self, selector: Selector, sources: list[str]) -> str:
        """Return the text that displays the argument of `selector` in any of `sources`."""
        text, name = "\n".join(sources), re.escape(selector.name)
        number_placeholder = get_number_placeholder(selector.name, selector.offset)
        if number_placeholder in text or selector.offset:
            return number_placeholder
        if match := re.search(
            rf"\{{\{{\s*{name}\s*\}}\}}|\{{\s*{name}\s*(,\s*number\s*)?\}}", text
        ):
            return match[0]
        # Angular renames the argument, and displays it through an interpolation.
        is_renamed = selector.name.startswith("VAR_PLURAL")
        detected = find_count_placeholder(sources[-1], self._markup) if is_renamed else None
        return detected or number_placeholder

    def _add_variant(self, text: str, path: tuple[_Choice, ...]) -> int:
        self._character_count += len(text)
        if len(self.variants) == MAX_VARIANTS or self._character_count > _MAX_EXPANDED_CHARACTERS:
            raise IcuSyntaxError(
                f"it has more than {MAX_VARIANTS} variants or "
                f"{_MAX_EXPANDED_CHARACTERS:,} characters in all variants"
            )
        for selector, *_ in path[:-1]:
            if selector.offset and get_number_placeholder(selector.name, selector.offset) in text:
                raise IcuSyntaxError("more than one of its selectors has an offset")
        keys = tuple(choice.key for choice in path)
        forms = [(index, choice.form) for index, choice in enumerate(path) if choice.form]
        samples = [(form.placeholder, form.samples) for _, form in forms]
        groups = [(form.group, keys[index + 1 :]) for index, form in forms if form.group]
        self.variants.append(Variant(text, samples, groups))
        return len(self.variants) - 1

    def _render_node(
        self, node: _Branching | int, path: tuple[Selector, ...], translations: Sequence[str]
    ) -> str:
        if isinstance(node, int):
            return self._escape_text(translations[node], self.variants[node].text, path)
        selector = node.selector
        texts = {
            key: self._render_node(child, (*path, selector), translations)
            for key, child in node.children.items()
        }
        if selector.is_choice:
            return f"{{{selector.name},choice,{'|'.join(map(''.join, texts.items()))}}}"
        branches = " ".join(f"{key} {{{text}}}" for key, text in texts.items())
        offset = f"offset:{selector.offset} " if selector.offset else ""
        return f"{{{selector.name}, {selector.kind}, {offset}{branches}}}"

    def _escape_text(self, text: str, source: str, path: tuple[Selector, ...]) -> str:
        """Write the placeholders of `source` as ICU arguments, and quote other syntax."""
        # `#` is special only directly inside its own selector.
        arguments = {
            get_number_placeholder(selector.name, selector.offset): (
                "#" if selector is path[-1] else f"{{{selector.name}, number}}"
            )
            for selector in path
            if selector.kind != "select"
        }

        parts: list[tuple[str, bool]] = []  # (text, whether it must be inside quotes)
        for index, token in enumerate(_OUTPUT_TOKEN.split(text)):
            is_argument = token[:1] == "{" and token[-1:] == "}" and token in source
            if token in self._quoted_literals:
                parts.append((self._quoted_literals[token][1:-1].replace("''", "'"), True))
            elif token in arguments:
                parts.append((arguments[token], False))
            elif path[-1].is_choice and not is_argument:
                parts.append((token.translate(_CHOICE_REPLACEMENTS), False))
            elif token == "#":
                parts.append((token, path[-1].kind != "select"))
            elif token:
                # An apostrophe after a quoted part stays in it, since `''` would not end the quote.
                follows_quote = token == "'" and bool(parts) and parts[-1][1]
                parts.append(
                    (token, follows_quote or (index % 2 == 1 and token != "'" and not is_argument))
                )
        runs = [
            (is_quoted, "".join(token for token, _ in group))
            for is_quoted, group in groupby(parts, key=lambda part: part[1])
        ]
        apostrophe = "'" if "''" in self._text else _AMBIGUOUS_APOSTROPHE
        return "".join(
            "'" + run.replace("'", "''") + "'" if is_quoted else re.sub(apostrophe, "''", run)
            for is_quoted, run in runs
        )


def find_longest_branch(text: str, language: str) -> str:
    """Return the longest sentence that `text` can display, which is `text` if it is not ICU."""
    if not has_icu_selector(text):
        return text
    try:
        variants = IcuMessage(text, (language, language)).variants
    except IcuSyntaxError:
        return text
    return max((variant.sampled_text for variant in variants), key=len)


def _choose_selector(nodes: _Nodes) -> Selector | None:
    """Return the next outermost selector. Plurals go inside, so that they can use `#`."""
    outer = [node for node in nodes if isinstance(node, Selector) and not node.offset]
    selectors = outer or list(_walk_selectors(nodes))
    return min(selectors, key=lambda item: (item.kind != "select", item.offset > 0), default=None)


def _walk_selectors(nodes: _Nodes) -> Iterator[Selector]:
    for node in nodes:
        if isinstance(node, Selector):
            yield node
            for branch in node.branches.values():
                yield from _walk_selectors(branch)


def _resolve_selector(nodes: _Nodes, selector: Selector, key: str) -> _Nodes:
    """Replace every selector on the argument of `selector` with its branch for `key`."""
    resolved: _Nodes = []
    for node in nodes:
        if isinstance(node, str):
            resolved.append(node)
        elif node.key == selector.key:
            is_one = key == f"={node.offset + 1}" and node.kind != "select"
            keys = (key, "one" if is_one else "other", "other")
            branch = next((node.branches[name] for name in keys if name in node.branches), [])
            resolved += _resolve_selector(branch, selector, key)
        else:
            branches = {
                name: _resolve_selector(branch, selector, key)
                for name, branch in node.branches.items()
            }
            resolved.append(replace(node, branches=branches))
    return resolved


def _flatten_nodes(nodes: _Nodes) -> str:
    """Concatenate all text of `nodes`, including that of every branch."""
    return "".join(
        node if isinstance(node, str) else " ".join(map(_flatten_nodes, node.branches.values()))
        for node in nodes
    )
