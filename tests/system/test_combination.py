from dataclasses import replace

from fixtures import generate_toy_pairs, save_random_model

from antiphon.runtime.config import Runtime
from antiphon.search.options import SearchOptions
from antiphon.system.combination import combine_models, tune_system_weights
from antiphon.system.serialization import load


def test_tuning_drops_harmful_feature(tmp_path):
    good, weak = save_random_model(tmp_path / "good"), save_random_model(tmp_path / "weak", seed=1)
    sources = [source for source, _ in generate_toy_pairs(30)]
    references = load(good, threads=1).translate(sources)
    system = combine_models([[good]], {"Weak": [weak]}, SearchOptions()).load_system(
        Runtime(threads=1)
    )
    assert system.translate(sources) != references
    weights = tune_system_weights(system, list(zip(sources, references, strict=True)))
    assert weights == {"L2R-mean": 1}
    assert replace(system, weights=weights).translate(sources) == references
