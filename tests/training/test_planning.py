import pytest
import torch
from fixtures import ARCHITECTURES

from antiphon.models.config import PRESETS
from antiphon.runtime.config import Runtime
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.training import planning
from antiphon.training.options import TrainOptions
from antiphon.training.planning import CorpusSize, SizePlan, choose_size, create_plan


@pytest.mark.skipif(INSTRUCTION_SET is None, reason="this CPU has no int8 instructions")
def test_int8_is_planned_only_for_a_new_transformer_on_one_thread(create_context, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    data, corpus = create_context().data, CorpusSize(pairs=300, bytes=9000)
    size_plan = SizePlan(
        corpus=corpus, architecture=ARCHITECTURES["transformer"], vocab_size=9, batch_tokens=99
    )

    def plan_precision(size_plan, **overrides):
        runtime = Runtime(**{"device": "cpu", "threads": 1, **overrides})
        return create_plan(size_plan, TrainOptions(), data, runtime).precision

    assert plan_precision(size_plan) == "int8"
    assert plan_precision(size_plan, precision="float32") == "float32"
    assert plan_precision(size_plan, threads=2) != "int8"
    assert plan_precision(size_plan.with_updates(pretrained=True)) != "int8"
    assert plan_precision(size_plan.with_updates(architecture=ARCHITECTURES["luong"])) != "int8"


def test_preset_grows_with_corpus_and_budget(monkeypatch):
    monkeypatch.setattr(planning, "measure_multiplications_per_second", lambda _: 4e10)

    def choose_preset_index(pair_count, seconds):
        corpus = CorpusSize(pairs=pair_count, bytes=200 * pair_count)
        size_plan = choose_size(corpus, TrainOptions(), None, seconds, Runtime(device="cpu"))
        return list(PRESETS.values()).index(size_plan.architecture.with_updates(bigram_rows=0))

    assert choose_preset_index(10**7, 100) == choose_preset_index(500, 10**6) == 0
    assert 0 < choose_preset_index(10**7, 10**4) < choose_preset_index(10**7, 10**6)


@pytest.mark.parametrize(
    ("options", "expected_rows"),
    [
        ({"epochs": 2}, 32768),
        ({"epochs": 0.2}, 7168),
        ({"epochs": 20}, 0),
        ({"epochs": 2, "preset": "tiny"}, 0),
        ({"epochs": 2, "shape": {"bigram_rows": 5}}, 5),
    ],
)
def test_bigram_embeddings_are_planned_for_short_runs(options, expected_rows):
    corpus = CorpusSize(pairs=100_000, bytes=9_000_000)
    size_plan = choose_size(corpus, TrainOptions(**options), None, None, Runtime(device="cpu"))
    assert size_plan.architecture.bigram_rows == expected_rows


@pytest.mark.parametrize(
    ("corpus_tokens", "expected"),
    [(2e6, (5000, 32768)), (7e6, (7000, 69632)), (3e7, (10000, 131072))],
)
def test_vocabulary_and_bigram_tables_grow_with_the_text_that_is_read(corpus_tokens, expected):
    corpus, options = CorpusSize(pairs=1, bytes=int(9 * corpus_tokens)), TrainOptions(epochs=2)
    runtime = Runtime(device="cpu", precision="float32")
    size_plan = choose_size(corpus, options, None, None, runtime, max_hidden_size=192)
    assert (size_plan.vocab_size, size_plan.architecture.bigram_rows) == expected
    assert choose_size(corpus, options, 3000, None, runtime).vocab_size == 3000


@pytest.mark.parametrize("steps", [150, 400, 5000])
def test_equivalent_steps_and_epochs_give_the_same_batch_size(steps):
    corpus = CorpusSize(pairs=10**5, bytes=10**7)

    def choose_batch_tokens(**duration):
        options = TrainOptions(preset="tiny", **duration)
        return choose_size(corpus, options, None, None, Runtime(device="cpu")).batch_tokens

    batch_tokens = choose_batch_tokens(steps=steps)
    epochs = steps * batch_tokens / corpus.estimated_token_count
    assert choose_batch_tokens(epochs=epochs) == batch_tokens
    assert batch_tokens < choose_batch_tokens(steps=4 * steps)


@pytest.mark.parametrize(
    ("options", "affordable_epochs", "expected"),
    [
        ({}, 4, (4, 0, 0)),
        ({}, 11, (10, 0.1, 0)),
        ({}, 40, (20, 0.2, 3)),
        ({"r_drop": 0}, 44, (40, 0.3, 0)),
        ({"dropout": 0.1}, 40, (40, 0.1, 0)),
        ({"preset": "tiny"}, 44, (40, 0.3, 0)),
    ],
)
def test_planned_regularization_is_paid_for_with_steps(
    create_context, options, affordable_epochs, expected
):
    data = create_context().data
    size_plan = SizePlan(
        corpus=CorpusSize(pairs=300, bytes=9000),
        architecture=ARCHITECTURES["transformer"],
        vocab_size=9,
        batch_tokens=10,
    )
    steps_per_epoch = data.corpora[0].target_token_count / 10
    arguments = size_plan, TrainOptions(**options), data, Runtime(device="cpu")
    plan = create_plan(*arguments, affordable_epochs * steps_per_epoch)
    assert (round(plan.steps / steps_per_epoch), plan.dropout, plan.r_drop) == expected
    probe_plan = planning.create_probe_plan(*arguments)
    assert (probe_plan.dropout, probe_plan.r_drop) == (options.get("dropout", 0), 0)


@pytest.mark.parametrize(
    ("shape", "affordable_epochs", "expected_rows"),
    [({}, 5, 64), ({}, 9, 0), ({"bigram_rows": 64}, 9, 64)],
)
def test_planned_bigram_embeddings_are_dropped_if_the_probe_allows_many_epochs(
    create_context, shape, affordable_epochs, expected_rows
):
    data = create_context().data
    size_plan = SizePlan(
        corpus=CorpusSize(pairs=300, bytes=9000),
        architecture=PRESETS["tiny"].with_updates(bigram_rows=64),
        vocab_size=9,
        batch_tokens=10,
    )
    max_steps = affordable_epochs * data.corpora[0].target_token_count / 10
    plan = create_plan(size_plan, TrainOptions(shape=shape), data, Runtime(device="cpu"), max_steps)
    assert plan.architecture.bigram_rows == expected_rows
