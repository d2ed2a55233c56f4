"""Warnings about one translation, which are returned with the result."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TranslationWarning:
    """A reason to review a translation."""

    code: str
    """A stable identifier for programs, such as `placeholder` or `incomplete`."""
    message: str
    """The explanation for a reviewer."""
