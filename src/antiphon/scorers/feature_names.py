"""Feature names, such as `length`, `R2L-mean` and `L2R-proposed`."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from antiphon.errors import AntiphonError
from antiphon.scorers.registry import list_builtin_scorers

# 1 for a splice. A system with this feature adds splices to its candidates.
SPLICED = "spliced"


class FeatureName(NamedTuple):
    """A parsed feature name. `str()` gives the spelling in weights and n-best files."""

    base: str
    """The name of a scorer or generator, or `SPLICED`."""
    variant: Literal["mean", "proposed"] | None = None
    """`mean`: the score per token. `proposed`: 1 if the generator produced the candidate."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split `text` at a known suffix. Any other text is a base name, which may be undefined."""
        base, _, suffix = text.rpartition("-")
        if base and suffix == "mean":
            return cls(base, "mean")
        if base and suffix == "proposed":
            return cls(base, "proposed")
        return cls(text)

    def __str__(self) -> str:
        return f"{self.base}-{self.variant}" if self.variant else self.base


def check_base_name(name: str) -> None:
    """Check that `name`, of a scorer or generator, is safe in n-best files and directory names."""
    reserved = [*list_builtin_scorers(), SPLICED]
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or name in reserved:
        raise AntiphonError(
            f"{name!r} cannot name a feature's models. Use up to 40 letters, digits and "
            f"underscores, as in R2L, and none of {', '.join(reserved)}."
        )


def list_feature_names(
    likelihood_scorers: Iterable[str], generators: Iterable[str], other_scorers: Iterable[str]
) -> list[str]:
    """Return every feature of a system whose scorers and generators have these names."""
    names = [
        *(FeatureName(name, variant) for name in likelihood_scorers for variant in (None, "mean")),
        *(FeatureName(name, "proposed") for name in generators),
    ]
    return [*map(str, names), *list_builtin_scorers(), *other_scorers, SPLICED]
