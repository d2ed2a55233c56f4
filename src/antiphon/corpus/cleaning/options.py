"""The cleaning rules and their options."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from antiphon.options import Options

# In order of application. A pair's reason is the first rule that it fails.
Rule = Literal[
    "overlap",
    "duplicate",
    "length",
    "copy",
    "missing_script",
    "foreign_characters",
    "ratio",
    "language",
    "alignment",
]
RULES: tuple[Rule, ...] = get_args(Rule)
# The last rule applies only if the cleaner is given a neural scorer.
REASONS = (*RULES, "scorer")

# Section 3 of Xu and Carpuat (2018), the University of Maryland's systems at WMT18.
_UMD_DEFAULTS = {
    "min_length": 3,
    "max_length": 50,
    "max_ratio": 1.6,
    "ratio": "plain",
    "max_foreign_fraction": 0.0,
}
_UMD_DISABLED_RULES = ("copy", "language")


class CleanOptions(Options):
    preset: Literal["default", "umd"] = "default"
    """umd selects the six rules and thresholds of Maryland's WMT18 systems."""
    skip: tuple[Rule, ...] = ()
    """Rules to disable."""
    min_length: int = Field(default=1, ge=1)
    """Minimum number of words per side."""
    max_length: int = Field(default=250, ge=1)
    """Maximum number of words per side."""
    max_ratio: float = Field(default=2.5, ge=1)
    """Maximum ratio of the longer side's length to the shorter side's."""
    ratio: Literal["relative", "plain"] = "relative"
    """relative normalizes by the corpus's median length ratio and is lenient with short pairs."""
    segmented: bool = False
    """The text is already tokenized: lengths count whitespace-separated tokens."""
    max_foreign_fraction: float = Field(default=0.5, ge=0, le=1, alias="max_foreign_share")
    """Maximum fraction of a side's letters that are neither in its language's script nor Latin."""
    max_language_log_odds: float = Field(default=4.0, alias="max_language_doubt")
    """Maximum log-odds of another language against a side's expected language."""
    min_alignment: float | None = None
    """Minimum alignment score. By default it is estimated from shuffled pairs."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("preset") != "umd":
            return values
        # An explicit value overrides the preset, whether it uses the attribute name or the alias.
        defaults = {
            cls.model_fields[name].alias or name: value
            for name, value in _UMD_DEFAULTS.items()
            if name not in values
        }
        return defaults | values

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} exceeds max_length {self.max_length}")
        return self

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The enabled rules, in order of application."""
        disabled = {*self.skip, *(_UMD_DISABLED_RULES if self.preset == "umd" else ())}
        return tuple(rule for rule in RULES if rule not in disabled)
