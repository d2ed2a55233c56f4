"""`antiphon distill`."""

from pathlib import Path

from antiphon.cli.arguments import Encoding
from antiphon.cli.runtime_arguments import Budget, Dev, RecipeOverrides, RuntimeArguments, Train
from antiphon.runtime.config import Runtime


def run_command(
    system: Path,
    /,
    *,
    train: Train,
    out: Path,
    dev: Dev = None,
    preset: str | None = None,
    budget: Budget = None,
    settings: RecipeOverrides = None,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Distill a system into one fast model with a deep encoder and a shallow decoder.

    The teacher first translates the corpus's sources and augmented copies of them. This counts
    toward --budget.

    Parameters
    ----------
    system
        The teacher: a system or model directory.
    out
        The output directory for the model.
    preset
        The Transformer preset that sets the student's hidden sizes. By default it is chosen as
        for `train`, but no larger than the teacher's.
    """
    from antiphon.recipes.config import STUDENT_ARCHITECTURE
    from antiphon.recipes.loader import read_recipe
    from antiphon.recipes.time_budget import parse_budget

    flags = {
        "data": {"clean": False},
        "training": {"preset": preset, "shape": STUDENT_ARCHITECTURE},
    }
    recipe, seconds = read_recipe("default", settings or (), flags), parse_budget(budget)
    from antiphon.recipes.train import train_model
    from antiphon.system.serialization import load
    from antiphon.training.launcher import run_on_main_rank

    def train_student(rank_runtime: Runtime) -> None:
        languages = load(system, **rank_runtime.to_keywords()).languages
        train_model(
            recipe,
            languages,
            train,
            dev,
            out,
            rank_runtime,
            budget_seconds=seconds,
            teacher=system,
            encoding=encoding,
        )

    run_on_main_rank(train_student, runtime or Runtime())
