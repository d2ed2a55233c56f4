"""Experiments: translations of the test set by the cached models, with one setting varied."""

from dataclasses import dataclass, replace

from antiphon.recipes import resources
from antiphon.recipes.config import DIRECTION_NAMES
from antiphon.recipes.dag.reranking import RerankingStages
from antiphon.recipes.loader import apply_reranking_recipe
from antiphon.recipes.stages.training import plan_preset_variant
from antiphon.scorers.feature_names import FeatureName
from antiphon.workflow.stage import Stage


@dataclass(frozen=True)
class ExperimentRow:
    value: int | str
    translations: dict[str, Stage]  # of the test set, by column name
    models: dict[str, list[Stage]]  # the training stages behind each column


@dataclass(frozen=True)
class Experiment:
    variable: str
    rows: list[ExperimentRow]

    @property
    def stages(self) -> list[Stage]:
        return [stage for row in self.rows for stage in row.translations.values()]


def create_experiments(base: RerankingStages, baseline_model: Stage) -> list[Experiment]:
    """Return the recipe's experiments. `baseline_model` is trained on parallel text only."""
    options = base.training.recipe.experiments
    rows_by_variable = {
        "Beam": [_create_beam_row(base, beam_size) for beam_size in options.beam_sizes],
        "Ensemble size": [
            _create_ensemble_row(base, model_count) for model_count in options.ensemble_sizes
        ],
        "Preset": [_create_preset_row(base, name, baseline_model) for name in options.presets],
        "Recipe": [_create_recipe_row(base, name) for name in options.recipes],
    }
    return [Experiment(variable, rows) for variable, rows in rows_by_variable.items() if rows]


def _create_row(value: int | str, variant: RerankingStages, show_ensembles: bool) -> ExperimentRow:
    """With `show_ensembles`, each forward ensemble also gets a column without reranking."""
    names = [name for name in variant.ensembles if show_ensembles and name != "T2S"]
    translations = {
        **{DIRECTION_NAMES[name]: variant.create_ensemble_translation(name) for name in names},
        "reranked": variant.final_translation,
        "oracle": variant.oracle,
    }
    models = {DIRECTION_NAMES[name]: variant.ensembles[name] for name in names}
    models["reranked"] = [model for ensemble in variant.ensembles.values() for model in ensemble]
    return ExperimentRow(value, translations, models)


def _create_beam_row(base: RerankingStages, beam_size: int) -> ExperimentRow:
    search = base.search.with_updates(beam_size=beam_size)
    variant = replace(base, search=search, name_suffix=f" at beam {beam_size}")
    return _create_row(beam_size, variant, show_ensembles=True)


def _create_ensemble_row(base: RerankingStages, model_count: int) -> ExperimentRow:
    ensembles = {name: models[:model_count] for name, models in base.ensembles.items()}
    variant = replace(base, ensembles=ensembles, name_suffix=f" of {model_count}")
    return _create_row(model_count, variant, show_ensembles=True)


def _create_recipe_row(base: RerankingStages, recipe_name: str) -> ExperimentRow:
    recipe = apply_reranking_recipe(base.training.recipe, recipe_name)
    used_names = {*recipe.generators, *(FeatureName.parse(name).base for name in recipe.features)}
    ensembles = {name: models for name, models in base.ensembles.items() if name in used_names}
    title, training = recipe_name.removesuffix(".toml"), replace(base.training, recipe=recipe)
    variant = RerankingStages(training, ensembles, recipe.search, f" as {title}")
    return _create_row(title, variant, show_ensembles=False)


def _create_preset_row(base: RerankingStages, preset: str, model: Stage) -> ExperimentRow:
    """Train a model of `preset`, or reuse `model` if that is the recipe's own preset."""
    training, recipe = base.training, base.training.recipe
    if preset != recipe.training.preset:
        arguments = {
            "plan_path": training.plan,
            "size_plan_path": training.size_plan,
            "corpora": training.encoded_corpora,
            "options": recipe.training.with_updates(preset=preset),
        }
        planning = Stage(
            f"plan {preset}",
            plan_preset_variant,
            arguments,
            cache_id="plan-variant",
            resources=resources.PLANNING,
        )
        direction, seed = recipe.generators[0], recipe.models.seed
        model = training.create_model(preset, direction, seed, plan=planning / "plan.json")
    translation = training.create_translation(preset, [model], "test", search=recipe.search)
    return ExperimentRow(preset, {"one model": translation}, {"one model": [model]})
