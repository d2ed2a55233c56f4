"""The stages that combine trained models into a tuned system, and translate the test set."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from antiphon.recipes import resources
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.stages import feature_models, reranking
from antiphon.scorers.feature_names import FeatureName
from antiphon.search.options import SearchOptions
from antiphon.workflow.stage import Stage, StageOutput

# The scorer types whose models a build trains: the stage function, and whether it samples.
TRAINABLE_SCORERS: dict[str, tuple[Callable[..., None], bool]] = {
    "ngram": (feature_models.estimate_ngram_model, True),
    "lexical": (feature_models.train_aligner, False),
    "coverage": (feature_models.count_phrases, True),
}


@dataclass(frozen=True)
class RerankingStages:
    training: TrainingStages
    ensembles: dict[str, list[Stage]]  # the training stages of each ensemble
    search: SearchOptions
    name_suffix: str = ""  # distinguishes the stages of an experiment from the recipe's own

    @property
    def initial_weights(self) -> dict[str, float]:
        """The recipe's feature weights. If all are 0, the first generator's mean gets 1."""
        weights = self.training.recipe.features
        if any(weights.values()):
            return weights
        return {**weights, str(FeatureName(self._generators[0], "mean")): 1.0}

    def select_initial_weights(self, ensemble_names: list[str]) -> dict[str, float]:
        """Return the initial weights of `length` and of the features of these ensembles."""
        return {
            name: weight
            for name, weight in self.initial_weights.items()
            if FeatureName.parse(name).base in ("length", *ensemble_names)
        }

    @cached_property
    def nbest_stages(self) -> dict[str, Stage]:
        """The stages that generate n-best lists: for test, and for dev if weights are tuned."""
        return {
            split: Stage(
                f"propose {split}{self.name_suffix}",
                reranking.generate_nbest,
                {"system_config": self._system_config, "corpus": corpus},
                cache_id="nbest",
                resources=resources.NBEST_GENERATION,
            )
            for split, corpus in self.training.held_out_corpora.items()
            if split == "test" or self.training.recipe.reranking.tune
        }

    @cached_property
    def tuning(self) -> Stage:
        return self.create_tuning("system", self._generators, self.initial_weights)

    @cached_property
    def system(self) -> Stage:
        return Stage(
            "assemble",
            reranking.export_system,
            {"system_config": self._system_config, "tuning_path": self.tuning / "tuning.json"},
            cache_id="export",
            resources=resources.LOCAL,
        )

    @cached_property
    def oracle(self) -> Stage:
        arguments = {
            "nbest_path": self._get_nbest("test"),
            "test": self.training.imported / "test",
            "metric_tokenizer": self.training.recipe.tokenizer,
            "languages": self.training.languages,
            "translation_path": self.final_translation / "test.txt",
        }
        return Stage(
            f"oracle{self.name_suffix}",
            reranking.select_oracle,
            arguments,
            cache_id="oracle",
            resources=resources.LOCAL,
        )

    @cached_property
    def final_translation(self) -> Stage:
        """The test set as `system` translates it, computed mostly from the saved n-best lists."""
        reranked = self.create_reranking("system", self._generators, self.tuning)
        arguments = {
            "reranked_path": reranked / "test.txt",
            "system_config": self._system_config,
            "tuning_path": self.tuning / "tuning.json",
            "corpus": self.training.imported / "test",
        }
        return Stage(
            f"finish{self.name_suffix}",
            reranking.finalize_translations,
            arguments,
            cache_id="finalize",
            resources=resources.DECODING,
        )

    def create_ensemble_translation(self, ensemble_name: str) -> Stage:
        """Return the stage that translates the test set with one ensemble, without reranking."""
        name, models = f"with all {ensemble_name}{self.name_suffix}", self.ensembles[ensemble_name]
        return self.training.create_translation(name, models, "test", search=self.search)

    def create_tuning(
        self, name: str, generators: list[str], initial_weights: dict[str, float]
    ) -> Stage:
        arguments = {
            "nbest_path": self._get_nbest("dev") if "dev" in self.nbest_stages else None,
            "dev": self.training.imported / "dev",
            "generators": generators,
            "initial_weights": initial_weights,
            "options": self.training.recipe.reranking,
            "metric_tokenizer": self.training.recipe.tokenizer,
            "languages": self.training.languages,
        }
        return Stage(
            f"tune {name}{self.name_suffix}",
            reranking.tune_weights,
            arguments,
            cache_id="tune",
            resources=resources.LOCAL,
        )

    def create_reranking(self, name: str, generators: list[str], tuning: Stage) -> Stage:
        arguments = {
            "nbest_path": self._get_nbest("test"),
            "generators": generators,
            "tuning_path": tuning / "tuning.json",
        }
        return Stage(
            f"rerank {name}{self.name_suffix}",
            reranking.rerank_nbest,
            arguments,
            cache_id="rerank",
            resources=resources.LOCAL,
        )

    @property
    def _generators(self) -> list[str]:
        return self.training.recipe.generators

    def _get_nbest(self, split: str) -> StageOutput:
        return self.nbest_stages[split] / "candidates.nbest"

    @cached_property
    def _system_config(self) -> dict[str, Any]:
        """The untuned `SystemConfig`, in its external form."""
        return {
            "ensembles": {
                name: [model / "model" for model in models]
                for name, models in self.ensembles.items()
            },
            "generators": self._generators,
            "scorers": {
                name: {"type": name, "directory": self._train_scorer(name)}
                for name in TRAINABLE_SCORERS
                if name in self.initial_weights
            },
            "search": self.search,
            "weights": self.initial_weights,
        }

    def _train_scorer(self, name: str) -> StageOutput:
        function, is_sampled = TRAINABLE_SCORERS[name]
        sampling = {"corpus_size_path": self.training.corpus_size} if is_sampled else {}
        corpora, languages = self.training.corpora, self.training.languages
        arguments = {"corpora": corpora, **sampling, "languages": languages}
        return Stage(name, function, arguments, cache_id=name) / "model"
