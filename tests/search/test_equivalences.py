"""Search against independent answers, for every architecture and for ensembles."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from fixtures import ARCHITECTURES, create_random_model, generate_toy_pairs

from antiphon.models.serialization import save_model
from antiphon.ragged import Ragged
from antiphon.runtime.config import Runtime
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.search.beam_search import Beam, run_beam_search
from antiphon.search.ensemble import Ensemble
from antiphon.search.ensemble_decoder import EnsembleDecoder
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

SOURCES = [source for source, _ in generate_toy_pairs(30)]
MEMBERS = {name: [name] for name in ARCHITECTURES} | {"mixed ensemble": list(ARCHITECTURES)}
for_each_architecture = pytest.mark.parametrize("kind", MEMBERS)
requires_int8 = pytest.mark.skipif(INSTRUCTION_SET is None, reason="this CPU has no int8 path")


def create_models(kind, **options):
    return [
        create_random_model(seed, ARCHITECTURES[name], **options)
        for seed, name in enumerate(MEMBERS[kind])
    ]


def load_ensemble(models, directory, **runtime):
    for index, model in enumerate(models):
        save_model(model, directory / str(index))
    paths = [directory / str(index) for index in range(len(models))]
    return Ensemble.load(paths, Runtime(**{"device": "cpu", "threads": 1, **runtime}))


def compute_log_probs(models, source, target):
    """Return [tokens, vocabulary] from the training forward pass, without cache or batching."""
    log_probs = []
    for model in models:
        inputs = Ragged.from_sequences([[*model.config.decoder_prefix, *target[:-1]]])
        states = model.network(Ragged.from_sequences(model.encode_sources([source])), inputs)
        log_probs.append(model.network.output(states).log_softmax(1)[-len(target) :])
    return torch.stack(log_probs).mean(0)


def score_uncached(models, source, target):
    return float(compute_log_probs(models, source, target)[range(len(target)), target].sum())


@for_each_architecture
@pytest.mark.parametrize("penalty", [0, 1])
def test_wide_beam_equals_enumeration(kind, penalty):
    tokenizers = create_random_model().source_tokenizer, WhitespaceTokenizer(["a", "b", "c"])
    models, words = create_models(kind, tokenizers=tokenizers), (2, 3, 4)
    outputs = [[*body, 0] for n in (1, 2, 3) for body in itertools.product(words, repeat=n)]
    scores = [score_uncached(models, SOURCES[0], ids) / len(ids) ** penalty for ids in outputs]
    options = SearchOptions(beam_size=len(outputs), length_penalty=penalty)
    decoder = EnsembleDecoder(
        models, [Ragged.from_sequences(model.encode_sources(SOURCES[:1])) for model in models]
    )
    (nbest,) = run_beam_search(decoder, Beam(np.array([3]), tokenizers[1], options))
    assert [hypothesis.tokens for hypothesis in nbest] == [
        outputs[i] for i in np.argsort(scores)[::-1]
    ]
    assert [hypothesis.score for hypothesis in nbest] == pytest.approx(
        sorted(scores, reverse=True), abs=1e-4
    )


@for_each_architecture
@pytest.mark.parametrize("right_to_left", [False, True])
def test_search_forced_and_uncached_scores_are_equal(kind, right_to_left):
    models = create_models(kind, right_to_left=right_to_left, decoder_prefix=(0, 5))
    ensemble = Ensemble(models)
    nbest_lists = ensemble.search(SOURCES[:4], SearchOptions(beam_size=3))
    pairs = [
        (source, hypothesis)
        for source, nbest in zip(SOURCES, nbest_lists, strict=False)
        for hypothesis in nbest
    ]
    searched = [hypothesis.log_probability for _, hypothesis in pairs]
    forced = ensemble.score_tokens(
        [source for source, _ in pairs], [hypothesis.tokens for _, hypothesis in pairs]
    )
    assert forced == pytest.approx(searched, abs=1e-4)
    uncached = [score_uncached(models, source, hypothesis.tokens) for source, hypothesis in pairs]
    assert uncached == pytest.approx(searched, abs=2e-4)


@for_each_architecture
def test_beam_size_one_is_greedy(kind):
    models = create_models(kind)
    ((nbest,),) = Ensemble(models).search(SOURCES[:1], SearchOptions(beam_size=1))
    steps = compute_log_probs(models, SOURCES[0], nbest.tokens)
    steps[:, 1] = steps[0, 0] = -torch.inf  # the unknown word, and an empty translation
    free = len(nbest.tokens) - nbest.truncated
    assert steps.argmax(1).tolist()[:free] == nbest.tokens[:free]


@for_each_architecture
@pytest.mark.parametrize("precision", ["float32", pytest.param("int8", marks=requires_int8)])
def test_results_are_batch_invariant(kind, precision, tmp_path):
    ensemble = load_ensemble(create_models(kind, length_ratio=1), tmp_path, precision=precision)
    sources = [*SOURCES[:14], "ka mi " * 50]

    def search_in_batches(batch_size):
        batches = [
            sources[start : start + batch_size] for start in range(0, len(sources), batch_size)
        ]
        return [
            hypothesis
            for batch in batches
            for nbest in ensemble.search(batch, SearchOptions(beam_size=3))
            for hypothesis in nbest
        ]

    batched = search_in_batches(30)
    for separate in (search_in_batches(1), search_in_batches(7)):
        assert [hypothesis.tokens for hypothesis in separate] == [
            hypothesis.tokens for hypothesis in batched
        ]
        tolerance = 0 if precision == "int8" else 1e-4
        assert [hypothesis.score for hypothesis in separate] == pytest.approx(
            [hypothesis.score for hypothesis in batched], abs=tolerance, rel=0
        )


@requires_int8
@for_each_architecture
def test_int8_scores_match_search_and_are_close_to_float32(kind, tmp_path):
    models = create_models(kind)
    fast = load_ensemble(models, tmp_path, precision="int8", threads=2)
    best = [nbest[0] for nbest in fast.search(SOURCES, SearchOptions())]
    targets, searched = (
        [hypothesis.tokens for hypothesis in best],
        [hypothesis.log_probability for hypothesis in best],
    )
    assert fast.score_tokens(SOURCES, targets) == pytest.approx(searched, abs=1e-9)
    exact = Ensemble(models).score_tokens(SOURCES, targets)
    assert np.abs(np.subtract(exact, searched)).sum() < 0.03 * np.abs(exact).sum()


@requires_int8
@pytest.mark.parametrize(
    "architecture",
    [
        *(ARCHITECTURES[name] for name in ("transformer", "bigrams", "t5-like")),
        ARCHITECTURES["transformer"].with_updates(hidden_size=40, positions="sinusoidal"),
    ],
)
def test_layer_kernel_is_bit_identical_to_int8_modules(architecture, tmp_path):
    models = [create_random_model(architecture=architecture)]
    fused = load_ensemble(models, tmp_path, precision="int8")
    modular = Ensemble([replace(fused.models[0], network=fused.models[0].network.original)])
    sources, options = [*SOURCES[:5], "ka mi " * 12], SearchOptions(beam_size=3)
    assert fused.search(sources, options) == modular.search(sources, options)


def test_prefix_tree_scores_equal_independent_scores():
    model, random = create_random_model(), np.random.default_rng(0)
    sources = [SOURCES[index] for index in random.integers(3, size=60)]
    targets = [[*random.integers(4, 6, size=random.integers(5)).tolist(), 0] for _ in sources]
    expected = [score_uncached([model], *pair) for pair in zip(sources, targets, strict=True)]
    assert Ensemble([model]).score_tokens(sources, targets) == pytest.approx(expected, abs=1e-4)


def test_samples_follow_model_distribution():
    tokenizers = create_random_model().source_tokenizer, WhitespaceTokenizer(["a", "b", "c"])
    model = create_random_model(tokenizers=tokenizers, length_ratio=0)
    model.network.output.weight *= 0.3
    draws = [
        Ensemble([model])
        .search(SOURCES[:1], SearchOptions(sampling_top_k=5, seed=seed))[0][0]
        .tokens[0]
        for seed in range(200)
    ]
    expected = compute_log_probs([model], SOURCES[0], [0])[0, 2:].softmax(0)
    assert np.bincount(draws, minlength=5)[2:] / 200 == pytest.approx(expected.numpy(), abs=0.1)


def test_samples_are_batch_invariant():
    ensemble, options = Ensemble([create_random_model()]), SearchOptions(sampling_top_k=8)
    alone = [ensemble.search([source], options)[0][0].tokens for source in SOURCES[:6]]
    assert [nbest[0].tokens for nbest in ensemble.search(SOURCES[:6], options)] == alone
