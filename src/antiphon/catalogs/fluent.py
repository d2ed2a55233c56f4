"""Fluent resources. Text around a selector is moved into its variants, to form whole sentences."""

import re
from collections.abc import Iterator
from copy import copy

from fluent.syntax import FluentParser, ast
from fluent.syntax.serializer import serialize_expression, serialize_pattern, serialize_placeable
from fluent.syntax.stream import FluentParserStream

from antiphon.catalogs.tree import (
    REVIEW_MARKS,
    Catalog,
    Markup,
    Node,
    PluralKey,
    Value,
    create_root,
    get_indent,
)
from antiphon.catalogs.values import restore_markup
from antiphon.text.plurals import PLURAL_CATEGORIES

MAX_VARIANTS = 256
# Attributes that hold a keyboard shortcut or CSS.
_SETTING = re.compile(r"(?i)\w*(?:accesskey|commandkey)|key|keycode|style")

_Element = ast.TextElement | ast.Placeable


class FluentCatalog(Catalog):
    def parse_root(self, text: str) -> Node:
        try:
            nodes = [self._parse_entry(entry, text) for entry in _iterate_entries(text)]
        except RecursionError as error:
            raise self.source.create_line_error(1, "placeables are nested too deeply.") from error
        return create_root(text, nodes)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        def escape_text(part: str) -> str:
            return re.sub("[{}]", r'{"\g<0>"}', part)

        encoded = restore_markup(text, value, escape_text)
        encoded = re.sub(r"(?m)^[\[*.]|\A | \Z", r'{"\g<0>"}', encoded)
        line = node.text[node.text.rfind("\n", 0, value.start) + 1 : value.start]
        indent = " " * (len(line) - len(line.lstrip(" ")) + 4) if line.strip() else line
        return re.sub(r"\n(?=[^\n])", f"\n{indent}", encoded)

    def format_category(self, category: str) -> str:
        return f"{'*' if category == 'other' else ' '}[{category}]"

    def _parse_entry(self, entry: ast.SyntaxNode, text: str) -> Node:
        if isinstance(entry, ast.Junk):
            error = entry.annotations[0]
            message = f"invalid Fluent syntax: {error.message}."
            raise self.source.create_error(min(_get_range(error)[0], len(text) - 1), message)
        assert isinstance(entry, ast.Message | ast.Term)
        is_term = isinstance(entry, ast.Term)
        start, end = _get_range(entry.id)[0] - is_term, _get_range(entry)[1]
        node = Node("-" * is_term + entry.id.name, text, start, end, accepts_comment=True)
        if entry.comment:
            node.comment_start = _get_range(entry.comment)[0]
            node.notes = tuple((entry.comment.content or "").splitlines())
            node.needs_review = any(note.startswith(REVIEW_MARKS) for note in node.notes)
        if is_term:  # A term is a name, such as a brand.
            return node
        node.children = []
        if entry.value:
            node.children.append(self._parse_pattern("", None, entry.value, text))
        for attribute in entry.attributes:
            name, start = attribute.id.name, _get_range(attribute)[0]
            child = self._parse_pattern(name, start, attribute.value, text)
            if _SETTING.fullmatch(name):
                child = Node(name, text, child.body_start, child.body_end)
            node.children.append(child)
        node.body_end = node.children[-1].end
        return node

    def _parse_pattern(
        self,
        key: str,
        key_start: int | None,
        pattern: ast.Pattern,
        text: str,
        count_placeholder: str | None = None,
    ) -> Node:
        """Parse the value of a message, or that of an attribute or variant at `key_start`."""
        start, end = _get_range(pattern)
        raw = text[start:end]
        start, end = end - len(raw.lstrip(" \r\n")), start + len(raw.rstrip(" \r\n"))
        node = Node(key, text, start if key_start is None else key_start, end)
        node.is_unnamed = key_start is None
        selectors = list(filter(None, map(_get_selector, pattern.elements)))
        if not selectors:
            node.value = _create_value(pattern, start, end, count_placeholder)
        elif len(pattern.elements) == 1:
            node.children, node.is_closed = self._parse_variants(selectors[0], text), True
        else:
            node.expansion = self._expand_pattern(node, pattern, start)
        return node

    def _expand_pattern(self, node: Node, pattern: ast.Pattern, start: int) -> Node:
        """Return `node`, whose `pattern` is at `start`, with its selectors hoisted."""
        if _count_variants(pattern) > MAX_VARIANTS:
            message = f"the message has over {MAX_VARIANTS} combinations of variants. Split it."
            raise self.source.create_error(start, message)
        body = serialize_pattern(ast.Pattern(_hoist_selectors(list(pattern.elements))))
        head = node.text[node.body_start : start].rstrip()
        body = body.replace("\n", "\n    ") if head else body
        # A placeholder key of the same length gives the offsets of the text with the real key.
        entry = FluentParser().parse_entry(f"{'k' * len(head)}k={body}")
        if not isinstance(entry, ast.Message) or entry.value is None:
            raise self.source.create_error(start, "cannot expand the selectors of this message.")
        key_start = None if node.is_unnamed else 2
        return self._parse_pattern(node.key, key_start, entry.value, f"  {head}{body}")

    def _parse_variants(self, select: ast.SelectExpression, text: str) -> list[Node]:
        keys = [
            variant.key.name if isinstance(variant.key, ast.Identifier) else variant.key.value
            for variant in select.variants
        ]
        names = {key for key in keys if key[0].isalpha()}
        default = next(key for key, item in zip(keys, select.variants, strict=True) if item.default)
        selector = serialize_expression(select.selector)
        variable = re.search(r"\$[\w-]+", selector)
        is_plural = "other" in names and default in names and names.issubset(PLURAL_CATEGORIES)
        placeholder = None
        if is_plural and variable:
            pattern = rf"\{{ (?:NUMBER\()?{re.escape(variable[0])}(?![\w-])[^{{}}\n]*\}}"
            shown = re.search(pattern, serialize_expression(select))
            placeholder = shown[0] if shown else f"{{ {variable[0]} }}"
        nodes = []
        for key, variant in zip(keys, select.variants, strict=True):
            start, key_end = _get_range(variant)[0], text.index("]", _get_range(variant.key)[1]) + 1
            # The space before `[` is in the column of the default variant's `*`.
            start -= not variant.default and len(get_indent(text, start) or "") > 1
            node = self._parse_pattern(key, start, variant.value, text, placeholder)
            if placeholder and key in names:
                node.plural = PluralKey("", key, start, key_end, '"ordinal"' in selector)
            nodes.append(node)
        return nodes


def _iterate_entries(text: str) -> Iterator[ast.SyntaxNode]:
    """Yield messages, terms and junk one at a time. `FluentParser.parse` would keep them all."""
    parser, stream, comment = FluentParser(), FluentParserStream(text), None
    stream.skip_blank_block()
    while stream.current_char:
        entry = parser.get_entry_or_junk(stream)
        precedes_blank_line = bool(stream.skip_blank_block())
        if isinstance(entry, ast.Message | ast.Term):
            entry.comment = comment
        comment = entry if isinstance(entry, ast.Comment) and not precedes_blank_line else None
        if not isinstance(entry, ast.BaseComment):
            yield entry


def _get_range(node: ast.SyntaxNode) -> tuple[int, int]:
    assert node.span is not None
    return node.span.start, node.span.end


def _get_selector(element: _Element) -> ast.SelectExpression | None:
    expression: ast.SyntaxNode = element
    while isinstance(expression, ast.Placeable):
        expression = expression.expression
    return expression if isinstance(expression, ast.SelectExpression) else None


def _create_value(pattern: ast.Pattern, start: int, end: int, placeholder: str | None) -> Value:
    parts, markup = [], [Markup(placeholder, placeholder)] if placeholder else []
    for element in pattern.elements:
        if isinstance(element, ast.TextElement):
            parts.append(element.value)
            continue
        raw = serialize_placeable(element)
        # A string literal can have unbalanced braces, which would not be one protected span.
        parts.append("{" + raw[1:-1].replace("{", "(").replace("}", ")") + "}")
        markup.append(Markup(parts[-1], raw))
    return Value("".join(parts), start, end, markup=markup or (), count_placeholder=placeholder)


def _count_variants(pattern: ast.Pattern) -> int:
    variant_count = 1
    for select in filter(None, map(_get_selector, pattern.elements)):
        variant_count *= sum(_count_variants(variant.value) for variant in select.variants)
    return variant_count


def _hoist_selectors(elements: list[_Element]) -> list[_Element]:
    """Return equivalent elements in which each selector is alone in its pattern."""
    for index, element in enumerate(elements):
        if select := _get_selector(element):
            variants = [copy(variant) for variant in select.variants]
            for variant in variants:
                whole = [*elements[:index], *variant.value.elements, *elements[index + 1 :]]
                variant.value = ast.Pattern(_hoist_selectors(whole))
            return [ast.Placeable(ast.SelectExpression(select.selector, variants))]
    return elements
