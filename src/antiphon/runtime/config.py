"""The device, thread count and precision that networks run with."""

import os
from typing import Any, Literal

from pydantic import Field

from antiphon.errors import AntiphonError
from antiphon.options import Options

Precision = Literal["int8", "float32", "bfloat16", "float16"]


class Runtime(Options):
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """cpu, cuda or cuda:N. By default a GPU, if there is one."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """CPU threads; by default, one for each core."""
    precision: Precision | None = None
    """By default the fastest that the device supports."""

    @property
    def thread_count(self) -> int:
        return self.threads or count_available_cores()

    def to_keywords(self) -> dict[str, Any]:
        """Return the keyword arguments of `antiphon.load`, without the fields of subclasses."""
        return {name: getattr(self, name) for name in Runtime.model_fields}

    def resolve_device(self) -> str:
        """Return `device` with "auto" resolved. Raise if it names a GPU that does not exist."""
        import torch

        if self.device == "auto":
            return "cuda" if self.precision != "int8" and torch.cuda.is_available() else "cpu"
        if self.device != "cpu" and int(self.device[5:] or 0) >= torch.cuda.device_count():
            raise AntiphonError(
                f"--device {self.device}: no GPU has that index (GPU count: "
                f"{torch.cuda.device_count()}). Choose another, or use --device cpu."
            )
        return self.device

    def resolve_inference_precision(self) -> Precision:
        """Return `precision`, or the fastest precision that the device supports."""
        from antiphon.runtime.cpu_features import INSTRUCTION_SET

        on_cpu = self.resolve_device() == "cpu"
        supports_int8 = on_cpu and INSTRUCTION_SET is not None
        if self.precision == "int8" and not supports_int8:
            raise AntiphonError(
                "--precision int8 needs an x86 CPU with AVX2, "
                "or an Arm CPU with SDOT; omit --precision."
            )
        if self.precision:
            return self.precision
        if on_cpu:
            return "int8" if supports_int8 else "float32"
        # Never float16, in which T5's activations overflow.
        return self.resolve_float_precision()

    def resolve_training_precision(self) -> Precision:
        """Return the precision of training matmuls. Weights stay in float32."""
        import torch

        if self.precision == "float16":
            raise AntiphonError(
                "Training does not support --precision float16; use int8, bfloat16 or float32."
            )
        # The int8 kernels are single-threaded and do not use AMX, with which bfloat16 is as fast.
        prefers_int8 = self.thread_count == 1 and not torch.cpu._is_amx_tile_supported()
        if prefers_int8 and self.resolve_inference_precision() == "int8":
            return "int8"
        return self.resolve_float_precision()

    def resolve_float_precision(self) -> Precision:
        """Return the requested float32 or bfloat16; by default, bfloat16 if it is native."""
        import torch

        if self.precision in ("float32", "bfloat16"):
            return self.precision
        if self.resolve_device() == "cpu":
            # ATEN_CPU_CAPABILITY can restrict torch to fewer instructions than the CPU has.
            uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
            is_native = torch.cpu._is_avx512_bf16_supported() and uses_avx512
        else:
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if is_native else "float32"


def count_available_cores() -> int:
    """Return the number of cores in this process's affinity mask."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
