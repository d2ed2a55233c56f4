import pytest
import torch
from fixtures import create_random_model, generate_toy_pairs

from antiphon.errors import AntiphonError
from antiphon.models.serialization import save_model
from antiphon.runtime.config import Runtime
from antiphon.search.ensemble import MAX_SCORED_TOKENS, Ensemble
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

SOURCES = [source for source, _ in generate_toy_pairs(8)]


def exchange_last_two_ids(tokenizer):
    *words, last_but_one, last = tokenizer.get_tokens()[2:]
    return WhitespaceTokenizer([*words, last, last_but_one])


def test_incompatible_models_are_rejected_by_name():
    first = create_random_model(1)
    others = {
        "target vocabulary": create_random_model(
            2, tokenizers=(first.source_tokenizer, exchange_last_two_ids(first.target_tokenizer))
        ),
        "direction": create_random_model(2, right_to_left=True),
        "languages": create_random_model(2, languages=("xx", "zz")),
    }
    for difference, other in others.items():
        with pytest.raises(AntiphonError, match=f"model 1 and model 2 .* differ in {difference}"):
            Ensemble([first, other])


def test_source_tokenizers_may_differ():
    first = create_random_model(1)
    other = create_random_model(
        2, tokenizers=(create_random_model(subwords=True).source_tokenizer, first.target_tokenizer)
    )
    targets = first.encode_targets([target for _, target in generate_toy_pairs(8)])
    alone = [Ensemble([model]).score_tokens(SOURCES, targets) for model in (first, other)]
    means = [sum(scores) / 2 for scores in zip(*alone, strict=True)]
    assert Ensemble([first, other]).score_tokens(SOURCES, targets) == pytest.approx(means, abs=1e-4)


def test_eos_is_suppressed_at_first_step():
    model = create_random_model()
    model.network.output.bias[model.target_tokenizer.eos_id] = 50
    nbest_lists = Ensemble([model]).search(SOURCES, SearchOptions(beam_size=12, length_penalty=0))
    assert all(len(hypothesis.tokens) > 1 for nbest in nbest_lists for hypothesis in nbest)


def test_max_length_is_per_sentence():
    model = create_random_model(length_ratio=2)
    model.network.output.bias[model.target_tokenizer.eos_id] = -50
    short, long = Ensemble([model]).search(["ka mi", "ka " * 39], SearchOptions(beam_size=2))
    assert [(len(hypothesis.tokens), hypothesis.truncated) for hypothesis in short] == [
        (2 * 3 + 10 + 1, True)
    ] * 2
    assert len(long[0].tokens) == 2 * 40 + 10 + 1


def test_scoring_over_token_limit_is_rejected():
    with pytest.raises(AntiphonError, match="over the limit"):
        Ensemble([create_random_model()]).score_tokens(["ka " * MAX_SCORED_TOKENS], [[0]])


@pytest.mark.parametrize(
    ("device", "precision"),
    [("cpu", "bfloat16"), pytest.param("cuda", "float16", marks=pytest.mark.gpu)],
)
def test_half_precision_scores_are_close_to_float32(device, precision, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    save_model(model := create_random_model(), tmp_path / "model")
    half = Ensemble.load(
        [tmp_path / "model"], Runtime(device=device, precision=precision, threads=1)
    )
    best = [nbest[0] for nbest in half.search(SOURCES, SearchOptions())]
    exact = Ensemble([model]).score_tokens(SOURCES, [hypothesis.tokens for hypothesis in best])
    assert [hypothesis.log_probability for hypothesis in best] == pytest.approx(
        exact, rel=0.1, abs=0.3
    )


def test_identical_source_tokenizers_encode_once(tmp_path, monkeypatch):
    first = create_random_model(1)
    prefixed = create_random_model(2, source_prefix=(3,))
    other = create_random_model(
        3, tokenizers=(exchange_last_two_ids(first.source_tokenizer), first.target_tokenizer)
    )
    models, calls = [first, prefixed, other], []
    for model in models:
        save_model(model, tmp_path / model.name)
    runtime = Runtime(device="cpu", precision="float32", threads=1)
    loaded = Ensemble.load([tmp_path / model.name for model in models], runtime)
    targets = first.encode_targets([target for _, target in generate_toy_pairs(8)])
    alone = [Ensemble([model]).score_tokens(SOURCES, targets) for model in models]
    encode = WhitespaceTokenizer.encode_batch
    monkeypatch.setattr(
        WhitespaceTokenizer,
        "encode_batch",
        lambda *arguments: calls.append(1) or encode(*arguments),
    )
    means = [sum(scores) / 3 for scores in zip(*alone, strict=True)]
    assert loaded.score_tokens(SOURCES, targets) == pytest.approx(means, abs=1e-4)
    assert len(calls) == 2
