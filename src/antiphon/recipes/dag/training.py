"""The stages from corpora to trained models: preprocessing, tokenizers, planning and training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from antiphon.corpus.reading import list_corpus_files
from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.models.config import get_preset
from antiphon.recipes import resources
from antiphon.recipes.config import Recipe
from antiphon.recipes.size_limits import SizeLimits
from antiphon.recipes.stages import data, importing, training, translation
from antiphon.recipes.time_budget import TimeBudget
from antiphon.search.options import SearchOptions
from antiphon.system.serialization import resolve_system_directory
from antiphon.text.languages import Languages, check_language
from antiphon.text.segmenters import load_segmenter
from antiphon.workflow.stage import ExternalInput, Stage, StageOutput


@dataclass(frozen=True)
class TrainingStages:
    """The stages that all models of a run share, and factories for per-model stages."""

    recipe: Recipe
    languages: Languages
    train: Sequence[PathLike]
    held_out: dict[str, PathLike | None]  # by split name; None is split off the training corpus
    encoding: str
    time_budget: TimeBudget | None
    worker_count: int
    tokenizer_model: Path | None = None  # a model whose tokenizers are reused
    initial_model: Path | None = None  # a model to fine-tune
    teacher: Path | StageOutput | None = None  # a system whose translations replace the targets
    size_limits: SizeLimits | None = None

    def __post_init__(self) -> None:
        """Reject settings that would otherwise fail only in a late stage."""
        recipe = self.recipe
        for language in self.languages:
            check_language(language)
            if recipe.text.kind == "classic" and not (self.initial_model or self.tokenizer_model):
                load_segmenter(recipe.text.get_segmenter_name(language), language)
        get_metric_tokenizer(self.languages[1], recipe.tokenizer).split_words("")
        if recipe.training.shape.get("shared_embeddings") and not recipe.text.joint:
            raise AntiphonError(
                "training.shape.shared_embeddings requires a joint vocabulary; "
                "add --set text.joint=true."
            )
        for name in (recipe.training.preset or "tiny", *recipe.experiments.presets):
            get_preset(name, recipe.training.shape)
        if recipe.student.enabled:
            get_preset(recipe.student.training.preset or "tiny", recipe.student.training.shape)
        weights = recipe.data.weights
        if not self.train or (weights and len(weights) != len(self.train)):
            raise AntiphonError(
                f"There are {len(self.train)} training corpora and {len(weights or ())} weights; "
                "specify at least one corpus, and either one weight per corpus or no weights."
            )

    @cached_property
    def imported(self) -> Stage:
        """The stage that writes `train-N` and the held-out sets."""
        options = self.recipe.data
        corpora = [self._create_corpus_input(corpus) for corpus in self.train]
        held_out = {
            name: corpus and self._create_corpus_input(corpus)
            for name, corpus in self.held_out.items()
        }
        arguments = {
            "corpus_groups": [[corpus] for corpus in corpora] if options.weights else [corpora],
            "held_out": held_out,
            "held_out_size": options.held_out,
            "encoding": self.encoding,
            "remove_provided_overlap": any(held_out.values()) and not options.clean,
            "languages": self.languages,
        }
        limits = self.size_limits if options.sample else None
        return Stage(
            "read",
            importing.import_corpora,
            arguments,
            cache_id="import",
            # The core count is not hashed, so that a run can resume on another machine.
            unhashed_arguments={"size_limits": limits},
            extra_key=limits and limits.budget_seconds,
        )

    @cached_property
    def held_out_corpora(self) -> dict[str, StageOutput]:
        return {name: self.imported / name for name in self.held_out}

    @cached_property
    def cleaned(self) -> list[Stage]:
        return list(map(self._create_cleaning, self._raw_corpora if self.recipe.data.clean else []))

    @cached_property
    def corpora(self) -> list[StageOutput]:
        """The training corpora as text, after cleaning and distillation."""
        corpora = [stage / "kept" for stage in self.cleaned] or self._raw_corpora
        if self.teacher is None:
            return corpora
        return [
            self._create_distillation(f"teach {corpus_number}", corpus) / "pairs"
            for corpus_number, corpus in enumerate(corpora, 1)
        ]

    @cached_property
    def corpus_size(self) -> StageOutput:
        arguments = {"corpora": self.corpora, "languages": self.languages}
        return Stage("measure", data.measure_corpus, arguments, cache_id="measure") / "size.json"

    @cached_property
    def size_plan(self) -> StageOutput:
        arguments = {
            "corpus_size_path": self.corpus_size,
            "options": self.recipe.training,
            "vocab_size": self.recipe.text.vocabulary,
            "initial_model": self._initial_model_input,
            "teacher": self._teacher_input,
        }
        stage = Stage(
            "size",
            training.plan_model_size,
            arguments,
            cache_id="size",
            resources=resources.PLANNING,
        )
        return self._add_time_budget(stage) / "size.json"

    @cached_property
    def tokenizers(self) -> Stage:
        if model := self.initial_model or self.tokenizer_model:
            inputs = {"model_directory": ExternalInput(model, [model]), "languages": self.languages}
            return Stage("codecs", data.copy_tokenizers, inputs, cache_id="copy-tokenizers")
        arguments = {
            "corpora": self.corpora,
            "size_plan_path": self.size_plan,
            "options": self.recipe.text,
            "languages": self.languages,
        }
        return Stage("codecs", data.train_tokenizers, arguments, cache_id="train-tokenizers")

    @cached_property
    def encoded_corpora(self) -> list[Stage]:
        augment = self.recipe.data.augment and not self.initial_model
        return [
            self.create_encoding(f"train-{corpus_number}", corpus, augment)
            for corpus_number, corpus in enumerate(self.corpora, 1)
        ]

    @cached_property
    def encoded_dev(self) -> Stage:
        return self.create_encoding("dev", self.imported / "dev")

    @cached_property
    def step_time(self) -> StageOutput:
        arguments = {
            "size_plan_path": self.size_plan,
            "options": self.recipe.training,
            "corpora": self.encoded_corpora,
            "tokenizer_directory": self.tokenizers,
            "languages": self.languages,
        }
        stage = Stage(
            "probe",
            training.measure_step_time,
            arguments,
            cache_id="probe",
            resources=resources.PLANNING,
            unhashed_arguments={
                "other_worker_count": self.worker_count - 1,
                "budget_seconds": self.time_budget.total_seconds if self.time_budget else 0,
            },
        )
        return stage / "seconds.json"

    @cached_property
    def plan(self) -> StageOutput:
        arguments = {
            "size_plan_path": self.size_plan,
            "options": self.recipe.training,
            "corpora": self.encoded_corpora,
            "step_time_path": self.step_time if self.time_budget else None,
            "dev": self.encoded_dev,
        }
        stage = Stage(
            "plan",
            training.plan_training,
            arguments,
            cache_id="plan",
            resources=resources.PLANNING,
            unhashed_arguments={
                "held_out": list(self.held_out_corpora.values()),
                "languages": self.languages,
            },
        )
        return self._add_time_budget(stage) / "plan.json"

    def create_encoding(self, name: str, corpus: StageOutput, augment: bool = False) -> Stage:
        arguments = {
            "corpus": corpus,
            "tokenizer_directory": self.tokenizers,
            "max_length": self.recipe.training.max_length,
            "languages": self.languages,
            "augment": augment,
        }
        return Stage(f"encode {name}", data.tokenize_corpus, arguments, cache_id="encode")

    def create_model(
        self,
        name: str,
        direction: str,
        seed: int,
        synthetic: Stage | None = None,
        plan: StageOutput | None = None,
        tensorboard_name: str | None = None,
    ) -> Stage:
        """Return the stage that trains one L2R, R2L or T2S model, by default with `self.plan`."""
        arguments = {
            "plan_path": plan or self.plan,
            "corpora": self.encoded_corpora,
            "weights": self.recipe.data.weights,
            "synthetic": synthetic and (synthetic, self.recipe.back_translation.parallel_ratio),
            "dev": self.encoded_dev,
            "tokenizer_directory": self.tokenizers,
            "direction": direction,
            "seed": seed,
            "initial_model": self._initial_model_input,
            "languages": self.languages,
        }
        log_directory = self.recipe.training.get_tensorboard_directory(tensorboard_name or name)
        return Stage(
            f"train {name}",
            training.train_model,
            arguments,
            cache_id="train",
            resources=resources.TRAINING,
            unhashed_arguments={"tensorboard_directory": log_directory},
        )

    def add_warm_start(self, model: Stage, parent: Stage | None) -> Stage:
        """Return `model`, changed to start from the weights of `parent` if that is not None.

        The key excludes the parent, which depends on the number of workers.
        """
        arguments = {**model.unhashed_arguments, "parent_model": parent and parent / "model"}
        return replace(model, unhashed_arguments=arguments, extra_key="warm start")

    def create_translation(
        self, name: str, models: Sequence[Stage], *splits: str, search: SearchOptions | None = None
    ) -> Stage:
        """Return the stage that translates the held-out `splits` with the ensemble of `models`."""
        return self._create_translation(name, [model / "model" for model in models], splits, search)

    @cached_property
    def initial_translation(self) -> Stage | None:
        """The translation of dev by the model that is to be fine-tuned."""
        if (model := self._initial_model_input) is None:
            return None
        return self._create_translation("dev before fine-tuning", [model], ["dev"], None)

    def _create_translation(
        self,
        name: str,
        model_directories: Sequence[StageOutput | ExternalInput],
        splits: Sequence[str],
        search: SearchOptions | None,
    ) -> Stage:
        arguments = {
            "model_directories": model_directories,
            "corpora": {split: self.imported / split for split in splits},
            "search": search,
        }
        return Stage(
            f"translate {name}",
            translation.translate_corpora,
            arguments,
            cache_id="translate",
            resources=resources.DECODING,
        )

    def _create_cleaning(self, corpus: StageOutput) -> Stage:
        arguments = {
            "corpus": corpus,
            "held_out": list(self.held_out_corpora.values()),
            "options": self.recipe.cleaning,
            "languages": self.languages,
        }
        return Stage(f"clean {corpus.name}", data.clean_corpus, arguments, cache_id="clean")

    def _create_distillation(self, name: str, corpus: StageOutput) -> Stage:
        augment = self.recipe.student.augment
        arguments = {
            "corpus": corpus,
            "teacher": self._teacher_input,
            "augment": augment,
            "languages": self.languages,
        }
        stage = Stage(
            name,
            translation.distill_corpus,
            arguments,
            cache_id="distill",
            resources=resources.DISTILLATION,
        )
        return self._add_time_budget(stage) if augment else stage

    def _add_time_budget(self, stage: Stage) -> Stage:
        """Hash only the budget's total, so that the result is reused when models are added."""
        budget = self.time_budget
        seconds = budget and budget.total_seconds
        extra_key = [seconds, "pooled"] if budget and budget.pools_devices else seconds
        arguments = {**stage.unhashed_arguments, "time_budget": budget}
        return replace(stage, unhashed_arguments=arguments, extra_key=extra_key)

    def _create_corpus_input(self, corpus: PathLike) -> ExternalInput:
        paths = list_corpus_files(corpus, self.languages)
        return ExternalInput(str(corpus), paths, read_options=str(corpus).partition("#")[2])

    @cached_property
    def _raw_corpora(self) -> list[StageOutput]:
        corpus_count = len(self.recipe.data.weights or [None])
        return [self.imported / f"train-{index + 1}" for index in range(corpus_count)]

    @cached_property
    def _initial_model_input(self) -> ExternalInput | None:
        model = self.initial_model
        return ExternalInput(model, [model]) if model else None

    @cached_property
    def _teacher_input(self) -> StageOutput | ExternalInput | None:
        if isinstance(self.teacher, Path):
            return ExternalInput(self.teacher, [resolve_system_directory(self.teacher)])
        return self.teacher
