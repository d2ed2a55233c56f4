"""Running a training task on several ranks, started either by torchrun or by this module.

Rank 0 runs the stages as a single process would. Other ranks wait for it to broadcast tasks.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pydantic import InstanceOf
from torch import distributed

from antiphon.errors import AntiphonError
from antiphon.progress import suppress_warnings
from antiphon.runtime.config import Runtime, count_available_cores
from antiphon.runtime.devices import DeviceGroup, get_devices
from antiphon.training.distributed import Communicator, DistributedCommunicator, RankLostError
from antiphon.training.shared_memory import SharedMemoryCommunicator, open_channels
from antiphon.workflow.executors.local import exit_with_parent

# With fewer tokens of each batch, a GPU would mostly wait for communication.
_MIN_TOKENS_PER_GPU = 2000


class TorchrunRuntime(Runtime):
    """Rank 0's runtime under torchrun, with its connection to the ranks that wait for tasks."""

    communicator: InstanceOf[DistributedCommunicator]


def get_world_size(runtime: Runtime) -> int:
    """Return the number of ranks that `runtime` can train on."""
    if isinstance(runtime, TorchrunRuntime):
        return runtime.communicator.world_size
    return len(get_devices(runtime))


def run_distributed[Result](
    task: Callable[[Communicator, Runtime], Result], runtime: Runtime, batch_tokens: int
) -> Result:
    """Call the picklable `task` on every rank, and return rank 0's result.

    Outside torchrun, start one process for each further device of `runtime`, using no more GPUs
    than leaves each `_MIN_TOKENS_PER_GPU` of `batch_tokens`.
    """
    devices = get_devices(runtime)
    if devices[0] != "cpu":
        devices = devices[: max(1, batch_tokens // _MIN_TOKENS_PER_GPU)]
    thread_count = max(1, runtime.thread_count // len(devices))
    if isinstance(runtime, DeviceGroup):
        thread_count = runtime.threads_per_device or thread_count
    main_runtime, *worker_runtimes = (
        Runtime(device=device, threads=thread_count, precision=runtime.precision)
        for device in devices
    )
    with ExitStack() as stack:
        if isinstance(runtime, TorchrunRuntime):
            communicator = runtime.communicator
        elif worker_runtimes:
            communicator = stack.enter_context(_spawn_workers(main_runtime, worker_runtimes))
        else:
            return task(Communicator(), main_runtime)
        communicator.broadcast_object(task)
        return task(communicator, main_runtime)


def run_on_main_rank(main: Callable[[Runtime], None], runtime: Runtime) -> None:
    """Call `main`, or serve its tasks if torchrun started this process with a rank above 0.

    `main` must pass the runtime that it receives on to `run_distributed`, within this process.
    """
    if not distributed.is_torchelastic_launched():
        return main(runtime)
    exit_with_parent(os.getppid())
    runtime = _get_local_runtime(runtime)
    store, rank, world_size = next(distributed.rendezvous("env://"))
    communicator = DistributedCommunicator(store, rank, world_size, runtime.device)
    if rank:
        return _serve_tasks(communicator, runtime)
    try:
        main(TorchrunRuntime(**runtime.to_keywords(), communicator=communicator))
        communicator.broadcast_object(None)
    finally:
        communicator.close()


def _get_local_runtime(runtime: Runtime) -> Runtime:
    """Return the device and thread count of this torchrun process."""
    local_rank, process_count = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    devices = get_devices(runtime)
    if devices != ["cpu"] and process_count > len(devices):
        raise AntiphonError(
            f"torchrun started {process_count} processes on this machine, each of which needs a "
            f"GPU, but found only {', '.join(devices)}. "
            "Lower --nproc-per-node, or add --device cpu."
        )
    thread_count = runtime.threads or max(1, count_available_cores() // process_count)
    return runtime.with_updates(device=devices[local_rank % len(devices)], threads=thread_count)


def _serve_tasks(communicator: DistributedCommunicator, runtime: Runtime) -> None:
    """Run the tasks that rank 0 broadcasts, until it broadcasts None.

    Return normally after an error too, or torchrun would kill rank 0 before it reported the error.
    """
    try:
        with suppress_warnings(), suppress(RankLostError):
            while task := communicator.broadcast_object(None):
                task(communicator, runtime)
    except (AntiphonError, OSError) as error:
        communicator.report_error(str(error))
    finally:
        communicator.close()


@contextmanager
def _spawn_workers(
    main_runtime: Runtime, worker_runtimes: list[Runtime]
) -> Iterator[DistributedCommunicator]:
    """Start a process for each of `worker_runtimes`, and yield rank 0's communicator."""
    # All ranks are on this machine, so they listen only on the loopback interface.
    for backend in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{backend}_SOCKET_IFNAME", socket.if_indextoname(1))
    # Workers unpickle this process's functions, so they need the same module search path.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    world_size = len(worker_runtimes) + 1
    with ExitStack() as stack:
        store_path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/store"
        inherited, is_on_cpu = stack.enter_context(ExitStack()), main_runtime.device == "cpu"
        channels = open_channels(inherited, world_size) if is_on_cpu else [[]] * world_size
        workers = []
        for rank, runtime in enumerate(worker_runtimes, 1):
            arguments = (os.getpid(), store_path, rank, world_size, runtime.model_dump_json())
            command = [sys.executable, "-P", "-m", __name__, *map(str, arguments)]
            command += map(str, channels[rank])
            # A separate process group keeps Ctrl-C from the worker; rank 0 handles it.
            process = subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                env=environment,
                process_group=0,
                pass_fds=channels[rank],
            )
            workers.append(stack.enter_context(process))
            stack.callback(process.kill)
        if not all(process.stdout and process.stdout.readline() for process in workers):
            raise AntiphonError("A training process exited during startup. Rerun the command.")
        communicator = _connect_ranks(store_path, 0, world_size, main_runtime, channels[0])
        stack.callback(communicator.close)
        inherited.close()
        yield communicator


def _connect_ranks(
    store_path: str, rank: int, world_size: int, runtime: Runtime, file_descriptors: list[int]
) -> DistributedCommunicator:
    store = distributed.FileStore(store_path, -1)
    if file_descriptors:
        return SharedMemoryCommunicator(store, rank, world_size, file_descriptors)
    return DistributedCommunicator(store, rank, world_size, runtime.device)


def _run_worker(
    parent_pid: str, store_path: str, rank: str, world_size: str, runtime_json: str, *files: str
) -> None:
    exit_with_parent(int(parent_pid))
    # Slurm signals every process of a job, and rank 0 needs all ranks to save a checkpoint.
    for signal_number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(signal_number, signal.SIG_IGN)
    runtime = Runtime.model_validate_json(runtime_json)
    print("ready", flush=True)
    descriptors = list(map(int, files))
    communicator = _connect_ranks(store_path, int(rank), int(world_size), runtime, descriptors)
    _serve_tasks(communicator, runtime)


if __name__ == "__main__":
    _run_worker(*sys.argv[1:])
