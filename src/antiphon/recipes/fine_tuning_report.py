"""Whether fine-tuning helped: the dev BLEU before and after, and its significance."""

from typing import Any

from antiphon.progress import log

_SIGNIFICANCE_LEVEL = 0.05
# With fewer sentences than the first, the bootstrap is unreliable. With fewer than the second, it
# often misses a difference of one BLEU.
_MIN_BOOTSTRAP_SENTENCES, _SUFFICIENT_SENTENCES = 30, 1000


def log_fine_tuning_effect(dev_record: dict[str, Any]) -> None:
    """Log the comparison in the `dev` entry of `training.json`, if it has one."""
    if "initial_bleu" not in dev_record:
        return
    before, after = dev_record["initial_bleu"], dev_record["bleu"]
    p_value, sentence_count = dev_record["p"], dev_record["sentences"]
    log.info(
        f"Dev BLEU was {before:.2f} before fine-tuning and is {after:.2f} now "
        f"({after - before:+.2f}, p = {p_value:.3f})."
    )
    is_significant = p_value < _SIGNIFICANCE_LEVEL and sentence_count >= _MIN_BOOTSTRAP_SENTENCES
    if is_significant and after < before:
        log.warning(
            "Fine-tuning lowered dev BLEU. Keep the starting model, or retry with more data or a "
            "lower training.learning_rate."
        )
    elif not is_significant and sentence_count < _SUFFICIENT_SENTENCES:
        log.warning(
            f"The dev set has {sentence_count:,} sentences, too few to tell whether fine-tuning "
            f"helped. Pass --dev with about {_SUFFICIENT_SENTENCES:,}."
        )
    elif not is_significant:
        log.info("The difference is not significant.")
