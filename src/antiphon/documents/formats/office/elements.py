"""Helpers for lxml elements."""

from collections.abc import Container, Hashable, Mapping

from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def get_namespace(element: Element) -> str:
    """Return `{uri}` for the namespace of `element`, to which a local name can be appended."""
    tag = str(element.tag)
    return tag[: tag.find("}") + 1]


def get_attribute(element: Element, local_name: str) -> str:
    """Return the attribute with `local_name` in the namespace of `element`, or ""."""
    return element.get(get_namespace(element) + local_name, "")


def set_attributes(element: Element, values: Mapping[str, str]) -> bool:
    """Set the attributes in `values`. Return whether any of them changed."""
    is_changed = any(element.get(name) != value for name, value in values.items())
    element.attrib.update(values)
    return is_changed


def ensure_child(parent: Element, name: str, successors: Container[str] | None = None) -> Element:
    """Return the child with the local `name`, which is inserted if it is missing.

    It goes before the first child whose local name is in `successors`, or first if that is None.
    """
    tag = get_namespace(parent) + name
    if (child := parent.find(tag)) is None:
        indices = (
            index
            for index, sibling in enumerate(parent)
            if successors is None or get_local_name(sibling) in successors
        )
        parent.insert(next(indices, len(parent)), child := parent.makeelement(tag))
    return child


def freeze_element(element: Element, ignored_attributes: Container[str] = ()) -> Hashable:
    """Return a value that is equal for elements with equal names, attributes and children."""
    attributes = [
        item for item in element.items() if item[0].rpartition("}")[2] not in ignored_attributes
    ]
    return element.tag, frozenset(attributes), *map(freeze_element, element)
