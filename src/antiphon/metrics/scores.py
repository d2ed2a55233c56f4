"""Corpus-level scores from sacreBLEU, with their signatures."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

from antiphon.metrics.references import References, check_references
from antiphon.metrics.tokenizers import MetricTokenizer, get_metric_tokenizer, normalize_nfc
from antiphon.text.segmenters import get_writing_system
from antiphon.type_checks import check_argument_types


@dataclass(frozen=True)
class Score:
    """A metric's value, and the signature of the settings that reproduce it."""

    value: float
    signature: str


@check_argument_types
def bleu(
    hypotheses: Sequence[str], references: References, language: str, tokenize: str | None = None
) -> Score:
    """Compute BLEU, from 0 to 100. `tokenize` overrides the default tokenizer of `language`."""
    tokenizer = get_metric_tokenizer(language, tokenize)
    metric = BLEU(tokenize="none", force=True)
    metric.tokenizer_signature = tokenizer.signature
    return _score_corpus(metric, hypotheses, references, tokenizer)


def compute_chrf(hypotheses: Sequence[str], references: References) -> Score:
    """Compute the character n-gram F-score, from 0 to 100."""
    return _score_corpus(CHRF(), hypotheses, references)


def compute_ter(
    hypotheses: Sequence[str], references: References, language: str, tokenize: str | None = None
) -> Score:
    """Compute TER, in edits per 100 reference words; lower is better."""
    metric = TER()
    if tokenize is None and get_writing_system(language) in ("spaced", "korean"):
        return _score_corpus(metric, hypotheses, references)
    # TER splits only on spaces, which would make a Chinese sentence one word.
    tokenizer = get_metric_tokenizer(language, tokenize)
    metric.tokenizer_signature = f"{tokenizer.signature}+{metric.tokenizer_signature}"
    return _score_corpus(metric, hypotheses, references, tokenizer)


def _score_corpus(
    metric: Metric,
    hypotheses: Sequence[str],
    references: References,
    tokenizer: MetricTokenizer | None = None,
) -> Score:
    check_references(hypotheses, references)
    original_texts = [list(lines) for lines in (hypotheses, *references)]
    texts = [list(map(normalize_nfc, lines)) for lines in original_texts]
    # sacreBLEU does not normalize Unicode, so the signature records when NFC changed the input.
    signature_suffix = "" if texts == original_texts else "|unicode:nfc"
    if tokenizer:
        texts = [[" ".join(tokenizer.split_normalized(line)) for line in lines] for lines in texts]
    value = metric.corpus_score(texts[0], texts[1:]).score
    return Score(value, f"{metric.get_signature()}{signature_suffix}")
