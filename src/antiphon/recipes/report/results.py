"""Collecting the results of a finished build: the contents of `report.json`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from antiphon.files import read_json, read_lines
from antiphon.metrics.scores import bleu, compute_chrf
from antiphon.metrics.significance import paired_bootstrap
from antiphon.models.config import get_preset
from antiphon.recipes.config import Recipe
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.experiments import ExperimentRow
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.report.costs import list_step_costs
from antiphon.recipes.stages.data import load_tokenizers, read_sources, read_targets
from antiphon.recipes.stages.importing import SAMPLING_FILE
from antiphon.training.optimizers import get_peak_learning_rate
from antiphon.training.options import TrainingPlan
from antiphon.training.planning import SizePlan
from antiphon.workflow.stage import Stage, StageResult

_EXAMPLE_COUNT = 8


class _EvaluationSet:
    """A held-out set, against which translations are scored."""

    def __init__(self, training: TrainingStages, corpus: Path) -> None:
        self.sources = list(read_sources(corpus, training.languages))
        self.targets = list(read_targets(corpus, training.languages))
        self.bleu_arguments = [self.targets], training.languages[1], training.recipe.tokenizer

    def compute_bleu(self, hypotheses: Sequence[str]) -> float:
        return bleu(hypotheses, *self.bleu_arguments).value

    def compute_p_value(self, hypotheses: Sequence[str], baseline: Sequence[str]) -> float:
        return paired_bootstrap(baseline, hypotheses, *self.bleu_arguments)

    def evaluate_step(
        self, name: str, hypotheses: list[str], baseline: list[str] | None
    ) -> dict[str, Any]:
        return {
            "name": name,
            "bleu": self.compute_bleu(hypotheses),
            "chrf": compute_chrf(hypotheses, [self.targets]).value,
            "p": None if baseline is None else self.compute_p_value(hypotheses, baseline),
        }

    def evaluate_steps(self, translations: Mapping[str, list[str]]) -> list[dict[str, Any]]:
        """Score each of `translations`, by step name.

        `p` compares a step with the first. `gain` and `gain_p` compare it with the previous step.
        """
        (first_name, baseline), *others = translations.items()
        steps = [self.evaluate_step(first_name, baseline, None) | {"gain": None, "gain_p": None}]
        for (name, hypotheses), previous in zip(others, translations.values(), strict=False):
            step = self.evaluate_step(name, hypotheses, baseline)
            step["gain"] = step["bleu"] - steps[-1]["bleu"]
            step["gain_p"] = self.compute_p_value(hypotheses, previous)
            steps.append(step)
        return steps


def collect_results(graph: BuildGraph, results: Mapping[Stage, StageResult]) -> dict[str, Any]:
    """Score the translations in `results`, and gather the stages' records."""
    training, reranking = graph.training, graph.reranking

    def read_translation(stage: Stage, split: str = "test") -> list[str]:
        return list(read_lines(results[stage].directory / f"{split}.txt"))

    def read_record(stage: Stage, name: str) -> Any:
        return read_json(results[stage].directory / f"{name}.json")

    corpus_directory = results[training.imported].directory
    dev, test = (_EvaluationSet(training, corpus_directory / name) for name in ("dev", "test"))
    model_scores = {
        name: {
            "dev_bleu": dev.compute_bleu(read_translation(stage, "dev")),
            "test_bleu": test.compute_bleu(read_translation(stage)),
        }
        for name, stage in graph.single_model_stages.items()
    }
    best_name = max(model_scores, key=lambda name: model_scores[name]["dev_bleu"])
    baseline = read_translation(graph.single_model_stages[best_name])
    final = read_translation(reranking.final_translation)

    back_translation = student = None
    if graph.monolingual_path:
        parallel_only = read_translation(graph.baseline_translation)
        mixed = read_translation(graph.single_model_stages[f"{training.recipe.generators[0]}-1"])
        back_translation = {
            **read_record(graph.synthetic_corpus, "counts"),
            "steps": test.evaluate_steps(
                {
                    "One model, on the parallel text alone": parallel_only,
                    "The same, with synthetic pairs": mixed,
                }
            ),
        }
    if graph.student:
        student = test.evaluate_step(
            "Student", read_translation(graph.student.translation), baseline
        )
        student["parameters"] = read_record(graph.student.model, "training")["parameters"]

    def evaluate_row(row: ExperimentRow) -> dict[str, Any]:
        columns = {name: read_translation(stage) for name, stage in row.translations.items()}
        return {
            "value": row.value,
            "bleu": {name: test.compute_bleu(lines) for name, lines in columns.items()},
            "p": {name: test.compute_p_value(lines, baseline) for name, lines in columns.items()},
            "models": {name: len(models) for name, models in row.models.items()},
            "parameters": {
                name: sum(read_record(model, "training")["parameters"] for model in models)
                for name, models in row.models.items()
            },
        }

    steps = test.evaluate_steps(
        {
            f"Best single model ({best_name})": baseline,
            **{title: read_translation(stage) for title, stage in graph.ablation_stages.items()},
            "Finished system": final,
        }
    )
    models = {name: stage for group in graph.models.values() for name, stage in group.items()}
    costs = list_step_costs(graph, results, models[best_name])
    sampling_path = corpus_directory / SAMPLING_FILE
    plan = TrainingPlan.parse(read_record(training.plan.stage, "plan"))
    size_plan = SizePlan.parse(read_record(training.size_plan.stage, "size"))
    return {
        "languages": list(training.languages),
        "steps": [step | cost for step, cost in zip(steps, costs, strict=True)],
        "final_step": graph.final_step_title,
        "oracle_bleu": test.compute_bleu(read_translation(reranking.oracle)),
        "signatures": {
            "bleu": bleu(final, *test.bleu_arguments).signature,
            "chrf": compute_chrf(final, [test.targets]).signature,
        },
        "models": [
            {"name": name, **model_scores.get(name, {}), **read_record(stage, "training")}
            for name, stage in models.items()
        ],
        "tuning": read_record(reranking.tuning, "tuning"),
        "examples": _select_examples(test, baseline, final),
        "back_translation": back_translation,
        "student": student,
        "experiments": [
            {"varied": experiment.variable, "rows": list(map(evaluate_row, experiment.rows))}
            for experiment in graph.experiments
        ],
        "scaled_down": _list_scaled_settings(training.recipe, plan, size_plan),
        "sampling": read_json(sampling_path) if sampling_path.exists() else [],
        "cleaning": [read_record(stage, "report") for stage in training.cleaned],
        "statistics": read_record(graph.statistics, "statistics"),
        "skipped": sum(
            read_record(stage, "counts")["skipped"] for stage in training.encoded_corpora
        ),
        "codecs": [
            {"description": tokenizer.description, "size": tokenizer.vocab_size}
            for tokenizer in load_tokenizers(results[training.tokenizers].directory)
        ],
        "plan": plan.model_dump(),
        "settings": training.recipe.model_dump(mode="json"),
        "stages": _list_stage_times(results),
    }


def _list_stage_times(results: Mapping[Stage, StageResult]) -> list[dict[str, Any]]:
    """List each directory once, since stages with equal keys ran once."""
    times: dict[Path, dict[str, Any]] = {}
    for stage, result in results.items():
        times.setdefault(result.directory, {"name": stage.name, "seconds": result.seconds})
    return list(times.values())


def _list_scaled_settings(
    recipe: Recipe, plan: TrainingPlan, size_plan: SizePlan
) -> list[dict[str, Any]]:
    """List the settings of `recipe` that were changed to fit the budget."""
    if not size_plan.scaled_down:
        return []
    options = recipe.training
    requested = {
        "network": get_preset(options.preset or "", options.shape).summary,
        "vocabulary": recipe.text.vocabulary,
        **options.model_dump(exclude_unset=True, exclude={"preset", "shape", "scale_down"}),
    }
    actual = {
        **plan.model_dump(),
        "network": plan.architecture.summary,
        "vocabulary": size_plan.vocab_size,
        "epochs": f"{plan.steps:,} steps",
        "learning_rate": get_peak_learning_rate(plan),
    }
    return [
        {"name": name, "asked": value, "used": actual[name]}
        for name, value in requested.items()
        if value not in (None, actual[name])
    ]


def _select_examples(
    test: _EvaluationSet, baseline: list[str], final: list[str]
) -> list[dict[str, str]]:
    """Sample sentences at even intervals of source length, regardless of their quality."""
    rows = list(zip(test.sources, test.targets, baseline, final, strict=True))
    rows.sort(key=lambda row: len(row[0]))
    stride, keys = max(1, len(rows) // _EXAMPLE_COUNT), ("source", "reference", "single", "system")
    sample = rows[stride // 2 :: stride][:_EXAMPLE_COUNT]
    return [dict(zip(keys, row, strict=True)) for row in sample]
