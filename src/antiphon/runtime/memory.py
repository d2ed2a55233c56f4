"""Allocator settings, and the free memory of a device."""

import ctypes
import platform
from collections.abc import Iterator
from pathlib import Path

# The largest M_MMAP_THRESHOLD that every glibc accepts. Larger buffers are unmapped when freed.
_MAX_REUSED_BYTES = 32 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_PROCESS_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The memory limit's file for each controller name. In cgroup v2 the name is empty.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def configure_allocator() -> None:
    """Make glibc reuse freed buffers up to `_MAX_REUSED_BYTES`, to avoid repeated page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_MMAP_THRESHOLD, _MAX_REUSED_BYTES)


def get_free_bytes(device: str) -> int:
    """Return the bytes that can still be allocated on `device`, within any cgroup limit."""
    if device != "cpu":
        import torch

        return torch.cuda.mem_get_info(device)[0]
    import psutil

    resident_bytes = psutil.Process().memory_info().rss
    remaining_bytes = (limit - resident_bytes for limit in _read_cgroup_limits())
    return min([psutil.virtual_memory().available, *remaining_bytes])


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits, in bytes, that a container or a Slurm job puts on this process."""
    for line in _PROCESS_CGROUPS.read_text().splitlines() if _PROCESS_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in _LIMIT_FILES:
            leaf = Path(name.lstrip("/"))
            for cgroup in (leaf, *leaf.parents):
                path = _CGROUP_ROOT / controller / cgroup / _LIMIT_FILES[controller]
                if path.exists() and (limit := path.read_text().strip()).isdigit():
                    yield int(limit)
