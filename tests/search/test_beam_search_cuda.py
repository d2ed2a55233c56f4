"""CUDA search and scoring against the host's. The CPU runs emulate graphs and cover no GPU code."""

import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import torch
from fake_cuda_graph import FakeCudaGraph, install_fake_cuda
from fixtures import ARCHITECTURES, create_random_model, generate_toy_pairs

from antiphon.nn.backends import BACKENDS, apply_backend
from antiphon.nn.cuda import graphs as graphs_module
from antiphon.nn.cuda import row_packing
from antiphon.nn.cuda.graphs import Workspace
from antiphon.search.beam_search_cuda import MAX_CUDA_BEAM_SIZE, CudaBeam
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

SOURCES = [source for source, _ in generate_toy_pairs(40)]
OPTIONS = SearchOptions(beam_size=3)
TOKENIZERS = create_random_model().source_tokenizer, create_random_model().target_tokenizer


def create_models(names, **config):
    config = {"tokenizers": TOKENIZERS, "length_ratio": 0.5, **config}
    return [
        create_random_model(seed, ARCHITECTURES[name], **config) for seed, name in enumerate(names)
    ]


def create_mixed_models(**config):
    """Return every architecture, with three decoder prefix lengths and two source prefixes."""
    models = create_models(ARCHITECTURES, **config)
    models[1].config = models[1].config.with_updates(decoder_prefix=(0, 5), source_prefix=(3, 4))
    models[3].config = models[3].config.with_updates(decoder_prefix=(0, 6, 7))
    return models


def create_cuda_ensemble(models, device="cpu", dtype=torch.float32):
    models = copy.deepcopy(models)
    precision = str(dtype).removeprefix("torch.")
    with patch.dict(BACKENDS, cpu=BACKENDS["cuda"], meta=BACKENDS["cuda"]):
        for model in models:
            apply_backend(model.network, device, precision, training=False)
    ensemble = Ensemble(models)
    assert ensemble.cuda_search
    return ensemble


@pytest.fixture
def graphs(monkeypatch):
    monkeypatch.setattr(graphs_module, "_workspaces", weakref.WeakValueDictionary())
    return install_fake_cuda(monkeypatch)


@pytest.fixture(
    params=["cpu", *(pytest.param(f"cuda:{n}", marks=pytest.mark.gpu) for n in range(2))]
)
def device(request):
    if request.param == "cpu":
        request.getfixturevalue("graphs")
    elif int(request.param[5:]) >= torch.cuda.device_count():
        pytest.skip(f"there is no GPU {request.param}")
    return request.param


def assert_same(results, expected):
    def get_tokens(nbest_lists):
        return [
            [(hypothesis.tokens, hypothesis.truncated) for hypothesis in nbest]
            for nbest in nbest_lists
        ]

    def get_scores(nbest_lists):
        return [
            x
            for nbest in nbest_lists
            for hypothesis in nbest
            for x in (hypothesis.score, hypothesis.log_probability)
        ]

    assert get_tokens(results) == get_tokens(expected)
    assert get_scores(results) == pytest.approx(get_scores(expected), abs=3e-4)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_matches_host_across_graph_replays(name, device):
    models = create_models([name])
    host, gpu = Ensemble(models), create_cuda_ensemble(models, device)
    for sources in (SOURCES[:7], SOURCES[7:12]):
        assert_same(gpu.search(sources, OPTIONS), host.search(sources, OPTIONS))


@pytest.mark.parametrize("right_to_left", [False, True])
def test_mixed_ensemble_matches_host_search_and_scores(right_to_left, device):
    models = create_mixed_models(right_to_left=right_to_left)
    host, gpu = Ensemble(models), create_cuda_ensemble(models, device)
    nbest_lists = host.search(SOURCES[:3], OPTIONS)
    assert_same(gpu.search(SOURCES[:3], OPTIONS), nbest_lists)
    pairs = [
        (source, hypothesis)
        for source, results in zip(SOURCES, nbest_lists, strict=False)
        for hypothesis in results
    ]
    forced = gpu.score_tokens(
        [source for source, _ in pairs], [hypothesis.tokens for _, hypothesis in pairs]
    )
    assert forced == pytest.approx(
        [hypothesis.log_probability for _, hypothesis in pairs], abs=3e-4
    )


@pytest.mark.parametrize(
    ("eos_bias", "options"),
    [
        (50, SearchOptions(beam_size=12, length_penalty=0)),  # never empty
        (-50, SearchOptions(beam_size=2)),  # every sentence reaches its maximum length
        (1, SearchOptions(beam_size=5, length_penalty=0.6)),  # hypotheses finish at different steps
        (2, SearchOptions(beam_size=1)),
        (0, SearchOptions(beam_size=20)),  # wider than the vocabulary
        (0, SearchOptions(sampling_top_k=4, seed=3)),
        (-50, SearchOptions(sampling_top_k=100)),
    ],
)
def test_beam_edge_cases_match_host(eos_bias, options, device):
    (model,) = create_models(["transformer"])
    model.network.output.bias[model.target_tokenizer.eos_id] = eos_bias
    model.network.output.bias[model.target_tokenizer.suppressed_ids] = 10
    results = create_cuda_ensemble([model], device).search(SOURCES[:6], options)
    assert_same(results, Ensemble([model]).search(SOURCES[:6], options))


def test_beam_wider_than_output_space_has_no_duplicates(device):
    (model,) = create_models(
        ["transformer"], tokenizers=(TOKENIZERS[0], WhitespaceTokenizer(["a"])), length_ratio=0
    )
    (results,) = create_cuda_ensemble([model], device).search(
        SOURCES[:1], SearchOptions(beam_size=16)
    )
    assert sorted(hypothesis.tokens for hypothesis in results) == [
        [2] * n + [0] for n in range(1, 11)
    ]


@pytest.mark.parametrize("name", ["t5-like", "marian-like", "bahdanau"])
def test_result_is_independent_of_attention_window(name, device):
    (model,) = create_models([name], decoder_prefix=(0, 5))
    model.network.output.bias[model.target_tokenizer.eos_id] = -50
    gpu, sources = create_cuda_ensemble([model], device), [SOURCES[0], "ka mi to " * 17]
    batched = gpu.search(sources, OPTIONS)
    assert len(batched[1][0].tokens) > 33
    assert_same(batched, Ensemble([model]).search(sources, OPTIONS))
    assert_same(gpu.search(sources[:1], OPTIONS), batched[:1])


def test_ensembles_and_threads_use_one_workspace(device):
    members = [
        [create_random_model(seed, tokenizers=TOKENIZERS, length_ratio=0)] for seed in (1, 2)
    ]
    gpus = [create_cuda_ensemble(models, device) for models in members]
    assert gpus[0].cuda_search.workspace is gpus[1].cuda_search.workspace
    jobs = [
        (n % 2, SOURCES[n : n + batch_size])
        for n, batch_size in enumerate([1, 1, 4, 2, 1, 1, 3, 2])
    ]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda job: gpus[job[0]].search(job[1], OPTIONS), jobs))
    for (index, sources), results in zip(jobs, outputs, strict=True):
        assert_same(results, Ensemble(members[index]).search(sources, OPTIONS))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_scores_are_close_to_float32(dtype, device):
    models = create_mixed_models(length_ratio=0)
    gpu = create_cuda_ensemble(models, device, dtype)
    best = [results[0] for results in gpu.search(SOURCES[:2], SearchOptions(beam_size=2))]
    targets = [hypothesis.tokens for hypothesis in best]
    expected = pytest.approx(Ensemble(models).score_tokens(SOURCES[:2], targets), rel=0.03)
    assert [hypothesis.log_probability for hypothesis in best] == expected
    assert gpu.score_tokens(SOURCES[:2], targets) == expected


def test_similar_batches_reuse_one_graph_with_few_synchronizations(graphs, monkeypatch):
    (model,), synchronizations, original = (
        create_models(["transformer"], length_ratio=0),
        [],
        CudaBeam.count_remaining_slots,
    )
    model.network.output.bias[model.target_tokenizer.eos_id] = -50
    monkeypatch.setattr(
        CudaBeam,
        "count_remaining_slots",
        lambda *arguments: synchronizations.append(1) or original(*arguments),
    )
    gpu = create_cuda_ensemble([model])
    for sources in (SOURCES[:3], SOURCES[3:7]):
        gpu.search(sources, OPTIONS)
    (graph,) = graphs
    assert graph.replays > 11  # more steps than one batch has
    assert len(synchronizations) < graph.replays * 0.6


@pytest.mark.parametrize("options", [SearchOptions(beam_size=4), SearchOptions(sampling_top_k=20)])
def test_packed_rows_match_host_and_follow_the_active_count(options, device, monkeypatch):
    monkeypatch.setattr(row_packing, "_MIN_ROW_COUNT", 1)
    models, row_counts, advance = create_mixed_models(), [], CudaBeam.advance

    def record_row_count(beam, log_prob_sums, model_count):
        row_counts.append(len(log_prob_sums))
        return advance(beam, log_prob_sums, model_count)

    monkeypatch.setattr(CudaBeam, "advance", record_row_count)
    for model in models:
        model.network.output.bias[model.target_tokenizer.eos_id] = 1
    results = create_cuda_ensemble(models, device).search(SOURCES[:7], options)
    assert_same(results, Ensemble(models).search(SOURCES[:7], options))
    assert len(set(row_counts)) >= 3


@pytest.mark.parametrize("slot_count", [1, 5, 16, 40, 1280, 2048])
def test_row_counts_are_sufficient_and_few(slot_count):
    row_counts = [row_packing.round_up_row_count(n, slot_count) for n in range(slot_count + 1)]
    assert all(n <= row_count <= slot_count for n, row_count in enumerate(row_counts))
    assert len(set(row_counts)) <= (8 if slot_count > 16 else 1)


def test_search_stops_when_all_hypotheses_finish(graphs):
    (model,) = create_models(["transformer"], length_ratio=9)
    model.network.output.bias[model.target_tokenizer.eos_id] = 50
    create_cuda_ensemble([model]).search(SOURCES[:3], OPTIONS)
    (graph,) = graphs
    assert graph.replays < 10  # the maximum length is at least 28


@pytest.mark.parametrize("options", [OPTIONS, SearchOptions(sampling_top_k=3)])
def test_step_reads_no_host_tensors(options, graphs, monkeypatch):
    """The meta device has shapes and no values, so any read from it fails."""
    return_values = iter([1, 0])
    monkeypatch.setattr("antiphon.search.beam_search_cuda._SYNC_INTERVAL", 1)
    monkeypatch.setattr(row_packing, "_MIN_ROW_COUNT", 1)
    monkeypatch.setattr(CudaBeam, "count_remaining_slots", lambda beam, length: next(return_values))
    monkeypatch.setattr(CudaBeam, "collect_hypotheses", lambda beam: [[]] * 3)
    create_cuda_ensemble(create_mixed_models(), "meta").search(SOURCES[:3], options)
    (graph,) = graphs
    # A scalar argument is passed to its kernel by value.
    assert {tensor.device.type for tensor in graph.get_tensors() if tensor.dim()} == {"meta"}


def test_memory_is_bounded(monkeypatch, graphs):
    install_fake_cuda(monkeypatch, memory=2 << 20)
    monkeypatch.setattr(graphs_module, "_MAX_GRAPHS", 2)
    models = create_models(["transformer"], length_ratio=0)
    gpu = create_cuda_ensemble(models)
    workspace = gpu.cuda_search.workspace
    assert gpu.cuda_search.get_batch_size(10, OPTIONS) == 4
    for batch_size in (1, 2, 11):
        assert_same(
            gpu.search(SOURCES[:batch_size], OPTIONS),
            Ensemble(models).search(SOURCES[:batch_size], OPTIONS),
        )
        assert len(workspace._graphs) <= 2
    assert sum(map(len, workspace._buffers.values())) <= workspace.total_memory / 4
    workspace = weakref.ref(workspace)
    del gpu
    gc.collect(0)
    assert workspace() is None


def test_beam_over_cuda_limit_uses_host_loop(device):
    models, options = (
        create_models(["transformer"]),
        SearchOptions(beam_size=MAX_CUDA_BEAM_SIZE + 1),
    )
    gpu = create_cuda_ensemble(models, device)
    gpu.cuda_search.search = None
    results = gpu.search(SOURCES[:1], options)
    assert_same([results[0][:5]], [Ensemble(models).search(SOURCES[:1], options)[0][:5]])


def test_multi_batch_scoring_keeps_order(device, monkeypatch):
    monkeypatch.setattr("antiphon.search.ensemble._MAX_CUDA_TOKENS", 40)
    monkeypatch.setattr("antiphon.search.scoring._MAX_LOGITS_PER_CHUNK", 100)
    models, sources = create_models(["transformer", "t5-like"]), SOURCES[:4] * 3
    targets = models[0].encode_targets(
        [target for _, target in generate_toy_pairs(11, seed=1)] + [""]
    )
    gpu = create_cuda_ensemble(models, device)
    expected = Ensemble(models).score_tokens(sources, targets)
    assert gpu.score_tokens(sources, targets) == pytest.approx(expected, abs=3e-4)
    assert gpu.score_tokens([], []) == gpu.search([], OPTIONS) == []


@pytest.mark.gpu
def test_graph_replay_does_not_synchronize(monkeypatch):
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    gpu, run = create_cuda_ensemble(create_mixed_models(), "cuda"), Workspace.run_graphed
    expected = gpu.search(SOURCES[:4], OPTIONS)

    @contextmanager
    def forbid_synchronization():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Workspace, "run_graphed", forbid_synchronization()(run))
    assert_same(gpu.search(SOURCES[:4], OPTIONS), expected)


def test_fake_graph_rejects_synchronization_and_freezes_scalars():
    counter, steps = torch.zeros(1), [1]
    for synchronize in (
        counter.item,
        counter.nonzero,
        lambda: bool(counter),
        lambda: torch.tensor([1]),
    ):
        with pytest.raises(AssertionError), FakeCudaGraph():
            synchronize()
    with FakeCudaGraph() as graph:
        counter += steps[0]
    graph.undo_writes()
    steps[0] = 100
    graph.replay()
    graph.replay()
    assert counter.item() == 2
