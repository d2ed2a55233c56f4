"""A parser for ICU MessageFormat's `plural`, `selectordinal` and `select` arguments.

The `choice` argument of Java's MessageFormat is parsed as a `select` whose keys are its limits.
"""

import re
from dataclasses import dataclass

SELECTOR_START = r"\{\s*+([\w.$-]++)\s*+,\s*+(plural|selectordinal|select)\s*+,"
CHOICE_START = r"\{\s*+(\w++)\s*+,\s*+choice\s*+,"

_MAX_DEPTH = 10
_SIMPLE_ARGUMENT = re.compile(r"\{(?:[^{}]|\{[^{}]*+\})*+\}")
_QUOTED = re.compile(r"'[{}#](?:[^']|'')*+'")
_TEXT = re.compile(r"[^{}#'|]++|.", re.DOTALL)
_CHOICE_START = re.compile(CHOICE_START)
_CHOICE_LIMIT = re.compile(r"\s*+(-?[\d.∞]++\s*+[#<≤])")


class IcuSyntaxError(ValueError):
    """The message is malformed, or too complex to expand."""


@dataclass(frozen=True)
class Selector:
    name: str
    kind: str
    offset: int
    branches: dict[str, list["str | Selector"]]
    is_choice: bool = False

    @property
    def key(self) -> tuple[str | int, ...]:
        """Equal for selectors that always choose the same branch."""
        return self.name, self.kind, self.offset, *(self.branches if self.is_choice else ())


def get_number_placeholder(name: str, offset: int) -> str:
    """Return the text that represents `#`, which models would not treat as a placeholder."""
    return f"{{#{name}-{offset}}}" if offset else f"{{#{name}}}"


class IcuParser:
    """Parses `text`. The characters of `whitespace` are also skipped between branches."""

    def __init__(self, text: str, whitespace: str = "") -> None:
        self._text, self._offset = text, 0
        space = rf"[\s{whitespace}]*+"
        self._start = re.compile(
            SELECTOR_START.replace(r"\s*+", space) + rf"{space}(?:offset:\s*+(\d{{1,9}}))?"
        )
        self._branch_or_end = re.compile(rf"{space}(?:([^\s{{}}{whitespace}]++){space}\{{|\}})")
        self.quoted_literals: dict[str, str] = {}  # Their source text, by placeholder.

    def parse_message(self) -> list[str | Selector]:
        nodes = self._parse_nodes(0, None)
        if self._offset < len(self._text):
            raise self._create_error("unmatched }")
        return nodes

    def _parse_nodes(
        self, depth: int, number_placeholder: str | None, terminators: str = "}"
    ) -> list[str | Selector]:
        if depth > _MAX_DEPTH:
            raise self._create_error(f"more than {_MAX_DEPTH} nested selectors")
        nodes: list[str | Selector] = []
        while self._offset < len(self._text) and self._text[self._offset] not in terminators:
            if match := self._consume_pattern(self._start):
                nodes.append(self._parse_selector(match, depth + 1, number_placeholder))
            elif match := self._consume_pattern(_CHOICE_START):
                nodes.append(self._parse_choice(match[1], depth + 1))
            else:
                nodes.append(self._parse_text(number_placeholder))
        return nodes

    def _parse_text(self, number_placeholder: str | None) -> str:
        if self._text.startswith("''", self._offset):
            self._offset += 2
            return "'"
        can_quote = number_placeholder or not self._text.startswith("'#", self._offset)
        if can_quote and (match := self._consume_pattern(_QUOTED)):
            placeholder = f"{{#{len(self.quoted_literals)}#}}"
            self.quoted_literals[placeholder] = match[0]
            return placeholder
        match = self._consume_pattern(
            _SIMPLE_ARGUMENT if self._text[self._offset] == "{" else _TEXT
        )
        if match is None:
            raise self._create_error("unmatched {")
        return number_placeholder if number_placeholder and match[0] == "#" else match[0]

    def _parse_selector(
        self, start: re.Match[str], depth: int, number_placeholder: str | None
    ) -> Selector:
        selector = Selector(start[1], start[2], int(start[3] or 0), {})
        if selector.kind != "select":
            number_placeholder = get_number_placeholder(selector.name, selector.offset)
        while (match := self._consume_pattern(self._branch_or_end)) and match[1]:
            selector.branches.setdefault(match[1], self._parse_nodes(depth, number_placeholder))
            self._offset += 1
        if match is None or not selector.branches:
            raise self._create_error(f"expected a branch of {selector.name}")
        return selector

    def _parse_choice(self, name: str, depth: int) -> Selector:
        selector = Selector(name, "select", 0, {}, is_choice=True)
        while match := self._consume_pattern(_CHOICE_LIMIT):
            selector.branches.setdefault(match[1], self._parse_nodes(depth, None, "|}"))
            self._offset += 1
            if self._text.startswith("}", self._offset - 1):
                return selector
        raise self._create_error(f"expected a branch of {name}")

    def _consume_pattern(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._offset):
            self._offset = match.end()
        return match

    def _create_error(self, cause: str) -> IcuSyntaxError:
        return IcuSyntaxError(f"{cause} at character {min(self._offset, len(self._text)) + 1}")
