"""The schema of a recipe."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from antiphon.corpus.cleaning.options import CleanOptions
from antiphon.options import Options
from antiphon.scorers.feature_names import FeatureName
from antiphon.search.options import MAX_BEAM_SIZE, SearchOptions
from antiphon.text.tokenizers.registry import TextOptions
from antiphon.training.options import TrainOptions
from antiphon.workflow.executors.slurm.options import SlurmOptions

DIRECTION_NAMES = {"L2R": "left-to-right", "R2L": "right-to-left", "T2S": "target-to-source"}
# The encoder runs once per sentence, and the decoder once per hypothesis and step.
STUDENT_ARCHITECTURE = {"encoder_layers": 4, "decoder_layers": 2}


class DataOptions(Options):
    held_out: PositiveInt = 1000
    """The pairs split off for a dev or test set that is not provided; at most 5% of the corpus."""
    weights: list[PositiveFloat] | None = None
    """The sampling weight of each training corpus. By default, corpora are concatenated."""
    clean: bool = True
    sample: bool = True
    """Sample a corpus, dev set or test set that is too large for the budget."""
    augment: bool = False
    """Add variants of pairs that teach a new model to copy, and to accept informal spelling."""


class ModelCounts(Options):
    left_to_right: int = Field(default=1, ge=0, le=64)
    right_to_left: int = Field(default=0, ge=0, le=64)
    target_to_source: int = Field(default=0, ge=0, le=64)
    auto: bool = False
    """Train one model instead if the budget is too short for these. Setting a count disables it."""
    warm_start: bool = False
    """With a budget, start left-to-right models from the other directions' if they train later."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """The seed of each ensemble's first model, incremented for each further model."""

    @property
    def by_ensemble(self) -> dict[str, int]:
        """The model count of each nonempty ensemble."""
        counts = (self.left_to_right, self.right_to_left, self.target_to_source)
        return {name: total for name, total in zip(DIRECTION_NAMES, counts, strict=True) if total}


class BackTranslationOptions(Options):
    keep: PositiveInt | None = None
    """The number of lines to select. By default, as many as training will sample."""
    parallel_ratio: PositiveFloat = Field(alias="parallel_share", default=2.0)
    """Parallel pairs sampled for each synthetic pair."""
    search: SearchOptions = SearchOptions()
    tagged: bool = False


class RerankingOptions(Options):
    generators: list[Literal["L2R", "R2L"]] = Field(default=["L2R"], min_length=1)
    features: dict[str, float] = Field(default_factory=dict)
    """Each feature's initial weight. Features of an ensemble with no models are ignored."""
    tune: bool = True
    folds: int = Field(default=5, ge=0, le=100)

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be 0, or 2 or more")
        return self


class ExperimentOptions(Options):
    """Each list adds a table and a plot to the report, with one row per value."""

    beam_sizes: list[Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)]] = Field(
        alias="beams", default_factory=list
    )
    ensemble_sizes: list[PositiveInt] = Field(default_factory=list)
    """Numbers of models per direction, taken from those that the recipe trains."""
    presets: list[str] = Field(default_factory=list)
    """Architectures to train on the same batches as the recipe's own."""
    recipes: list[str] = Field(default_factory=list)
    """Recipes whose search and reranking settings are applied to this recipe's models."""


class StudentOptions(Options):
    enabled: bool = Field(alias="wanted", default=False)
    """Distill the system into one fast model, using half of the budget."""
    augment: bool = Field(alias="enriched", default=True)
    """Also train on the corpus's targets and on augmented sources."""
    training: TrainOptions = Field(default={}, validate_default=True)

    @field_validator("training", mode="before")
    @classmethod
    def _apply_student_architecture(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(overrides := values.get("shape", {}), dict):
            return {**values, "shape": STUDENT_ARCHITECTURE | overrides}
        return values


class Recipe(Options):
    data: DataOptions = DataOptions()
    cleaning: CleanOptions = CleanOptions()
    text: TextOptions = TextOptions()
    training: TrainOptions = TrainOptions()
    models: ModelCounts = ModelCounts()
    back_translation: BackTranslationOptions = BackTranslationOptions()
    search: SearchOptions = SearchOptions()
    reranking: RerankingOptions = RerankingOptions()
    experiments: ExperimentOptions = ExperimentOptions()
    student: StudentOptions = StudentOptions()
    slurm: SlurmOptions = SlurmOptions()
    tokenizer: str | None = None
    """The tokenizer for BLEU. The default depends on the target language."""

    @model_validator(mode="after")
    def _check_model_counts(self) -> Self:
        if not self.generators:
            raise ValueError(f"there is no model for the generators {self.reranking.generators}")
        max_size = max(self.models.left_to_right, self.models.right_to_left)
        if (largest := max(self.experiments.ensemble_sizes, default=0)) > max_size:
            raise ValueError(
                f"experiments.ensemble_sizes has {largest}, but the model count is {max_size}"
            )
        return self

    @property
    def generators(self) -> list[str]:
        """The generators that have models."""
        return [name for name in self.reranking.generators if name in self.models.by_ensemble]

    @property
    def features(self) -> dict[str, float]:
        """The initial weights, without the features of ensembles that have no models."""
        absent = DIRECTION_NAMES.keys() - self.models.by_ensemble
        weights = self.reranking.features
        return {
            name: weights[name] for name in weights if FeatureName.parse(name).base not in absent
        }
