"""What an XLIFF unit's attributes say about its target."""

from antiphon.text.xml_tree import Node

_UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_LOCKED_STATES = ("final", "signed-off", "reviewed")
# A text that has more characters than the limit also exceeds it in these units.
_SIZE_UNITS = ("char", "glyph", "byte", "col", "pixel")


def has_translation(element: Node, source: Node, target: Node) -> bool:
    """Return False for an empty target, or a copy of the source in an untranslated state."""
    source_text, target_text = source.text.strip(), target.text.strip()
    if not target_text:
        return not source_text and bool(target.children)
    state = (element.attributes | target.attributes).get("state")
    return not (state in _UNTRANSLATED_STATES and target_text == source_text)


def is_locked(element: Node, target: Node | None) -> bool:
    """Check whether a person has approved `target`, which may be empty on purpose."""
    attributes = element.attributes | (target.attributes if target else {})
    return attributes.get("approved") == "yes" or attributes.get("state") in _LOCKED_STATES


def get_max_length(attributes: dict[str, str]) -> int | None:
    """Return version 1.2's `maxwidth`, or the upper bound of version 2's `sizeRestriction`."""
    values = [value for name, value in attributes.items() if name.endswith(":sizeRestriction")]
    if attributes.get("size-unit", "pixel") in _SIZE_UNITS:
        values.append(attributes.get("maxwidth", ""))
    bounds = (value.rpartition(",")[2] for value in values)
    return next((int(bound) for bound in bounds if bound.isdecimal() and len(bound) < 10), None)
