"""A system that loads one ensemble at a time."""

import gc
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from fixtures import LANGUAGES, generate_toy_pairs, save_random_model

from antiphon import AntiphonError, load
from antiphon.files import write_lines
from antiphon.runtime import memory
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.system import offloading
from antiphon.system.combination import combine_models

SOURCES = [*(source for source, _ in generate_toy_pairs(6)), "ka <b>mi</b> %s to"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("offloading")
    forward = [save_random_model(root / f"forward-{seed}", seed=seed) for seed in (1, 2)]
    backward = [save_random_model(root / "backward", seed=3, right_to_left=True)]
    reverse = [save_random_model(root / "reverse", seed=4, languages=LANGUAGES[::-1])]
    combine_models([forward, backward], {"T2S": reverse}, SearchOptions(beam_size=2)).save(
        root / "system"
    )
    return root / "system"


@pytest.fixture(autouse=True)
def freeze_gc():
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def loads(monkeypatch):
    """The number of networks in memory at the start of each `Ensemble.load`."""
    results, alive, original = [], weakref.WeakSet(), Ensemble.load

    def record_load(paths, runtime):
        results.append(len(alive))
        ensemble = original(paths, runtime)
        alive.update(model.network for model in ensemble.models)
        return ensemble

    monkeypatch.setattr(Ensemble, "load", record_load)
    return results


def test_threads_get_equal_results_with_one_ensemble_loaded(directory, loads):
    system = load(directory, threads=1, swap=True)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(system.candidates, [SOURCES, SOURCES[:2], SOURCES[2:]]))
    assert len(loads) > 3 and not any(loads)
    expected = load(directory, threads=1, swap=False).candidates(SOURCES)
    assert results == [expected, expected[:2], expected[2:]]


def test_file_is_one_chunk_regardless_of_read_size(
    directory, loads, antiphon, tmp_path, monkeypatch
):
    monkeypatch.setattr("antiphon.files.reading._CHUNK_BYTES", 16)
    write_lines(tmp_path / "in", (source for source, _ in generate_toy_pairs(40)))
    assert len(antiphon("translate", directory, "--swap", "--input", tmp_path / "in").lines) == 40
    assert len(loads) == 3 + 4  # 3 to validate, 3 for the chunk, and the first again to align


def test_default_offloads_only_when_memory_is_short(directory, monkeypatch, caplog):
    assert not load(directory).is_offloaded
    monkeypatch.setattr(offloading, "get_free_bytes", lambda device: 100_000)
    assert load(directory).is_offloaded and "one ensemble is loaded at a time" in caplog.text
    assert (
        not load(directory, swap=False).is_offloaded and not load(directory / "L2R-1").is_offloaded
    )


def test_corrupt_model_is_reported_at_load(directory, tmp_path):
    copy = shutil.copytree(directory, tmp_path / "system")
    (copy / "T2S-1" / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(AntiphonError, match="T2S-1"):
        load(copy, swap=True)


def test_wide_beam_reduces_chunk_size(directory):
    system = load(directory)
    assert (system.get_chunk_size(), system.get_chunk_size(1000)) == (4000, 200)


@pytest.mark.parametrize(
    ("cgroup_entry", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_free_bytes_respects_cgroup_limit(cgroup_entry, file, tmp_path, monkeypatch):
    limit = psutil.Process().memory_info().rss + 50_000_000
    write_lines(tmp_path / "cgroup", ["1:cpu:/", cgroup_entry])
    write_lines(tmp_path / file, [limit])
    write_lines(tmp_path / "job/step/memory.max", ["max"])
    monkeypatch.setattr(memory, "_PROCESS_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.get_free_bytes("cpu") == pytest.approx(50_000_000, rel=0.2)
