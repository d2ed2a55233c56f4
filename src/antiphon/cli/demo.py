"""`antiphon demo`."""

from pathlib import Path

from antiphon.cli.build import print_build_summary
from antiphon.cli.runtime_arguments import Budget, RuntimeArguments


def run_command(
    *, out: Path = Path("runs/demo"), budget: Budget = "5m", runtime: RuntimeArguments = None
) -> None:
    """Build a small Japanese-English system from Tatoeba, and report the gain of each step.

    Parameters
    ----------
    out
        The output directory for the system and its report.
    """
    from antiphon.recipes.build import build
    from antiphon.recipes.demo import CREDIT, LANGUAGES, fetch_demo_corpus

    report = build(
        source=LANGUAGES[0],
        target=LANGUAGES[1],
        train=fetch_demo_corpus(),
        out=out,
        budget=budget,
        credit=CREDIT,
        **dict(runtime or {}),
    )
    print_build_summary(report, out)
