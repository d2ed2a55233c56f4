import logging

import pytest

from antiphon.recipes.fine_tuning_report import log_fine_tuning_effect


@pytest.mark.parametrize(
    ("bleu", "p_value", "sentence_count", "expected_warning"),
    [
        (25, 0.001, 200, None),
        (15, 0.001, 200, "lowered dev BLEU"),
        (21, 0.3, 200, "200 sentences, too few"),
        (30, 0.01, 8, "8 sentences, too few"),
        (20.1, 0.6, 2000, None),
    ],
)
def test_warning_follows_significance(bleu, p_value, sentence_count, expected_warning, caplog):
    record = {"initial_bleu": 20, "bleu": bleu, "p": p_value, "sentences": sentence_count}
    log_fine_tuning_effect(record)
    warnings = [item.message for item in caplog.records if item.levelno == logging.WARNING]
    assert [expected_warning in text for text in warnings] == [True] * bool(expected_warning)
