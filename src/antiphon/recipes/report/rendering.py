"""Rendering the report as a self-contained HTML page, and as a summary for the terminal."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from antiphon.training.options import TrainingPlan

_SUMMARY_EXAMPLE_COUNT = 4


def render_report(report: dict[str, Any]) -> str:
    from antiphon.recipes.report.charts import plot_experiment, plot_learning_curves

    templates = PackageLoader("antiphon.recipes.report", "")
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    environment.filters["thousands"] = lambda value: f"{value:,.0f}"
    environment.filters["plot"] = plot_experiment
    network = TrainingPlan.parse(report["plan"]).architecture.summary
    page = environment.get_template("page.html")
    loss_chart = plot_learning_curves(report["models"])
    return page.render(
        **report,
        step_rows=_list_step_rows(report),
        total_rows=_list_total_rows(report),
        network=network,
        loss_chart=loss_chart,
        coverage_note=_format_coverage_note(report),
    )


def _list_step_rows(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the steps, each named for what it adds to the previous one."""
    *steps, last = report["steps"]
    return [*steps, last | {"name": report["final_step"]}]


def _list_total_rows(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the finished system and any student, with their gains over the best single model."""
    first, last = report["steps"][0], report["steps"][-1]
    return [
        step | {"gain": step["bleu"] - first["bleu"], "gain_p": step["p"]}
        for step in filter(None, [last, report["student"]])
    ]


def _format_coverage_note(report: dict[str, Any]) -> str:
    """Return a note on the text that the budget left unused, which explains a low score."""
    notes = [
        f"The budget allowed {sample['used']:,} of the {sample['pairs']:,} {sample['split']} pairs."
        for sample in report["sampling"]
    ]
    corpus = report["statistics"]["train"]["target"]["tokens"]
    if (epochs := report["models"][0]["curve"][-1]["tokens"] / corpus) < 1:
        notes.append(f"Each model saw only {epochs:.1%} of the corpus; longer training would help.")
    return " ".join(notes)


def format_summary(report: dict[str, Any]) -> Iterator[str]:
    totals = [row | {"name": f"{row['name']}, in total"} for row in _list_total_rows(report)]
    rows = [*_list_step_rows(report), *totals]
    name_width = max(len(row["name"]) for row in rows)
    yield f"{'On the test set':{name_width}}   BLEU   gain      p   chrF"
    for row in rows:
        gain = "" if row["gain"] is None else f"{row['gain']:+6.2f} {row['gain_p']:6.3f}"
        yield f"{row['name']:{name_width}} {row['bleu']:6.2f} {gain:>13} {row['chrf']:6.2f}"
    yield report["signatures"]["bleu"]
    if note := _format_coverage_note(report):
        yield note
    if changes := report["scaled_down"]:
        yield f"Scaled down to the budget: {', '.join(change['name'] for change in changes)}."
    for example in report["examples"][:_SUMMARY_EXAMPLE_COUNT]:
        yield from ("", example["source"], f"  -> {example['system']}")
    if report["credit"]:
        yield from ("", report["credit"])
