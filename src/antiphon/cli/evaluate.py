"""`antiphon evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Lowercase, Reference, TargetLanguage, Tokenize
from antiphon.cli.outputs import print_summary
from antiphon.cli.runtime_arguments import RuntimeArguments
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, write_json
from antiphon.runtime.config import Runtime

if TYPE_CHECKING:
    from antiphon.metrics.scores import Score

# The heading and format specification of each column.
_COLUMNS = {
    "bleu": ("BLEU", ".2f"),
    "char_bleu": ("charBLEU", ".2f"),
    "chrf": ("chrF", ".2f"),
    "ribes": ("RIBES", ".4f"),
    "ter": ("TER", ".2f"),
    "baseline_bleu": ("baseline", ".2f"),
    "p_value": ("p", ".3f"),
}


def run_command(
    *hypotheses: Annotated[str, Parameter(allow_leading_hyphen=True)],
    reference: Reference,
    target: TargetLanguage,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    tokenize: Tokenize = None,
    baseline: str | None = None,
    ter: bool = False,
    metric: list[Path] | None = None,
    source_file: Annotated[str | None, Parameter(name="--source")] = None,
    lowercase: Lowercase = False,
    json: bool = False,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Score translations against references.

    Parameters
    ----------
    hypotheses
        Files with one translation per line, bilingual files such as PO or XLIFF, or WMT XML or
        SGML. Defaults to standard input.
    source
        The source language. Required for TMX, tables and JSON, whose units are paired by source.
    baseline
        A baseline system's output. Adds its BLEU and the p-value of the difference.
    ter
        Also compute TER, which is much slower than the other metrics.
    metric
        An imported sentence encoder, COMET or MetricX. Repeatable. It runs in float32 by default.
    source_file
        The source sentences, one per scored line, for a --metric that reads them.
    json
        Print a JSON list with one object per file.
    """
    from antiphon.metrics.evaluation import evaluate
    from antiphon.metrics.references import lowercase_texts
    from antiphon.metrics.scores import bleu
    from antiphon.metrics.significance import paired_bootstrap

    files = hypotheses or (STANDARD_STREAM,)
    systems = [*files, *([baseline] if baseline else [])]
    texts = _read_texts(systems, reference, source, target, encoding)
    neural_scores = _compute_neural_scores(
        metric or [],
        _read_sources(source_file, len(texts[0]), reference[0], encoding),
        texts[: len(files)],
        texts[len(systems) :],
        runtime or Runtime(),
    )
    if lowercase:
        texts = lowercase_texts(texts)
    references = texts[len(systems) :]

    results = []
    for file, lines, extra_scores in zip(files, texts, neural_scores, strict=False):
        scores = evaluate(lines, references, target, tokenize, ter) | extra_scores
        values = {name: score.value for name, score in scores.items()}
        signatures = {
            name: score.signature.replace("case:mixed", "case:lc") if lowercase else score.signature
            for name, score in scores.items()
        }
        if baseline:
            values["baseline_bleu"] = bleu(texts[len(files)], references, target, tokenize).value
            values["p_value"] = paired_bootstrap(
                texts[len(files)], lines, references, target, tokenize
            )
        results.append({"file": file, **values, "signatures": signatures})
    if json:
        write_json(STANDARD_STREAM, results)
    else:
        print_summary(_format_table(results))


def _read_sources(
    path: str | None, sentence_count: int, origin: str, encoding: str
) -> list[str] | None:
    from antiphon.metrics.reading import read_parallel

    return read_parallel([path], sentence_count, origin, encoding)[0] if path else None


def _compute_neural_scores(
    directories: list[Path],
    sources: list[str] | None,
    outputs: list[list[str]],
    references: list[list[str]],
    runtime: Runtime,
) -> list[dict[str, "Score"]]:
    """Return the scores of each of `outputs`, by the name of the metric's directory."""
    from antiphon.metrics.scores import Score
    from antiphon.scorers.neural.loading import load_metric, score_against_references

    # Published scores are computed in float32.
    runtime = runtime.with_updates(precision=runtime.precision or "float32")
    results: list[dict[str, Score]] = [{} for _ in outputs]
    for directory in directories:
        if (name := directory.absolute().name) in (*_COLUMNS, *results[0], "file", "signatures"):
            raise AntiphonError(f"--metric {directory}: a column is named {name}. Rename it.")
        metric = load_metric(directory, runtime, sources is not None)
        lists = list(zip(*outputs, strict=True))
        scores = score_against_references(metric, sources, lists, references)
        signature = (
            f"nrefs:{len(references)}|model:{metric.config.checkpoint}|precision:{metric.precision}"
        )
        for result, mean in zip(results, scores.reshape(len(lists), -1).mean(0), strict=True):
            result[name] = Score(metric.metric_sign * float(mean), signature)
    return results


def _read_texts(
    systems: list[str], references: list[str], source: str | None, target: str, encoding: str
) -> list[list[str]]:
    from antiphon.metrics.bilingual_files import get_bilingual_format, read_paired_units
    from antiphon.metrics.reading import read_parallel, read_sentences
    from antiphon.metrics.submissions import is_wmt_markup, read_matched_segments

    paths = [*systems, *references]
    if any(get_bilingual_format(path, encoding) for path in paths):
        return read_paired_units(systems, references, source, target, encoding)
    if any(map(is_wmt_markup, paths)):
        return read_matched_segments(systems, references, target, encoding)
    first_lines = read_sentences(paths[0], encoding)
    return [first_lines, *read_parallel(paths[1:], len(first_lines), paths[0], encoding)]


def _format_table(results: list[dict[str, Any]]) -> list[str]:
    signatures = results[0]["signatures"]
    columns = {name: _COLUMNS.get(name, (name, ".4f")) for name in _COLUMNS | signatures}
    columns = {name: column for name, column in columns.items() if name in results[0]}
    lines = ["".join(f" {heading:>8}" for heading, _ in columns.values()) + "  file"]
    for result in results:
        cells = (
            f" {result[name]:>{max(8, len(heading))}{format_spec}}"
            for name, (heading, format_spec) in columns.items()
        )
        lines.append(f"{''.join(cells)}  {result['file']}")
    return [*lines, "", *(f"{columns[name][0]:>9}  {signatures[name]}" for name in signatures)]
