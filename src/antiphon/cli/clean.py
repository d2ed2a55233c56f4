"""`antiphon clean`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators
from pydantic import ConfigDict, model_validator

from antiphon.cli.arguments import Corpus, Encoding, SourceLanguage, TargetLanguage
from antiphon.cli.outputs import check_output_file, check_output_prefix, claim_derived_outputs
from antiphon.corpus.cleaning.options import CleanOptions
from antiphon.corpus.reading import check_rereadable, list_corpus_files, read_pairs
from antiphon.errors import AntiphonError
from antiphon.files import write_json, write_lines
from antiphon.progress import log
from antiphon.runtime.config import Precision, Runtime

if TYPE_CHECKING:
    from antiphon.corpus.cleaning.cleaner import CleanReport
    from antiphon.corpus.cleaning.neural_score import CorpusScorer

_MAX_EXAMPLE_CHARACTERS = 60

HeldOut = Annotated[
    Sequence[str], Parameter(help="Drop pairs that overlap this corpus.", show_default=False)
]


class _CleanFlags(CleanOptions):
    # Otherwise cyclopts would expose each aliased field under its attribute name as well.
    model_config = ConfigDict(validate_by_name=False)

    @model_validator(mode="before")
    @classmethod
    def _use_external_names(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Convert the attribute names that cyclopts passes, so that errors name the flag."""
        return {cls._get_external_name(name): value for name, value in values.items()}


_DEFAULTS = _CleanFlags()


def run_command(
    corpus: Corpus,
    /,
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    out: Annotated[str, Parameter(help="The prefix of the cleaned corpus.")],
    dev: HeldOut = (),
    test: HeldOut = (),
    options: Annotated[_CleanFlags, Parameter(name="*")] = _DEFAULTS,
    scores: Annotated[str | None, Parameter(help="A TSV file for each pair's scores.")] = None,
    scorer: Annotated[
        Path | None, Parameter(help="An imported sentence encoder, COMET or MetricX to filter by.")
    ] = None,
    min_scorer: Annotated[
        float | None,
        Parameter(help="Minimum value of --scorer. By default it is estimated."),
    ] = None,
    json: Annotated[bool, Parameter(help="Print the report as JSON.")] = False,
    threads: Annotated[
        int | None,
        Parameter(
            help="The number of CPU threads. Defaults to one per core.",
            validator=validators.Number(gte=1),
        ),
    ] = None,
    device: Annotated[str, Parameter(help="For --scorer: cpu, cuda or cuda:N.")] = "auto",
    precision: Annotated[Precision | None, Parameter(help="For --scorer.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Filter noisy pairs out of a corpus. Write them, with reasons, to PREFIX.dropped.jsonl."""
    from antiphon.corpus.cleaning.cleaner import clean, get_dropped_path

    languages = source, target
    runtime = Runtime.parse({"device": device, "threads": threads, "precision": precision})
    if min_scorer is not None and scorer is None:
        raise AntiphonError(f"--min-scorer {min_scorer} needs --scorer MODEL.")
    check_output_prefix(out)
    check_rereadable(corpus, languages)
    outputs = [f"{out}.{source}", f"{out}.{target}", get_dropped_path(out)]
    inputs = [path for name in (corpus, *dev, *test) for path in list_corpus_files(name, languages)]
    if scores:
        check_output_file(scores, inputs)
    if scores and Path(scores).resolve() in (Path(output).resolve() for output in outputs):
        raise AntiphonError(f"--scores {scores} is also written by --out. Choose another name.")
    # Writing raw.ja would not overwrite an input raw.ja.gz, but would shadow it for prefix `raw`.
    if Path(out).resolve() in (Path(name).resolve() for name in (corpus, *dev, *test)):
        raise AntiphonError(
            f"--out {out} is the name of an input, which would be overwritten or shadowed. "
            "Choose another prefix."
        )
    manifest = claim_derived_outputs(
        Path(out), outputs, "clean", list_corpus_files(corpus, languages), inputs
    )

    held_out = [pair for name in (*dev, *test) for pair in read_pairs(name, languages, encoding)]
    report = clean(
        lambda: read_pairs(corpus, languages, encoding),
        languages,
        out,
        options,
        held_out,
        runtime.thread_count,
        scores,
        manifest,
        _load_scorer(scorer, min_scorer, runtime) if scorer else None,
    )
    if json:
        write_json("-", report)
    else:
        write_lines("-", _format_report(report))
    log.info(f"Wrote {outputs[0]} and {outputs[1]}. Dropped pairs are in {outputs[2]}.")


def _load_scorer(directory: Path, threshold: float | None, runtime: Runtime) -> "CorpusScorer":
    from antiphon.corpus.cleaning.neural_score import CorpusScorer
    from antiphon.scorers.neural.loading import load_neural_scorer

    scorer = load_neural_scorer(directory, runtime, "--scorer")
    if scorer.requires_references:
        raise AntiphonError(
            f"--scorer {directory} needs references, which a corpus does not have. "
            "Use a reference-free COMET, MetricX or a sentence encoder."
        )
    return CorpusScorer(scorer.score, scorer.score_range, threshold)


def _format_report(report: "CleanReport") -> list[str]:
    def format_count(name: str, pair_count: int) -> str:
        return f"{name:<20}{pair_count:>12,}{pair_count / max(report['read'], 1):>9.1%}"

    def format_example(text: str) -> str:
        return repr(
            text if len(text) <= _MAX_EXAMPLE_CHARACTERS else f"{text[:_MAX_EXAMPLE_CHARACTERS]}…"
        )

    lines = [format_count("read", report["read"])]
    for rule in report["rules"]:
        lines.append(format_count(rule["name"], rule["dropped"]))
        if rule["name"] == "alignment" and report["alignment_threshold"] is not None:
            lines[-1] += f"  (score under {report['alignment_threshold']:.2f})"
        lines += [
            f"    {format_example(source)}  {format_example(target)}"
            for source, target in rule["examples"]
        ]
    return [*lines, format_count("kept", report["kept"])]
