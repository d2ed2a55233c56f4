"""Calibration of an imported model for int8, and of its vocabulary shortlist."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from antiphon.models.calibration import calibrate_input_scales, calibrate_shortlist, record_inputs
from antiphon.models.model import Model
from antiphon.nn.shortlist import is_shortlist_worthwhile
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.base import Tokenizer

_CALIBRATION_LINE_COUNT, _SHORTLIST_LINE_COUNT = 48, 256


def calibrate_model(model: Model, fit_shortlist: bool, sample: Sequence[str] = ()) -> None:
    """Measure the int8 input scales. With `fit_shortlist`, also try to fit a predictor.

    The predictor is fitted on translations of `sample`, or of synthetic text if that is empty.
    """
    network, tokenizer = model.network, model.source_tokenizer
    ensemble = Ensemble([replace(model, config=model.config.with_updates(length_ratio=1))])
    options = SearchOptions(beam_size=1)
    with calibrate_input_scales(network):
        ensemble.search(_generate_synthetic_text(tokenizer, _CALIBRATION_LINE_COUNT), options)
    if fit_shortlist and is_shortlist_worthwhile(network.output):
        sources = (
            _select_lines(model, sample)
            if sample
            else _generate_synthetic_text(tokenizer, _SHORTLIST_LINE_COUNT)
        )
        with record_inputs(network.output) as inputs:
            ensemble.search(sources, options)
        calibrate_shortlist(model, inputs)


def _select_lines(model: Model, lines: Sequence[str]) -> list[str]:
    """Return random distinct `lines`, each cut to a length that the model accepts."""
    distinct = list(dict.fromkeys(lines))
    indices = np.random.default_rng(0).permutation(len(distinct))[:_SHORTLIST_LINE_COUNT]
    tokenizer, max_length = model.source_tokenizer, model.config.max_source_length
    encoded = tokenizer.encode_batch([distinct[index] for index in indices])
    return [tokenizer.decode(ids[:max_length]) for ids in encoded]


def _generate_synthetic_text(tokenizer: Tokenizer, line_count: int) -> list[str]:
    """Sample tokens by Zipf's law. Outlier channels depend on the network, not on the text."""
    special_ids = [tokenizer.eos_id, *tokenizer.suppressed_ids]
    text_ids = np.setdiff1d(np.arange(tokenizer.vocab_size), special_ids)
    text_ids = text_ids[np.asarray(tokenizer.frequency_ranks)[text_ids].argsort(kind="stable")]
    weights = 1 / np.arange(10, 10 + len(text_ids))
    lines = np.random.default_rng(0).choice(text_ids, (line_count, 16), p=weights / weights.sum())
    return [tokenizer.decode(ids) for ids in lines.tolist()]
