"""Exporting each system's translation of the test set, for `evaluate` or for a submission."""

import re
from collections.abc import Mapping
from pathlib import Path

from antiphon.files import read_lines, write_lines
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.stages.data import read_sources, read_targets
from antiphon.workflow.stage import Stage, StageResult


def write_translations(
    graph: BuildGraph, results: Mapping[Stage, StageResult], directory: Path
) -> None:
    """Write `source.txt`, `reference.txt` and one file per translation in the report."""
    stages = {**graph.single_model_stages, **graph.ablation_stages}
    stages["system"] = graph.reranking.final_translation
    if graph.monolingual_path:
        stages["without mono"] = graph.baseline_translation
    if graph.student:
        stages["student"] = graph.student.translation
    for experiment in graph.experiments:
        for row in experiment.rows:
            for column, stage in row.translations.items():
                stages[f"{experiment.variable} {row.value} {column}"] = stage
    for name, stage in stages.items():
        stem = "-".join(re.findall(r"\w+", name.lower()))
        write_lines(directory / f"{stem}.txt", read_lines(results[stage].directory / "test.txt"))
    test, languages = results[graph.training.imported].directory / "test", graph.training.languages
    write_lines(directory / "source.txt", read_sources(test, languages))
    write_lines(directory / "reference.txt", read_targets(test, languages))
