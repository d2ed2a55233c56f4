"""Allocation of a machine's cores or GPUs to workers."""

from collections.abc import Sequence
from typing import Self

from antiphon.runtime.config import Runtime


class DeviceGroup(Runtime):
    """A worker with several devices. Training uses all of them; other stages use `device`."""

    devices: tuple[str, ...]
    threads_per_device: int | None = None
    """In training. By default, the devices divide `threads` among them."""

    @classmethod
    def from_devices(cls, runtime: Runtime, devices: Sequence[str]) -> Self:
        """Return `runtime` with `devices`, the first of which becomes its `device`."""
        return cls.parse(runtime.to_keywords() | {"device": devices[0], "devices": devices})


def get_devices(runtime: Runtime) -> list[str]:
    """Return the devices that `runtime` may train on. "cuda" without an index means every GPU."""
    import torch

    if isinstance(runtime, DeviceGroup):
        return list(runtime.devices)
    if (device := runtime.resolve_device()) == "cuda":
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [device]


def get_rank_runtime(runtime: Runtime) -> Runtime:
    """Return the runtime for which training on `runtime` is planned."""
    if isinstance(runtime, DeviceGroup) and runtime.threads_per_device:
        return runtime.with_updates(threads=runtime.threads_per_device)
    return runtime


def get_decoding_runtime(runtime: Runtime) -> Runtime:
    """Return `runtime` with the threads of all pooled workers, some of which are usually idle.

    This applies only to int8, whose threads run separate batches and do not spin-wait.
    """
    if not (isinstance(runtime, DeviceGroup) and runtime.threads_per_device):
        return runtime
    thread_count = runtime.threads_per_device * len(runtime.devices)
    is_int8 = runtime.resolve_inference_precision() == "int8"
    return runtime.with_updates(threads=thread_count) if is_int8 else runtime


def is_pooled(runtime: Runtime) -> bool:
    """Return whether `runtime` is a result of `pool_devices`."""
    return isinstance(runtime, DeviceGroup) and runtime.threads_per_device is not None


def pool_devices(worker: Runtime, workers: Sequence[Runtime]) -> Runtime:
    """Return `worker`, changed to train on the devices of all `workers`."""
    if len(workers) == 1:
        return worker
    devices = [device for member in workers for device in get_devices(member)]
    thread_count = max(1, workers[0].thread_count // len(get_devices(workers[0])))
    group = {"devices": devices, "threads_per_device": thread_count}
    return DeviceGroup.parse(worker.to_keywords() | group)


def allocate_devices(runtime: Runtime, max_workers: int) -> list[Runtime]:
    """Divide `runtime`'s devices and threads equally among up to `max_workers` workers."""
    # Reject an unsupported precision before any stage runs.
    runtime.resolve_training_precision()
    runtime.resolve_inference_precision()
    devices, thread_count = get_devices(runtime), runtime.thread_count
    if devices == ["cpu"]:
        # Small models scale poorly with threads, so prefer more workers to more threads.
        devices = ["cpu"] * min(max_workers, thread_count)
    # Allocations are equal because all models use one throughput measurement and one plan.
    worker_count = min(max_workers, len(devices))
    group_size = len(devices) // worker_count
    worker = runtime.with_updates(threads=max(1, thread_count // worker_count))
    if group_size == 1:
        return [worker.with_updates(device=device) for device in devices[:worker_count]]
    return [
        DeviceGroup.from_devices(worker, devices[start : start + group_size])
        for start in range(0, worker_count * group_size, group_size)
    ]
