"""`antiphon train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import antiphon
from antiphon.cli.arguments import Encoding, SourceLanguage, TargetLanguage
from antiphon.cli.runtime_arguments import Budget, Dev, RecipeOverrides, RuntimeArguments, Train
from antiphon.runtime.config import Runtime
from antiphon.text.tokenizers.registry import TokenizerKind


def run_command(
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    train: Train,
    out: Path,
    dev: Dev = None,
    weights: Annotated[list[float] | None, Parameter(name="--weight")] = None,
    preset: str | None = None,
    text: TokenizerKind | None = None,
    right_to_left: bool = False,
    seed: int | None = None,
    budget: Budget = None,
    steps: int | None = None,
    epochs: float | None = None,
    codecs: Path | None = None,
    init: Path | None = None,
    settings: RecipeOverrides = None,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Train one model. After an interruption, rerun the command to resume from its checkpoint.

    Under `torchrun --nproc-per-node N -m antiphon train ...`, each batch is split over N ranks.

    Parameters
    ----------
    out
        The output directory for the model.
    weights
        The sampling weight of each --train, in order. By default the corpora are concatenated.
    preset
        The architecture: tiny, mini, small, medium, base, big, or a paper's preset. Defaults to
        the largest that the corpus and the budget can train.
    text
        The tokenizer type. Defaults to sentencepiece.
    right_to_left
        Generate the target in reverse order.
    seed
        The random seed for initialization, data order and dropout. Defaults to 1.
    steps
        The number of optimizer steps.
    epochs
        The number of passes over the corpus.
    codecs
        A model whose tokenizers to reuse, so that the two models can be ensembled.
    init
        A trained or imported model to fine-tune.
    """
    antiphon.train(
        source=source,
        target=target,
        train=train,
        out=out,
        dev=dev,
        weights=weights,
        preset=preset,
        text=text,
        right_to_left=right_to_left,
        seed=seed,
        budget=budget,
        steps=steps,
        epochs=epochs,
        codecs=codecs,
        init=init,
        settings=settings or (),
        encoding=encoding,
        **(runtime or Runtime()).to_keywords(),
    )
