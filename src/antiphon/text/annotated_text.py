"""A source sentence that carries extra information for a language model's prompt."""

from typing import Self

from antiphon.text.translation_memory import TranslationMemory


class AnnotatedText(str):
    """A `str` with a `context`, such as "A button in the toolbar", which only prompts use.

    It equals the plain string, so any translation function accepts it. Two instances with
    different contexts are unequal, so they are translated separately.
    """

    __slots__ = ("context", "memory")

    context: str
    memory: TranslationMemory | None
    """Where a prompt finds translations of similar sentences."""

    def __new__(cls, text: str, context: str = "", memory: TranslationMemory | None = None) -> Self:
        source = super().__new__(cls, text)
        source.context, source.memory = context, memory
        return source

    def __eq__(self, other: object) -> bool:
        if isinstance(other, AnnotatedText) and self.context != other.context:
            return False
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def attach_memory(text: str, memory: TranslationMemory | None) -> str:
    """Return `text` with `memory` as its source of examples, keeping any context."""
    if not memory:
        return text
    return AnnotatedText(text, text.context if isinstance(text, AnnotatedText) else "", memory)
