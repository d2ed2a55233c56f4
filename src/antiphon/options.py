"""The base class of all options, so that Python, recipes and the CLI share one validation."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from antiphon.errors import AntiphonError


class Options(BaseModel):
    """Each field declares an option's type, default and help text. Unknown names are rejected.

    A field's `alias` is its external name, used in flags, recipes, stored files and cache keys.
    Python code uses the attribute name, which can therefore change freely.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: object = "options") -> Self:
        """Validate `values`, keyed by external names. `origin` prefixes the error message."""
        try:
            return cls.model_validate(values, by_alias=True, by_name=False)
        except ValidationError as error:
            raise AntiphonError(f"{origin}: {format_validation_error(error)}") from error

    def with_updates(self, **changes: Any) -> Self:
        """Return a validated copy with `changes`, which are keyed by attribute names."""
        updates = {self._get_external_name(name): value for name, value in changes.items()}
        return self.parse(self.model_dump(exclude_unset=True) | updates)

    def to_keywords(self) -> dict[str, Any]:
        """Return every field under its external name, as keyword arguments for the public API."""
        return {self._get_external_name(name): value for name, value in self}

    @classmethod
    def _get_external_name(cls, name: str) -> str:
        field = cls.model_fields.get(name)
        return field.alias if field and field.alias else name


def format_validation_error(error: ValidationError) -> str:
    """Format each of pydantic's errors with the option name and the rejected value."""
    messages = []
    for detail in error.errors():
        name = ".".join(str(part) for part in detail["loc"])
        reason = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            messages.append(f"there is no option {name}; check its spelling.")
        elif detail["type"] == "missing":
            messages.append(f"{name} is missing.")
        elif name:
            messages.append(f"{name} = {detail['input']!r}: {reason}.")
        else:
            messages.append(f"{reason}.")
    return " ".join(messages)
