"""Data-parallel training, on ranks that share a CPU."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial

import psutil
import pytest
import torch
from fixtures import LANGUAGES, SET_FLAGS, SETTINGS, write_toy_corpus
from safetensors.torch import load_file

from antiphon.errors import AntiphonError
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.train import train_model
from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import DeviceGroup
from antiphon.training.distributed import DistributedCommunicator
from antiphon.training.launcher import TorchrunRuntime, run_distributed

TWO_CORES = DeviceGroup.from_devices(Runtime(threads=2, precision="float32"), ["cpu", "cpu"])


@pytest.fixture
def corpora(tmp_path):
    return write_toy_corpus(tmp_path / "train", 400), write_toy_corpus(tmp_path / "dev", 30, 1)


def load_weights(model):
    return load_file(model / "weights.safetensors")


def assert_weights_close(first, second, tolerance=2e-4):
    torch.testing.assert_close(
        load_weights(first), load_weights(second), atol=tolerance, rtol=tolerance
    )


@pytest.mark.parametrize(
    ("devices", "tolerance"),
    [
        (["cpu", "cpu"], 2e-4),
        pytest.param(["cuda:0", "cuda:1"], 5e-3, marks=pytest.mark.gpu),
    ],
)
def test_two_ranks_match_one_with_the_same_batch(
    devices, tolerance, corpora, tmp_path, monkeypatch, capfd
):
    if devices[0] != "cpu" and torch.cuda.device_count() < 2:
        pytest.skip("requires two GPUs")
    monkeypatch.setattr("antiphon.training.launcher._MIN_TOKENS_PER_GPU", 1)
    settings = ["training.steps=10", "training.shape.bigram_rows=100", "data.clean=false"]
    recipe = read_recipe("default", [*SETTINGS, *settings])
    runtime = Runtime(device=devices[0], threads=1, precision="float32")
    for name, run_runtime in (
        ("one", runtime),
        ("two", DeviceGroup.from_devices(runtime, devices)),
    ):
        train_model(recipe, LANGUAGES, [corpora[0]], corpora[1], tmp_path / name, run_runtime)
    assert_weights_close(tmp_path / "one", tmp_path / "two", tolerance)
    assert not load_weights(tmp_path / "one")["output.bias"].equal(
        load_weights(tmp_path / "two")["output.bias"]
    ), "different rounding shows that the batch was split"
    assert not list_worker_processes()


def list_worker_processes():
    children = psutil.Process().children()
    running = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if "antiphon.training.launcher" in child.cmdline()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("raise OSError('no such corpus')", "Rank 1: no such corpus"),
        ("import os; os._exit(9)", "training process was killed"),
    ],
)
def test_worker_error_is_raised_on_rank_zero(statement, message, tmp_path, monkeypatch, capfd):
    (tmp_path / "failing_task.py").write_text(
        "def run_task(statement, communicator, runtime):\n"
        "    if communicator.rank:\n"
        "        exec(statement)\n"
        "    communicator.all_reduce_sum(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "failing_task", raising=False)
    with pytest.raises(AntiphonError, match=message):
        run_distributed(partial(__import__("failing_task").run_task, statement), TWO_CORES, 1)
    assert not list_worker_processes()
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def arguments(corpora):
    data = ["--train", corpora[0], "--dev", corpora[1]]
    runtime_flags = ["--device", "cpu", "--threads", 1, "--precision", "float32"]
    return ["train", "--from", "xx", "--to", "yy", *data, *SET_FLAGS, *runtime_flags]


def test_training_tasks_can_be_broadcast_under_torchrun(arguments, tmp_path, antiphon, monkeypatch):
    def run_as_only_rank(main, runtime):
        communicator = DistributedCommunicator(torch.distributed.HashStore(), 0, 1, "cpu")
        with closing(communicator):
            main(TorchrunRuntime(**runtime.to_keywords(), communicator=communicator))

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    monkeypatch.setattr("antiphon.recipes.train.run_on_main_rank", run_as_only_rank)
    run = antiphon(*arguments, "--steps", 2, "--out", tmp_path / "model")
    assert run.code == 0 and load_weights(tmp_path / "model"), run.err


def start_torchrun(*program):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launch = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    return subprocess.Popen(
        [sys.executable, "-m", "torch.distributed.run", *map(str, [*launch, *program])],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.slow
def test_torchrun_resumes_exactly_after_a_rank_is_killed(arguments, tmp_path, antiphon):
    arguments = [*arguments, "--set", "training.dropout=0.1", "--steps", 80, "--out"]
    (script := tmp_path / "save_often.py").write_text(
        "from antiphon.training import trainer; trainer._CHECKPOINT_SECONDS = 0\n"
        "from antiphon.cli.main import main; main()"
    )
    with start_torchrun(script, *arguments, tmp_path / "killed") as run:
        while run.poll() is None and not any(
            "Step 30 " in log.read_text() for log in tmp_path.glob("killed.partial/train*/log.txt")
        ):
            time.sleep(0.01)
        ranks = psutil.Process(run.pid).children()
        next(rank for rank in ranks if rank.environ()["RANK"] == "1").send_signal(signal.SIGKILL)
        run.communicate(timeout=60)
    assert run.returncode and not any(rank.is_running() for rank in ranks)
    stderr = {
        name: start_torchrun("-m", "antiphon", *arguments, tmp_path / name).communicate(
            timeout=200
        )[1]
        for name in ("killed", "uninterrupted")
    }
    assert stderr["killed"].count("Resuming at step") == 1
    assert (
        stderr["uninterrupted"].count("Dev BLEU")
        == stderr["uninterrupted"].count("2 processes")
        == 1
    )
    assert_weights_close(tmp_path / "killed", tmp_path / "uninterrupted", tolerance=0)


@pytest.fixture
def node_prefixes():
    """Yield the command prefixes of two network namespaces that can reach only each other."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("requires util-linux and iproute2")
    with ExitStack() as stack:
        pids = []
        for _ in range(2):
            # The namespace exists until this process's standard input is closed.
            command = ["unshare", "--net", "sh", "-c", "echo ready; read line"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if not stack.enter_context(process).stdout.readline():
                pytest.skip("network namespaces are not permitted")
            pids.append(process.pid)
        prefixes = [["nsenter", f"--net=/proc/{pid}/ns/net"] for pid in pids]
        link = f"ip link add name veth0 type veth peer name veth0 netns {pids[1]}"
        if subprocess.run([*prefixes[0], *link.split()]).returncode:
            pytest.skip("veth devices are not available")
        for index, prefix in enumerate(prefixes, 1):
            setup = f"address add 192.0.2.{index}/24 dev veth0\nlink set veth0 up\nlink set lo up\n"
            subprocess.run([*prefix, "ip", "-batch", "-"], input=setup, text=True, check=True)
        yield prefixes


@pytest.mark.slow
def test_torchrun_across_network_namespaces_equals_one_node(node_prefixes, arguments, tmp_path):
    arguments = [*arguments, "--set", "training.dropout=0.1", "--steps", 20, "--out"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "veth0", "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        nodes = []
        for rank, prefix in enumerate(node_prefixes):
            launch = ["--nnodes", 2, "--node-rank", rank, "--master-addr", "192.0.2.1"]
            program = ["-m", "antiphon", *arguments, tmp_path / "two_nodes"]
            command = [*prefix, sys.executable, "-m", "torch.distributed.run", *launch, *program]
            node = subprocess.Popen(
                list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True
            )
            nodes.append(stack.enter_context(node))
            stack.callback(node.terminate)
        logs = [node.communicate(timeout=400)[1] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], "\n".join(logs)
    assert "2 processes" in logs[0] and "Dev BLEU" not in logs[1]
    start_torchrun("-m", "antiphon", *arguments, tmp_path / "one_node").communicate(timeout=400)
    assert_weights_close(tmp_path / "two_nodes", tmp_path / "one_node", tolerance=0)


@pytest.mark.slow
def test_torchrun_reports_an_error_once_and_stops_all_ranks(arguments, tmp_path):
    diverging_flags = [
        "--set",
        "training.learning_rate=1e6",
        "--steps",
        20,
        "--out",
        tmp_path / "model",
    ]
    with start_torchrun("-m", "antiphon", *arguments, *diverging_flags) as run:
        stderr = run.communicate(timeout=200)[1]
    assert run.returncode and stderr.count("Error: Training diverged") == 1
    # torchrun reports any failure with a traceback of its own, but none passes through our code.
    assert "antiphon/" not in stderr
