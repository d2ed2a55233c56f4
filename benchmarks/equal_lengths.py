"""Fixed-length decoding for random models, to match a peer's minimum and maximum length."""

from unittest.mock import patch

from antiphon.search.options import SearchOptions

OUTPUT_TOKENS = 30


def suppress_eos(model):
    model.network.output.bias[model.target_tokenizer.eos_id] = -1e4
    model.config = model.config.with_updates(length_ratio=0)
    return model


def translate_fixed_length(ensemble, lines, beam_size):
    # EOS takes one more step, which the peers skip at their maximum length.
    with patch("antiphon.search.ensemble._SPARE_TOKENS", OUTPUT_TOKENS):
        results = ensemble.search(lines, SearchOptions(beam_size=beam_size))
    assert all(len(best.tokens) == OUTPUT_TOKENS + 1 for best, *_ in results)
    return [ensemble.decode_target(best.tokens) for best, *_ in results]
