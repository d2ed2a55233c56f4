"""The text-level interface of anything that produces translations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from antiphon.search.options import SearchOptions


@dataclass(frozen=True, slots=True)
class Generation:
    """One hypothesis as text. Only `text` is required."""

    text: str
    score: float = 0.0
    """The generator's own ranking score. Higher is better."""
    truncated: bool = False
    """Whether generation stopped at a length limit."""
    tokens: list[int] | None = None
    """The generator's token ids, including EOS, if it has any."""
    log_probability: float | None = None
    """The sum over `tokens`, which saves a forced scoring when the generator is also a scorer."""


@runtime_checkable
class Generator(Protocol):
    """An ensemble, a language model or a remote service. It must be thread-safe."""

    @property
    def languages(self) -> tuple[str, str]:
        """The source and target language codes."""

    def generate(self, sources: Sequence[str], options: SearchOptions) -> list[list[Generation]]:
        """Return each source's hypotheses, best first. Options that do not apply are ignored."""


@dataclass(frozen=True, slots=True)
class Hints:
    """What a prompt may say about one source, besides its text."""

    terms: tuple[tuple[str, str], ...] = ()
    """The glossary terms in the source, each with its preferred target."""
    placeholders: tuple[str, ...] = ()
    """The placeholder tokens in the source, which the translation must copy."""
    examples: tuple[tuple[str, str], ...] = ()
    """Similar sources from a translation memory, each with its translation."""
    context: str = ""
    """A description of where the source is used, such as a comment for translators."""


@runtime_checkable
class PromptedGenerator(Generator, Protocol):
    """A generator that reads instructions. A system calls this method instead of `generate`."""

    def generate_with_hints(
        self, sources: Sequence[str], hints: Sequence[Hints], options: SearchOptions
    ) -> list[list[Generation]]:
        """Like `generate`, with `hints[i]` in the prompt of `sources[i]`."""
