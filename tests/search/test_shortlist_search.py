"""Search with a vocabulary shortlist, against search with the full vocabulary."""

import numpy as np
import pytest
import torch
from fixtures import ARCHITECTURE, create_random_model, generate_toy_pairs

import antiphon
from antiphon.models.calibration import calibrate_shortlist, record_inputs
from antiphon.models.serialization import load_model, save_model
from antiphon.nn.projection import Norm, Projection
from antiphon.nn.shortlist import fit_shortlist_predictor
from antiphon.ragged import Ragged
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.search.beam_search import Beam
from antiphon.search.ensemble import Ensemble
from antiphon.search.ensemble_decoder import EnsembleDecoder, EnsembleShortlistLogits
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

if INSTRUCTION_SET is None:
    pytest.skip("this CPU has no int8 path", allow_module_level=True)

from antiphon.nn.cpu.projection import Int8Projection
from antiphon.nn.cpu.shortlist import Int8ShortlistPredictor

SOURCES = [source for source, _ in generate_toy_pairs(60)]
EOS_ID, UNKNOWN_ID, SUPPRESSED_IDS = 0, 1, [1, 2, 3]


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def create_weights(tokens, hidden_size, rank):
    """Return nearly low-rank weights, like those of a trained layer."""
    return (
        torch.randn(tokens, rank) @ torch.randn(rank, hidden_size) / 3
        + torch.randn(tokens, hidden_size) / 20
    )


def create_projection(rank):
    output = Projection(64, 3001, Norm(64, "layer", affine=True), bias=True)
    output.set_weights(create_weights(3001, 64, rank), torch.randn(3001), torch.ones(64))
    output.bias[[2, 3]] = -100
    return output, fit_shortlist_predictor(
        output, output.transform_input(torch.randn(2000, 64)), [EOS_ID, UNKNOWN_ID], SUPPRESSED_IDS
    )


def test_shortlist_has_probable_tokens_with_exact_logits():
    output, predictor = create_projection(rank=12)
    exact, states = Int8Projection(output), torch.randn(300, 64)
    logits, tokens = Int8ShortlistPredictor(predictor, output, exact)(states)
    everything = exact(states)
    for row, whole, listed in zip(logits, everything, tokens, strict=True):
        token_count = int(row.isfinite().sum())
        listed = listed[:token_count].tolist()
        assert torch.equal(row[:token_count], whole[listed])
        assert len(set(listed)) == token_count < 500 and set(listed) & {0, 1, 2, 3} == {
            EOS_ID,
            UNKNOWN_ID,
        }
        assert {*(whole.softmax(0) > 0.01).nonzero()[:, 0].tolist()} - {2, 3} <= set(listed)


def test_shortlist_is_batch_invariant():
    output, predictor = create_projection(rank=12)
    int8_predictor, states = (
        Int8ShortlistPredictor(predictor, output, Int8Projection(output)),
        torch.randn(13, 64),
    )
    logits, tokens = int8_predictor(states)
    for row in range(13):
        (alone,), (listed,) = int8_predictor(states[row : row + 1])
        assert torch.equal(logits[row][logits[row].isfinite()], alone)
        assert np.array_equal(tokens[row, : len(alone)], listed[: len(alone)])


def test_full_rank_projection_gets_no_predictor():
    assert create_projection(rank=64)[1] is None


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """A model whose most probable token is often suppressed, like T5's at an unknown letter."""
    torch.manual_seed(0)
    tokenizers = [
        WhitespaceTokenizer.from_corpus(lines, 3000)
        for lines in (SOURCES, [f"w{n}" for n in range(2000)])
    ]
    model = create_random_model(
        architecture=ARCHITECTURE.with_updates(hidden_size=64, tied_output=False),
        tokenizers=tokenizers,
    )
    output, target = model.network.requires_grad_(False).output, model.target_tokenizer
    output.weight[:] = create_weights(target.vocab_size, 64, rank=4)
    output.bias[:] = 0
    output.bias[target.suppressed_ids[0]] = 20
    output.bias[list(target.suppressed_ids[1:])] = -100
    with record_inputs(output) as inputs:
        Ensemble([model]).search(SOURCES, SearchOptions(beam_size=2))
    calibrate_shortlist(model, inputs)
    save_model(model, directory := tmp_path_factory.mktemp("shortlist") / "model")
    return directory


def test_greedy_search_is_unchanged_by_shortlist(model_directory):
    model = load_model(model_directory, precision="int8")
    assert model.int8_shortlist_predictor is not None
    results, exact = (
        Ensemble([model]).search(SOURCES, SearchOptions(beam_size=1, use_shortlist=use_shortlist))
        for use_shortlist in (True, False)
    )
    assert [first.tokens for first, *_ in results] == [first.tokens for first, *_ in exact]
    # A softmax over fewer tokens gives each a little more. Omitting UNKNOWN_ID would add far more.
    gains = [nbest[0].score - other[0].score for nbest, other in zip(results, exact, strict=True)]
    assert 0 < min(gains) <= max(gains) < 0.1


def test_top_k_of_every_beam_row_is_unchanged_by_shortlist(model_directory):
    """Step by step, since rows gain unequally, which can turn a near tie between two of them."""
    model = load_model(model_directory, precision="int8")
    sources = [Ragged.from_sequences(model.encode_sources(SOURCES))]
    decoders = [EnsembleDecoder([model], sources, use_shortlist) for use_shortlist in (True, False)]
    beam = Beam(np.full(len(SOURCES), 19), model.target_tokenizer, SearchOptions(beam_size=3))
    step_logits, steps = [decoder.start() for decoder in decoders], 0
    while True:
        suppressed_ids = np.array(model.target_tokenizer.suppressed_ids)
        (_, results), (_, exact) = (logits.get_top_k(3, suppressed_ids) for logits in step_logits)
        assert np.array_equal(results, exact)
        parents, tokens = beam.advance(step_logits[0])
        if not len(parents):
            break
        step_logits, steps = [decoder.step(parents, tokens) for decoder in decoders], steps + 1
    assert steps == 19


def test_ensemble_top_k_is_unchanged_by_shortlists(model_directory):
    """The second model reads other sources, so the two disagree."""
    model = load_model(model_directory, precision="int8")
    sources = [Ragged.from_sequences(model.encode_sources(x)) for x in (SOURCES, SOURCES[::-1])]
    suppressed_ids = np.array(model.target_tokenizer.suppressed_ids)
    actual, expected = (EnsembleDecoder([model] * 2, sources, use).start() for use in (True, False))
    assert isinstance(actual, EnsembleShortlistLogits)
    (scores, tokens), (exact_scores, exact_tokens) = (
        logits.get_top_k(5, suppressed_ids) for logits in (actual, expected)
    )
    assert np.array_equal(tokens, exact_tokens)
    assert scores == pytest.approx(exact_scores, abs=0.1)
    entries = np.arange(len(SOURCES)), np.full(len(SOURCES), model.target_tokenizer.eos_id)
    exact_scores = expected.get_log_probabilities(*entries)
    assert actual.get_log_probabilities(*entries) == pytest.approx(exact_scores, abs=0.1)


def test_reported_scores_use_full_vocabulary(model_directory):
    system = antiphon.load(model_directory, device="cpu")
    assert system.candidates(SOURCES[:9]) == system.candidates(SOURCES[:9], screening=False)


def test_loading_for_training_drops_predictor(model_directory, tmp_path):
    save_model(load_model(model_directory), tmp_path / "again")
    assert load_model(tmp_path / "again", precision="int8").int8_shortlist_predictor is None
