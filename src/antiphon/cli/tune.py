"""`antiphon tune`."""

from antiphon.cli.arguments import (
    Encoding,
    Lowercase,
    Nbest,
    Output,
    Reference,
    TargetLanguage,
    Tokenize,
    TuningMetricName,
)
from antiphon.cli.outputs import check_output_file
from antiphon.cli.runtime_arguments import RuntimeArguments
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, get_display_name
from antiphon.progress import log
from antiphon.runtime.config import Runtime


def run_command(
    nbest: Nbest = STANDARD_STREAM,
    /,
    *,
    reference: Reference,
    target: TargetLanguage,
    out: Output,
    metric: TuningMetricName = "bleu",
    source: str | None = None,
    folds: int = 5,
    start: str | None = None,
    seed: int = 1,
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Tune feature weights on an n-best list.

    Parameters
    ----------
    source
        The source sentences, for a --metric that reads them.
    folds
        The number of cross-validation folds on which tuning must beat the initial weights.
        0 runs plain MIRA.
    start
        A file of initial weights. By default the baseline is each sentence's first candidate.
    seed
        The random seed for the folds and for the sentence order in MIRA.
    """
    from antiphon.metrics.reading import read_parallel
    from antiphon.metrics.references import lowercase_texts
    from antiphon.reranking.moses_format import read_weights, write_weights
    from antiphon.reranking.nbest import read_whole_nbest
    from antiphon.reranking.reranker import check_weight_names, resolve_positional_weights
    from antiphon.reranking.tuning import list_feature_names, tune
    from antiphon.system.tuning_metric import load_tuning_metric

    check_output_file(out, [nbest, start, source, *reference])
    weights = read_weights(start, encoding) if start else {}
    nbest_lists = read_whole_nbest(nbest, encoding)
    references = read_parallel(reference, len(nbest_lists), nbest, encoding)
    sources = read_parallel([source], len(nbest_lists), nbest, encoding)[0] if source else None
    candidates = [candidate for candidates in nbest_lists for candidate in candidates]
    if not (features := list_feature_names(candidates)):
        raise AntiphonError(
            f"{get_display_name(nbest)} has no features. Add some with `antiphon rescore`."
        )
    check_weight_names(initial_weights := resolve_positional_weights(weights, features), features)
    if lowercase:
        references = lowercase_texts(references)
        for candidate in candidates:
            candidate.text = candidate.text.lower()

    tuning_metric = load_tuning_metric(metric, sources, runtime or Runtime())
    name, format_score = tuning_metric.name, tuning_metric.format_score
    tuning = tune(
        nbest_lists,
        references,
        target,
        initial_weights,
        folds,
        seed,
        tokenize,
        tuning_metric.create_objective,
    )
    write_weights(out, tuning.weights)
    log.info(
        f"{name} {format_score(tuning.start_score)} initially, "
        f"{format_score(tuning.score)} with these weights."
    )
    if tuning.held_out_score is not None:
        log.info(f"On held-out folds, tuning gives {format_score(tuning.held_out_score)}.")
    if tuning_metric.create_objective:
        log.info(f"BLEU {tuning.start_bleu:.2f} initially, {tuning.bleu:.2f} with these weights.")
    if tuning.kept_start:
        log.info(f"Tuning did not improve {name}, so the initial weights are kept.")
