"""Writing a target-language catalog: a translated copy, or an existing file with added keys."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from io import StringIO
from itertools import groupby
from typing import NamedTuple

from antiphon.catalogs.locale_labels import check_label
from antiphon.catalogs.tree import (
    OUTDATED_COMMENT,
    Catalog,
    KeyPath,
    Node,
    Value,
    format_key_path,
    get_indent,
    iterate_values,
)
from antiphon.errors import AntiphonError
from antiphon.text.languages import Languages, get_primary_subtag
from antiphon.text.messages.plural_forms import PluralForm, create_plural_forms
from antiphon.text.source_text import SourceText

_Edit = tuple[int, int, str]  # A range and its replacement.


@dataclass(eq=False, slots=True)
class Entry:
    """A key that the target language needs, with the source `node` that it is written from."""

    node: Node
    key: str
    value: Value | None
    category: str | None = None  # Replaces that of `node`.
    form: PluralForm | None = None
    path: KeyPath = ()
    line: int | None = None
    notes: tuple[str, ...] = ()
    existing: Node | None = None  # The same key in the target file.
    is_writable: bool = True  # It can be added to its parent.

    @property
    def translation(self) -> str | None:
        """The text that the target file has for this key."""
        node = self.existing
        return node.value.text if node and node.value and not node.is_empty else None


class NewValue(NamedTuple):
    text: str
    review_comment: str = ""  # If set, the entry is marked for review.


ValueLookup = Callable[[Entry], NewValue | None]


class CatalogFiller:
    """Matches the keys of `source` with those of `target`, if there is one.

    Entries are created on each traversal, since they would take as much memory as the tree.
    """

    def __init__(self, source: Catalog, target: Catalog | None, languages: Languages) -> None:
        check_label(source, languages[0], "--from")
        if target:
            check_label(target, languages[1], "--to")
        self.source, self.target, self.languages = source, target, languages
        existing = target.root if target else None
        self._root = Entry(source.root, "", None, notes=source.root.notes, existing=existing)

    def iterate_entries(self, parent: Entry | None = None) -> Iterator[Entry]:
        """Yield the values that the target has already, and those that can be added to it."""
        for entry in self.iterate_children(parent or self._root):
            existing = entry.existing
            is_missing = _has_no_content(existing) if existing else entry.is_writable
            if entry.value and (is_missing or entry.translation is not None):
                yield entry
            if entry.node.expansion or entry.node.children:
                yield from self.iterate_entries(entry)

    def iterate_children(self, entry: Entry) -> Iterator[Entry]:
        node, existing = entry.node.expansion or entry.node, entry.existing
        is_writable, source = entry.is_writable, self.source.source
        if existing and not _has_no_content(existing):
            existing = existing.expansion or existing
            is_writable = existing.children is not None and not existing.is_closed
        elif existing:
            existing, is_writable = None, True
        existing_nodes = {child.key: child for child in existing.children or ()} if existing else {}
        for child in self._create_entries(node.children or []):
            child.path, child.line = (*entry.path, child.key), entry.line
            if self.source.has_line_numbers and child.node.text is source.text:
                child.line = source.get_line_number(child.node.body_start)
            child.notes, child.existing = (
                entry.notes + child.node.notes,
                existing_nodes.get(child.key),
            )
            if entry.form and child.node.value:  # A variant that is nested in a plural form.
                child.form = replace(entry.form, source=child.node.value.text, group=None)
            is_excluded = existing and (
                child.key in existing.inherited_keys or child.node.is_unnamed
            )
            child.is_writable = is_writable and not is_excluded
            yield child

    def render_text(self, find_value: ValueLookup, outdated: Collection[Node] = ()) -> str:
        """Return the target file. An entry without a value is omitted, where that is possible.

        The `outdated` nodes of the target are marked for review.
        """
        source, target = self.source, self.target
        writer = _Writer(self, find_value, outdated)
        if target is None:
            root = source.root
            body = writer.render_entry(self._root, is_root=True)
            edit = root.start, root.end, body or ""
            return source.adapt_text(_apply_edits(source.source.text, [edit]), source)
        edits = list(writer.create_edits(self._root, target))
        if not edits:
            return target.source.text
        text = source.adapt_text(_apply_edits(target.source.text, edits), target)
        _check_values_kept(target, text)
        return text

    def _create_entries(self, nodes: list[Node]) -> Iterator[Entry]:
        """Yield an entry for each of the sibling `nodes`, with the target language's plurals."""
        is_same_language = len(set(map(get_primary_subtag, self.languages))) == 1
        plurals: dict[str, dict[str, Node]] = {}
        for node in nodes:
            if node.plural and not is_same_language:
                plurals.setdefault(node.plural.prefix, {})[node.plural.category] = node
        for node in nodes:
            if not node.plural or is_same_language:
                yield Entry(node, node.key, node.value)
            elif variants := plurals.pop(node.plural.prefix, None):
                yield from self._create_forms(variants, node.plural.prefix, node.plural.is_ordinal)

    def _create_forms(
        self, variants: dict[str, Node], prefix: str, is_ordinal: bool
    ) -> Iterator[Entry]:
        values = {category: _find_first_value(node) for category, node in variants.items()}
        default = values.get("other") or next(iter(values.values()))
        forms = create_plural_forms(
            {category: value.text for category, value in values.items()},
            self.languages,
            is_ordinal=is_ordinal,
            placeholder=default.count_placeholder,
        )
        zero = variants.get("zero")
        if zero and self.source.has_explicit_zero and "zero" not in forms:
            yield Entry(zero, zero.key, zero.value)
        for category, form in forms.items():
            node = variants[form.source_key]
            value = node.value
            if value and form.source != value.text:  # It has the count placeholder of `default`.
                markup = [*value.markup, *default.markup]
                value = replace(value, text=form.source, flags=default.flags, markup=markup)
            yield Entry(node, prefix + category, value, category, form)


class _Writer:
    def __init__(
        self, filler: CatalogFiller, find_value: ValueLookup, outdated: Collection[Node]
    ) -> None:
        source, languages = filler.source, filler.languages
        self._source, self._is_filling = source, filler.target is not None
        self._iterate_children = filler.iterate_children
        self._find_value, self._outdated = find_value, outdated
        self._label = None if languages[0] == languages[1] else source.label
        self._label_text = source.format_label(languages[1])
        self._review_comments: list[str] = []  # Waiting for a node that accepts a comment.

    def _copy_range(self, node: Node, start: int, end: int) -> str:
        """Return a range of the text of `node`, with the target language as its label."""
        text, label = node.text, self._label
        if label and start <= label.start and label.end <= end:
            return text[start : label.start] + self._label_text + text[label.end : end]
        return text[start:end]

    def create_edits(self, entry: Entry, target: Catalog) -> Iterator[_Edit]:
        """Yield the edits that add the missing keys under `entry`, in the order of the source."""
        existing, comment_count = entry.existing, len(self._review_comments)
        assert existing is not None
        if existing in self._outdated:
            self._review_comments.append(OUTDATED_COMMENT)
        if existing.needs_review:  # It keeps its comment, and needs no second one.
            entry = replace(entry, node=replace(entry.node, accepts_comment=False))
        yield from self._create_content_edits(entry, existing, target)
        if existing.accepts_comment:
            prefix = self._pop_comments(comment_count, existing)
            if prefix and not existing.needs_review:
                yield existing.body_start, existing.body_start, prefix

    def _pop_comments(self, start_index: int, node: Node) -> str:
        """Remove the review comments from `start_index`, and return them as lines before `node`."""
        comments = dict.fromkeys(self._review_comments[start_index:])
        del self._review_comments[start_index:]
        gap = _format_gap(get_indent(node.text, node.body_start))
        return "".join(self._source.format_comment(comment) + gap for comment in comments)

    def _create_content_edits(
        self, entry: Entry, existing: Node, target: Catalog
    ) -> Iterator[_Edit]:
        text = existing.text
        if _has_no_content(existing):
            is_root = existing is target.root
            if body := self.render_entry(entry, with_comments=False):
                if is_root and existing.body_start == len(text):  # The file has only comments.
                    body = "\n" * (text[-1:] not in ("", "\n")) + body + "\n"
                indent = get_indent(text, existing.body_start)
                yield existing.body_start, existing.body_end, _reindent(body, entry.node, indent)
            return
        if existing.expansion or not existing.children:
            return
        previous: Node | None = None
        for child in self._iterate_children(entry):
            if child.existing:
                previous = child.existing
                yield from self.create_edits(child, target)
                continue
            is_excluded = child.key in existing.inherited_keys or child.node.is_unnamed
            if existing.is_closed or is_excluded or not (body := self.render_entry(child)):
                continue
            if existing.separator != entry.node.separator:
                raise target.source.create_error(
                    existing.body_start,
                    f"cannot add {format_key_path(child.path)!r}, because only one of this file "
                    f"and {self._source.source.name} has braces here. Use one style in both.",
                )
            if self._source.has_sorted_keys:
                earlier = [node for node in existing.children if node.key < child.key]
                previous = earlier[-1] if earlier else None
            yield _create_insertion(body, child.node, existing, previous)

    def render_entry(
        self,
        entry: Entry,
        *,
        is_required: bool = False,
        is_root: bool = False,
        with_comments: bool = True,
    ) -> str | None:
        """Return the text of `entry`, or None if it is omitted."""
        node, comment_count = entry.node, len(self._review_comments)
        if self._is_filling and node.is_source_only and not is_required:
            return None
        is_required = is_required or node.is_required
        if entry.value:
            body = self._render_value(entry, entry.value, is_required)
        elif node.expansion:
            expansion = _move_plural_key(node.expansion, node)
            body = self._render_children(entry, expansion, is_required, is_root)
            if body == expansion.text[expansion.body_start : expansion.body_end]:
                body = self._copy_head(entry, node, node.body_end)
        elif node.children:
            body = self._render_children(entry, node, is_required, is_root)
        else:
            body = self._copy_head(entry, node, node.body_end)
        if body is None:
            return None
        if node.accepts_comment and len(self._review_comments) > comment_count:
            body = self._pop_comments(comment_count, node) + body
        if not with_comments:
            return body
        return node.text[node.start : node.body_start] + body + node.text[node.body_end : node.end]

    def _copy_head(self, entry: Entry, node: Node, end: int) -> str:
        """Return the text of `node` from its key to `end`, with the category of `entry`."""
        if entry.category is None or node.plural is None:
            return self._copy_range(node, node.body_start, end)
        return (
            node.text[node.body_start : node.plural.start]
            + self._source.format_category(entry.category)
            + node.text[node.plural.end : end]
        )

    def _render_value(self, entry: Entry, value: Value, is_required: bool) -> str | None:
        node, new_value = entry.node, self._find_value(entry)
        if new_value is None:
            return self._copy_head(entry, node, node.body_end) if is_required else None
        head = self._copy_head(entry, node, value.start)
        if new_value.review_comment:
            self._review_comments.append(new_value.review_comment)
            head = self._source.mark_for_review(head)
        if node.value and new_value.text == node.value.text:
            return head + node.text[value.start : node.body_end]
        encoded = self._source.encode_value(node, value, new_value.text)
        return head + encoded + node.text[value.end : node.body_end]

    def _render_children(
        self, entry: Entry, node: Node, is_required: bool, is_root: bool
    ) -> str | None:
        nodes, text = node.children or [], node.text
        comment_count = len(self._review_comments)

        def find_gap(child_node: Node) -> str | None:
            index = bisect_left(nodes, child_node.start, key=lambda item: item.start)
            return text[nodes[index - 1].end : child_node.start] if index else None

        # The forms of a plural take the gaps of its source forms in order, whatever their source.
        plural_gaps: dict[str, list[str | None]] = {}
        for child_node in reversed(nodes):
            if child_node.plural:
                plural_gaps.setdefault(child_node.plural.prefix, []).append(find_gap(child_node))
        output, is_first = StringIO(), True
        output.write(self._copy_head(entry, node, nodes[0].start))
        translatable_count = missing_count = 0
        for child, body in self._render_siblings(entry, is_required):
            if child.value or child.node.children or child.node.expansion:
                translatable_count += 1
                missing_count += body is None
            gap = find_gap(child.node)
            if child.category and child.node.plural:
                remaining = plural_gaps[child.node.plural.prefix]
                gap = remaining.pop() if remaining else None
            if gap is None:
                gap = node.separator + _format_gap(get_indent(text, child.node.start))
            if body is not None:
                output.write(body if is_first else gap + body)
                is_first = False
            elif not node.separator and not is_first:
                output.write(gap.rstrip())  # Keeps the comments between the entries.
        is_all_missing = is_first or 0 < missing_count == translatable_count
        is_broken = missing_count and (node.is_closed or nodes[0].is_unnamed)
        if not is_root and (is_all_missing or is_broken):
            del self._review_comments[comment_count:]
            return None
        output.write(self._copy_range(node, nodes[-1].end, node.body_end))
        return output.getvalue()

    def _render_siblings(
        self, parent: Entry, is_required: bool
    ) -> Iterator[tuple[Entry, str | None]]:
        """Yield each child of `parent` with its text, or with None if it is omitted."""

        def get_group(child: Entry) -> str | Entry:
            return child.node.plural.prefix if child.node.plural else child

        for _, group in groupby(self._iterate_children(parent), get_group):
            bodies = {child: self.render_entry(child, is_required=is_required) for child in group}
            # A plural without one of its forms can fail at run time, so it is omitted as a whole.
            yield from (dict.fromkeys(bodies) if None in bodies.values() else bodies).items()


def _has_no_content(node: Node) -> bool:
    return node.is_empty or node.children == []


def _move_plural_key(expansion: Node, node: Node) -> Node:
    """Return `expansion` with the plural key of `node`. Both start with the same key text."""
    if (key := node.plural) is None:
        return expansion
    shift = expansion.body_start - node.body_start
    return replace(expansion, plural=key._replace(start=key.start + shift, end=key.end + shift))


def _find_first_value(node: Node) -> Value:
    values = (leaf.value for _, leaf, _, _ in iterate_values(node) if leaf.value)
    return next(values, Value("", 0, 0))


def _format_gap(indent: str | None) -> str:
    return " " if indent is None else f"\n{indent}"


def _reindent(body: str, node: Node, indent: str | None) -> str:
    """Move `body`, which was written from the source `node`, to `indent`."""
    source_indent = get_indent(node.text, node.start)
    if indent is None or source_indent is None:
        return body
    return body.replace(f"\n{source_indent}", f"\n{indent}")


def _create_insertion(body: str, node: Node, parent: Node, previous: Node | None) -> _Edit:
    """Insert `body` into `parent` after its child `previous`, or else as its first child."""
    neighbor = previous or (parent.children or [])[0]
    source_indent = get_indent(node.text, node.start)
    indent = None if neighbor.is_unnamed else get_indent(parent.text, neighbor.start)
    if indent is None and not parent.separator:
        indent = source_indent
    line_start = node.start - len(source_indent or "")
    has_blank_line = indent is not None and node.text.endswith("\n\n", 0, line_start)
    gap = parent.separator + "\n" * has_blank_line + _format_gap(indent)
    body = _reindent(body, node, indent)
    if previous:
        return previous.end, previous.end, gap + body
    return neighbor.start, neighbor.start, body + gap


def _apply_edits(text: str, edits: Iterable[_Edit]) -> str:
    parts, offset = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[offset:start], replacement]
        offset = end
    return "".join(parts) + text[offset:]


def _check_values_kept(target: Catalog, text: str) -> None:
    """Raise an error unless `text` is well-formed and has every translation of `target`."""
    name = target.source.name
    filled = replace(target, source=SourceText(f"{name} with the missing keys added", text))
    actual = {hash((path, value)) for path, _, value, _ in iterate_values(filled.root)}
    for path, node, value, _ in iterate_values(target.root):
        if not node.is_empty and hash((path, value)) not in actual:
            raise AntiphonError(
                f"{name}: adding the missing keys would change {format_key_path(path)!r}. "
                "Correct the syntax of that entry."
            )
