"""Android string resources, with the escaping and whitespace rules of AAPT2."""

import re
from collections.abc import Iterator

from antiphon.catalogs.tree import Catalog, Markup, Node, PluralKey, Value, attach_comments
from antiphon.catalogs.values import (
    decode_backslashes,
    escape_characters,
    get_printf_flags,
    join_surrogates,
    restore_markup,
)
from antiphon.text.plurals import PLURAL_CATEGORIES
from antiphon.text.spans import has_words, is_translatable
from antiphon.text.xml_tree import Node as Element
from antiphon.text.xml_tree import iterate_xml

_COMMENT = re.compile(r"<!--(.*?)-->", re.DOTALL)
_TOKEN = re.compile(r'\\(?:u[0-9A-Fa-f]{4}|.)|"|[ \t\r\n]+|[^\\" \t\r\n]+', re.DOTALL)
_CDATA = re.compile(r'\s*"?<!\[CDATA\[(?:(?!\]\]>).)*\]\]>"?\s*', re.DOTALL)
_QUANTITY = re.compile(r"""\squantity\s*=\s*["'](\w+)""")
_LETTERS = {"n": "\n", "t": "\t"}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "'": "\\'", "\n": "\\n", "\t": "\\t"} | {
    chr(code): f"\\u{code:04x}" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class AndroidCatalog(Catalog):
    def parse_root(self, text: str) -> Node:
        nodes = []
        for element, ancestors in iterate_xml(self.source, lambda _, path: len(path) == 1):
            self._element = root = ancestors[0] if ancestors else element
            if root.name != "resources":
                message = (
                    f"the root element is <{root.name}>, but Android strings have <resources>."
                )
                raise self.source.create_error(root.start, message)
            if ancestors:
                nodes.append(self._parse_resource(element))
        attach_comments(nodes, root.inner_start, _COMMENT)
        if not nodes and (comments := list(_COMMENT.finditer(text, root.start, root.end))):
            nodes = [Node("", text, comments[0].start(), comments[-1].end(), is_source_only=True)]
        return Node("", text, root.start, root.end, children=nodes)

    def encode_value(self, node: Node, value: Value, text: str) -> str:
        is_cdata = _CDATA.fullmatch(node.text, value.start, value.end)

        def escape_text(part: str) -> str:
            part = escape_characters(part, value, _ESCAPES)
            if is_cdata:
                return part.replace("]]>", "]]]]><![CDATA[>")
            return part.translate(_XML_ESCAPES)

        encoded = re.sub(r"^[@?]", r"\\\g<0>", restore_markup(text, value, escape_text))
        if is_cdata:
            encoded = f"<![CDATA[{encoded}]]>"
        # Outside quotes, spaces are collapsed and trimmed. A tag ends the quoting.
        if value.markup:
            return re.sub(r"^ | $|(?<= ) (?![^<>]*>)", r"\\u0020", encoded)
        return f'"{encoded}"' if re.search("^ | $|  ", text) else encoded

    def format_comment(self, text: str) -> str:
        return f"<!-- {re.sub('--+', '-', text)} -->"

    def adapt_text(self, text: str, base: Catalog) -> str:
        """Declare the namespaces, such as `xliff`, that only the source's root declares."""
        skipped = r"(?:<!--.*?-->|(?!<resources\b).)*+"
        root = re.match(rf"{skipped}<resources\b[^>]*?(?=\s*>)", text, re.DOTALL)
        if root is None:
            return text
        declarations = [
            f' {name}="{uri.translate(_XML_ESCAPES)}"'
            for name, uri in self._element.attributes.items()
            if name.startswith("xmlns:")
            and name not in root[0]
            and re.search(rf"[<\s]{re.escape(name.removeprefix('xmlns:'))}:\w", text)
        ]
        return root[0] + "".join(declarations) + text[root.end() :]

    def _parse_resource(self, element: Element) -> Node:
        attributes = element.attributes
        name = "#".join(attributes[key] for key in ("name", "product") if key in attributes)
        # Each type of resource has its own namespace.
        key = name if element.name == "string" else f"{element.name}/{name}"
        node = Node(key, self.source.text, element.start, element.end, accepts_comment=True)
        is_text = element.name in ("string", "plurals", "string-array")
        if is_text and not name:
            raise self.source.create_error(element.start, f"<{element.name}> has no name.")
        if not is_text or attributes.get("translatable") == "false":
            node.is_source_only = True
        elif element.name == "string":
            node.value = self._parse_value(element, attributes.get("formatted") != "false")
            node.is_source_only = node.value is None
        else:
            node.is_closed = element.name == "string-array"
            items = enumerate(element.elements)
            node.children = [self._parse_item(item, index, node.is_closed) for index, item in items]
            attach_comments(node.children, element.inner_start, _COMMENT)
            node.is_source_only = not any(child.value for child in node.children)
        return node

    def _parse_item(self, element: Element, index: int, is_array: bool) -> Node:
        text, value = self.source.text, self._parse_value(element, True)
        node = Node(str(index), text, element.start, element.end, value, accepts_comment=True)
        node.is_required = is_array
        if not is_array:
            match = _QUANTITY.search(text, element.start, element.inner_start)
            if not match or match[1] not in PLURAL_CATEGORIES:
                message = f"expected a quantity that is one of {', '.join(PLURAL_CATEGORIES)}."
                raise self.source.create_error(element.start, message)
            node.key, node.plural = match[1], PluralKey("", match[1], *match.span(1))
        return node

    def _parse_value(self, element: Element, is_formatted: bool) -> Value | None:
        """Return the string in `element`, or None if it is a reference such as `@string/ok`."""
        if element.text.lstrip().startswith(("@", "?")):
            return None
        markup: list[Markup] = []
        escapes: dict[str, str] = {}
        parts = list(self._list_parts(element))
        # AAPT2 trims a string unless it has a style tag, and collapses whitespace outside quotes.
        decoded: list[str] = []
        is_quoted, has_pending_space = False, False
        for part in parts:
            if isinstance(part, Markup):
                markup.append(part)
                decoded += [" " * has_pending_space, part.text]
                has_pending_space = False
                is_quoted = is_quoted and not part.text.startswith("<")
                continue
            for token in _TOKEN.findall(part):
                if token == '"':
                    is_quoted = not is_quoted
                elif token[0] in " \t\r\n" and not is_quoted:
                    has_pending_space = bool(decoded)
                else:
                    decoded += [
                        " " * has_pending_space,
                        decode_backslashes(token, escapes, _LETTERS),
                    ]
                    has_pending_space = False
        text = join_surrogates("".join(decoded), self.source, element.start)
        flags = get_printf_flags(text, "java-printf-format") if is_formatted else ()
        escapes = {key: raw for key, raw in escapes.items() if key not in "&<>"}
        return Value(
            text, element.inner_start, element.inner_end, flags, markup or (), escapes or None
        )

    def _list_parts(self, element: Element) -> Iterator[str | Markup]:
        """Yield the content of `element`, with adjacent character data concatenated."""
        text, run = self.source.text, list[str]()
        for child in element.children:
            if isinstance(child, str):
                run.append(child)
                continue
            yield "".join(run)
            run.clear()
            raw = text[child.start : child.end]
            if child.tag == "g" and child.prefix:  # `<xliff:g>` encloses what must not change.
                content = child.text
                if is_translatable(content) or not has_words(content):
                    content = "{" + re.sub(r"\W+", "_", content) + "}"
                yield Markup(content, raw)
            elif child.children:
                yield Markup(*[text[child.start : child.inner_start]] * 2)
                yield from self._list_parts(child)
                yield Markup(*[text[child.inner_end : child.end]] * 2)
            else:
                yield Markup(raw, raw)
        yield "".join(run)
