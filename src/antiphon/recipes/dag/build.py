"""The complete graph of a build: the stages that train, combine and evaluate its models."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from antiphon.recipes import resources
from antiphon.recipes.config import DIRECTION_NAMES, Recipe
from antiphon.recipes.dag.experiments import Experiment, create_experiments
from antiphon.recipes.dag.reranking import RerankingStages
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.stages import backtranslation, data
from antiphon.recipes.time_budget import TimeBudget
from antiphon.scorers.feature_names import FeatureName
from antiphon.search.options import SearchOptions
from antiphon.workflow.stage import ExternalInput, Stage

_FEATURE_TITLES = {
    "consensus": "consensus among candidates",
    "coverage": "phrase coverage",
    "length": "length feature",
    "lexical": "lexical translation scores",
    "ngram": "n-gram language model",
    "spliced": "spliced candidates",
}


class StudentStages(NamedTuple):
    model: Stage
    translation: Stage  # of the test set


@dataclass(frozen=True)
class BuildGraph:
    training: TrainingStages
    monolingual_path: Path | None
    student_time_budget: TimeBudget | None = None

    @property
    def targets(self) -> list[Stage]:
        """The final stages in scheduling priority, with the longest dependency chains first."""
        return [
            *self.model_stages,
            *([self.baseline_translation] if self.monolingual_path else []),
            *self.reranking.nbest_stages.values(),
            *([self.student.translation] if self.student else []),
            self.reranking.system,
            self.reranking.final_translation,
            *self.single_model_stages.values(),
            *self.ablation_stages.values(),
            self.reranking.oracle,
            self.statistics,
            *(stage for experiment in self.experiments for stage in experiment.stages),
        ]

    @cached_property
    def models(self) -> dict[str, dict[str, Stage]]:
        """The system's training stages, by direction and then by model name."""
        models = dict(self._independent_models)
        has_warm_start = self._recipe.models.warm_start and self.training.time_budget
        if has_warm_start and "L2R" in models and self.monolingual_path is None:
            parents = cycle(self._list_parents(models))
            models["L2R"] = {
                name: self.training.add_warm_start(model, next(parents, None))
                for name, model in models["L2R"].items()
            }
        return models

    @property
    def model_stages(self) -> list[Stage]:
        """The system's training stages and, with monolingual text, the baseline's."""
        stages = [stage for models in self.models.values() for stage in models.values()]
        return [*stages, self._baseline_model] if self.monolingual_path else stages

    @cached_property
    def reranking(self) -> RerankingStages:
        ensembles = {name: list(models.values()) for name, models in self.models.items()}
        return RerankingStages(self.training, ensembles, self._recipe.search)

    @cached_property
    def single_model_stages(self) -> dict[str, Stage]:
        """Translations of dev and test by each forward model, by model name."""
        return {
            name: self._create_single_model_translation(name, model, "dev", "test")
            for direction, models in self.models.items()
            for name, model in models.items()
            if direction != "T2S"
        }

    @cached_property
    def ablation_stages(self) -> dict[str, Stage]:
        """Translations of test by the systems between one model and the final one, by title."""
        reranking, generators, stages = self.reranking, self._recipe.generators, {}
        primary = generators[0]
        if (model_count := len(self.models[primary])) > 1:
            title = f"Ensemble of {model_count} {DIRECTION_NAMES[primary]} models"
            stages[title] = reranking.create_ensemble_translation(primary)
        steps = self.reranking_steps
        for step_number, (title, step_generators, step_scorers) in enumerate(steps, 1):
            name, weights = f"step {step_number}", reranking.select_initial_weights(step_scorers)
            if (step_generators, weights) != (generators, reranking.initial_weights):
                tuning = reranking.create_tuning(name, step_generators, weights)
                stages[title] = reranking.create_reranking(name, step_generators, tuning)
        return stages

    @property
    def final_step_title(self) -> str:
        """What the finished system adds to the last of `ablation_stages`."""
        steps, weights = self.reranking_steps, self.reranking.initial_weights
        if steps and steps[-1][0] not in self.ablation_stages:
            return steps[-1][0]
        used = self.reranking.select_initial_weights(steps[-1][2]) if steps else {}
        bases = dict.fromkeys(FeatureName.parse(name).base for name in weights if name not in used)
        titles = [_FEATURE_TITLES.get(base, base) for base in bases if base not in self.models]
        return f"+ {', '.join(titles) or 'reranking'}"

    @cached_property
    def experiments(self) -> list[Experiment]:
        return create_experiments(self.reranking, self._baseline_model)

    @cached_property
    def student(self) -> StudentStages | None:
        """The stages that distill the system into one model, if the recipe enables them."""
        recipe = self._recipe
        if not recipe.student.enabled:
            return None
        training = replace(
            self.training,
            recipe=recipe.with_updates(training=recipe.student.training),
            teacher=self.reranking.system / "system",
            time_budget=self.student_time_budget,
            worker_count=1,
        )
        model = training.create_model("student", "L2R", recipe.models.seed)
        return StudentStages(model, training.create_translation("student", [model], "test"))

    @cached_property
    def baseline_translation(self) -> Stage:
        """The test set as the first forward model translates it without synthetic pairs."""
        return self._create_single_model_translation("baseline", self._baseline_model, "test")

    @cached_property
    def synthetic_corpus(self) -> Stage:
        """The selected monolingual text, back-translated and encoded."""
        path = self.monolingual_path
        assert path is not None
        training, options = self.training, self._recipe.back_translation
        selection = Stage(
            "select",
            backtranslation.select_monolingual_text,
            {
                "monolingual_path": ExternalInput(str(path), [path]),
                "encoding": training.encoding,
                "corpora": training.corpora,
                "encoded_corpora": training.encoded_corpora,
                "held_out": list(training.held_out_corpora.values()),
                "plan_path": training.plan,
                "options": options,
                "languages": training.languages,
            },
            cache_id="select",
        )
        translation = Stage(
            "back-translate",
            backtranslation.backtranslate_text,
            {
                "text_path": selection / "lines.txt",
                "model_directory": self._reverse_model / "model",
                "options": options,
                "languages": training.languages,
            },
            cache_id="backtranslate",
            resources=resources.BACKTRANSLATION,
        )
        return training.create_encoding("synthetic", translation / "synthetic")

    @cached_property
    def statistics(self) -> Stage:
        held_out = {name: [corpus] for name, corpus in self.training.held_out_corpora.items()}
        arguments = {
            "splits": {"train": self.training.corpora, **held_out},
            "tokenizer_directory": self.training.tokenizers,
            "languages": self.training.languages,
        }
        return Stage("count", data.compute_statistics, arguments, cache_id="statistics")

    @property
    def _recipe(self) -> Recipe:
        return self.training.recipe

    @property
    def reranking_steps(self) -> list[tuple[str, list[str], list[str]]]:
        """The title, generators and scoring ensembles of each step that adds an ensemble."""
        generators = self._recipe.generators
        steps, scorers = [], generators[:1]
        features = map(FeatureName.parse, self.reranking.initial_weights)
        for direction in dict.fromkeys(feature.base for feature in features):
            if direction != generators[0] and direction in self.models:
                scorers = [*scorers, direction]
                steps.append((f"+ {DIRECTION_NAMES[direction]} reranking", generators[:1], scorers))
        if len(generators) > 1:
            steps.append(("+ candidates of both directions", generators, scorers))
        return steps

    @cached_property
    def _independent_models(self) -> dict[str, dict[str, Stage]]:
        """`models`, without warm starts."""
        return {
            direction: {
                f"{direction}-{index + 1}": self._create_model(direction, index)
                for index in range(model_count)
            }
            for direction, model_count in self._recipe.models.by_ensemble.items()
        }

    @cached_property
    def _baseline_model(self) -> Stage:
        """The first forward model, trained from scratch on parallel text only."""
        primary = self._recipe.generators[0]
        if self.monolingual_path is None:
            return self._independent_models[primary][f"{primary}-1"]
        return self.training.create_model("baseline", primary, self._recipe.models.seed)

    @cached_property
    def _reverse_model(self) -> Stage:
        return self.training.create_model("T2S-1", "T2S", self._recipe.models.seed)

    def _list_parents(self, models: dict[str, dict[str, Stage]]) -> list[Stage]:
        """Return the models of other directions, unless waiting for them would idle a worker."""
        parents = [*models.get("R2L", {}).values(), *models.get("T2S", {}).values()]
        budget = self.training.time_budget
        assert budget is not None
        phase_sizes = len(parents), len(models["L2R"])
        round_count = sum(math.ceil(size / budget.concurrency) for size in phase_sizes)
        return parents if round_count <= budget.round_count else []

    def _create_single_model_translation(self, name: str, model: Stage, *splits: str) -> Stage:
        # Use the default beam size: a larger one helps a reranker, but not a single model.
        search = SearchOptions(length_penalty=self._recipe.search.length_penalty)
        return self.training.create_translation(name, [model], *splits, search=search)

    def _create_model(self, direction: str, index: int) -> Stage:
        if (direction, index) == ("T2S", 0):
            return self._reverse_model
        # From synthetic pairs, a target-to-source model would only learn its own output.
        synthetic = self.synthetic_corpus if self.monolingual_path and direction != "T2S" else None
        name, seed = f"{direction}-{index + 1}", self._recipe.models.seed + index
        return self.training.create_model(name, direction, seed, synthetic)
