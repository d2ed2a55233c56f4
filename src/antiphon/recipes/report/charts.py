"""The report's charts, as inline SVG."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# This color is replaced by `currentColor` in the SVG, so that charts follow the page's theme.
_FOREGROUND = "#010203"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "antiphon",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FOREGROUND,
    "axes.labelcolor": _FOREGROUND,
    "xtick.color": _FOREGROUND,
    "ytick.color": _FOREGROUND,
    "text.color": _FOREGROUND,
    "legend.frameon": False,
    "font.size": 9,
}
_METADATA = ("Creator", "Date", "Format", "Type")
_COLORS = {"L2R": "#3b7dd8", "R2L": "#e07b39", "T2S": "#3aa076"}


def plot_learning_curves(models: Sequence[dict[str, Any]]) -> str:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(8, 2.9), layout="constrained")
        for axes, split in zip(figure.subplots(1, 2, sharey=True), ("train", "dev"), strict=True):
            for model in models:
                ensemble, model_number = model["name"].split("-")
                steps = [point["step"] for point in model["curve"]]
                losses = [point[split] for point in model["curve"]]
                label = ensemble if model_number == "1" else None
                axes.plot(steps, losses, ".-", color=_COLORS[ensemble], label=label, linewidth=1)
            axes.set(xlabel="step", title=f"Loss per token on {split}")
        axes.legend()
        return _render_svg(figure)


def plot_experiment(experiment: dict[str, Any]) -> str:
    """Plot BLEU by the varied value and, if it varies, by the total number of models."""
    rows = experiment["rows"]
    is_numeric = isinstance(rows[0]["value"], int)
    varies_model_count = is_numeric and rows[0]["models"] != rows[-1]["models"]
    line_format = ".-" if is_numeric else "o"
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(8, 2.9), layout="constrained")
        panels = figure.subplots(1, 1 + varies_model_count, sharey=True, squeeze=False)[0]
        for column in rows[0]["models"]:
            scores = [row["bleu"][column] for row in rows]
            panels[0].plot([str(row["value"]) for row in rows], scores, line_format, label=column)
            if varies_model_count:
                panels[1].plot([row["models"][column] for row in rows], scores, ".-")
                panels[1].set(xlabel="Total models")
        panels[0].set(xlabel=experiment["varied"], ylabel="BLEU")
        panels[0].legend()
        return _render_svg(figure)


def _render_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(_METADATA))
    svg = text.getvalue()
    return svg[svg.index("<svg") :].replace(_FOREGROUND, "currentColor")
