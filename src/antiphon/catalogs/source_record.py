"""Detecting the translations whose source text has changed since an earlier run.

A record has one line per unit: the digests of its key, its source and, if this program wrote it,
its translation. A unit is a value, a plural, an array or a selector.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from io import BytesIO
from typing import NamedTuple

from antiphon.catalogs.tree import Catalog, KeyPath, Node, iterate_values
from antiphon.text.plurals import PLURAL_CATEGORIES

_HEADER = "# Digests of keys, source texts and machine translations, written by Antiphon.\n"
_NO_DIGEST = "-"


class Unit(NamedTuple):
    parent_path: KeyPath
    keys: tuple[str, ...]  # A plural has one for each category.
    source_digest: str
    translation_digest: str | None = None  # None if the translation is about to be written.
    # The digests of the source and the translation that are about to be replaced.
    replaced: tuple[str, str] | None = None

    @property
    def key_digest(self) -> str:
        return _compute_digest([*self.parent_path, self.keys[-1]])


class OutdatedTranslation(NamedTuple):
    path: KeyPath
    node: Node


def compare_sources(
    record: bytes, source: Catalog, target: Catalog | None, kept: list[OutdatedTranslation]
) -> Iterator[Unit]:
    """Yield the units of `source`, and find those whose text differs from that in `record`.

    If `target` has the translation that this program wrote for one, that is marked as empty.
    Any other translation is a person's, and is appended to `kept`.
    """
    lines = record.decode(errors="replace").splitlines() if target else []
    recorded = dict(line.partition(" ")[::2] for line in lines)
    index = _NodeIndex(target)
    for unit in _iterate_units(source.root, ()):
        if not (nodes := index.find_nodes(unit)):
            yield unit
            continue
        old_source, _, old_translation = recorded.get(unit.key_digest, "").partition(" ")
        if old_source in ("", unit.source_digest):
            yield unit._replace(translation_digest=old_translation or _NO_DIGEST)
        elif old_translation == _compute_nodes_digest(nodes):
            for node in nodes:
                node.is_empty = True
                for _, leaf, _, _ in iterate_values(node):
                    leaf.is_empty = True
            yield unit._replace(replaced=(old_source, old_translation))
        else:
            kept += (OutdatedTranslation((*unit.parent_path, node.key), node) for node in nodes)
            yield unit._replace(translation_digest=_NO_DIGEST)


def format_record(units: Iterable[Unit], output: Catalog) -> bytes:
    """Return the record of `output`, which was written after `compare_sources` gave `units`."""
    index, record = _NodeIndex(output), BytesIO()
    record.write(_HEADER.encode())
    for unit in units:
        if nodes := index.find_nodes(unit):
            digests = unit.source_digest, unit.translation_digest or _compute_nodes_digest(nodes)
            # The new translation may have been rejected, so the next run tries again.
            if unit.replaced and unit.replaced[1] == digests[1]:
                digests = unit.replaced
            record.write(f"{unit.key_digest} {' '.join(digests)}\n".encode())
    return record.getvalue()


class _NodeIndex:
    def __init__(self, catalog: Catalog | None) -> None:
        nodes = catalog.root.children or [] if catalog else []
        self._children: dict[KeyPath, dict[str, Node]] = {(): {node.key: node for node in nodes}}

    def find_nodes(self, unit: Unit) -> list[Node]:
        """Return the nodes of `unit` that have a translation."""
        children = self._get_children(unit.parent_path)
        return [node for key in unit.keys if (node := children.get(key)) and not node.is_empty]

    def _get_children(self, path: KeyPath) -> dict[str, Node]:
        if path not in self._children:
            parent = self._get_children(path[:-1]).get(path[-1])
            children = {node.key: node for node in parent.children or ()} if parent else {}
            # Units are in depth-first order, so only the ancestors are needed again.
            self._children = {path[:end]: self._children[path[:end]] for end in range(len(path))}
            self._children[path] = children
        return self._children[path]


def _iterate_units(parent: Node, path: KeyPath) -> Iterator[Unit]:
    plurals: dict[str, list[Node]] = {}
    for node in parent.children or ():
        if node.plural:
            plurals.setdefault(node.plural.prefix, []).append(node)
        elif node.value or node.is_closed or node.expansion:
            yield Unit(path, (node.key,), _compute_nodes_digest([node]))
        else:
            yield from _iterate_units(node, (*path, node.key))
    for prefix, nodes in plurals.items():
        keys = tuple(prefix + category for category in PLURAL_CATEGORIES)
        yield Unit(path, keys, _compute_nodes_digest(nodes))


def _compute_nodes_digest(nodes: list[Node]) -> str:
    return _compute_digest([text for node in nodes for _, _, text, _ in iterate_values(node)])


def _compute_digest(texts: list[str]) -> str:
    return blake2b("\0".join(texts).encode(errors="surrogatepass"), digest_size=6).hexdigest()
