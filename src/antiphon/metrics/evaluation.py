"""Scoring a system's output with all applicable metrics."""

from collections.abc import Sequence

from antiphon.metrics.references import References
from antiphon.metrics.ribes import compute_ribes
from antiphon.metrics.scores import Score, bleu, compute_chrf, compute_ter
from antiphon.text.segmenters import get_writing_system
from antiphon.type_checks import check_argument_types


@check_argument_types
def evaluate(
    hypotheses: Sequence[str],
    references: References,
    language: str,
    tokenize: str | None = None,
    with_ter: bool = False,
) -> dict[str, Score]:
    """Score detokenized `hypotheses` in the target `language`, and return the scores by name.

    `references[r][k]` is reference r of sentence k; for a single reference set, pass
    `[references]`. The keys are `bleu`, `chrf` and `ribes`, plus `char_bleu` for Chinese and
    Japanese, and `ter` if `with_ter` is true (TER is slow). `tokenize` overrides the default
    tokenizer of `language`.
    """
    scores = {
        "bleu": bleu(hypotheses, references, language, tokenize),
        "chrf": compute_chrf(hypotheses, references),
        "ribes": compute_ribes(hypotheses, references, language, tokenize),
    }
    if get_writing_system(language) in ("chinese", "japanese"):
        scores["char_bleu"] = bleu(hypotheses, references, language, "char")
    if with_ter:
        scores["ter"] = compute_ter(hypotheses, references, language, tokenize)
    return scores
