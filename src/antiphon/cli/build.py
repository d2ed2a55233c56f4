"""`antiphon build`."""

import shlex
from pathlib import Path
from typing import Any

from antiphon.cli.arguments import Encoding, SourceLanguage, TargetLanguage
from antiphon.cli.outputs import print_summary
from antiphon.cli.runtime_arguments import Budget, Dev, RecipeOverrides, RuntimeArguments, Train


def run_command(
    recipe: str = "default",
    /,
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    train: Train,
    out: Path,
    dev: Dev = None,
    test: str | None = None,
    mono: Path | None = None,
    budget: Budget = None,
    settings: RecipeOverrides = None,
    dry_run: bool = False,
    slurm: bool = False,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Build a translation system. Rerunning the command runs only the stages that are not cached.

    Parameters
    ----------
    recipe
        default, nict2, umd, or a TOML file.
    out
        The output directory for the system, its report and its cached stages.
    test
        The test corpus for the report. By default it is held out from --train.
    mono
        Monolingual target-language text to select from and back-translate.
    dry_run
        List the stages and whether each is done, without running them.
    slurm
        Run the stages as Slurm jobs, with the resources in the recipe's `slurm` table.
    """
    from antiphon.recipes.build import build

    corpora = {"train": train, "dev": dev, "test": test, "mono": mono, "encoding": encoding}
    options: dict[str, Any] = {**corpora, "budget": budget, **dict(runtime or {})}
    report = build(
        recipe,
        source=source,
        target=target,
        out=out,
        settings=settings or (),
        dry_run=dry_run,
        slurm=slurm,
        **options,
    )
    if dry_run:
        stages = report["stages"]
        lines = [f"{'done' if stage['done'] else 'to do':6} {stage['name']}" for stage in stages]
        print_summary(lines)
    else:
        print_build_summary(report, out)


def print_build_summary(report: dict[str, Any], out: Path) -> None:
    from antiphon.recipes.report.rendering import format_summary

    next_steps = [
        "",
        f"Report:    {out / 'report.html'}",
        f"Translate: antiphon translate {shlex.quote(str(out / 'system'))}",
    ]
    print_summary([*format_summary(report), *next_steps])
