"""Detection of the CPU's int8 instructions, and the GEMM tile size for its registers."""

import platform
from dataclasses import dataclass
from typing import Literal

from llvmlite import binding
from numba import config

IS_ARM = platform.machine() in ("aarch64", "arm64")


@dataclass(frozen=True)
class InstructionSet:
    name: str
    feature: str  # the CPU feature that it requires, as LLVM writes it
    instruction: Literal["vpmaddubsw", "vpdpbusd", "sdot", "usmmla"]  # multiplies the bytes
    lanes: int  # int32 accumulators per register
    tile_rows: int
    tile_registers: int  # registers per tile row

    @property
    def panel_width(self) -> int:
        """The number of output columns in a tile."""
        return self.lanes * self.tile_registers

    @property
    def has_int16_sums(self) -> bool:
        """Whether partial sums are int16, so that weights must be too small to saturate them."""
        return self.instruction == "vpmaddubsw"


# In order of preference. A tile's accumulators and operands must fit in the vector registers.
INSTRUCTION_SETS = (
    InstructionSet(
        "AVX-512 VNNI", "+avx512vnni", "vpdpbusd", lanes=16, tile_rows=6, tile_registers=4
    ),
    InstructionSet("AVX-VNNI", "+avxvnni", "vpdpbusd", lanes=8, tile_rows=6, tile_registers=2),
    InstructionSet("AVX2", "+avx2", "vpmaddubsw", lanes=8, tile_rows=3, tile_registers=2),
    InstructionSet("I8MM", "+i8mm", "usmmla", lanes=4, tile_rows=6, tile_registers=4),
    InstructionSet("SDOT", "+dotprod", "sdot", lanes=4, tile_rows=5, tile_registers=4),
)


def detect_features() -> list[str]:
    """Return the CPU's features as LLVM writes them: "+name" if enabled, "-name" if disabled."""
    # NUMBA_CPU_FEATURES takes precedence, since it limits what the compiler may emit.
    feature_list = config.CPU_FEATURES  # type: ignore[attr-defined]
    if feature_list is not None:
        return feature_list.split(",")
    features = binding.get_host_cpu_features()
    if IS_ARM:
        import torch

        # LLVM reports neither of these features on Linux, and no feature at all on macOS.
        capabilities = torch.cpu.get_capabilities()
        features.update(dotprod=capabilities["dot"], i8mm=capabilities["i8mm"])
    return features.flatten().split(",")


def select_instruction_set(features: list[str]) -> InstructionSet | None:
    """Return the preferred instruction set that `features` supports, or None if there is none."""
    return next((option for option in INSTRUCTION_SETS if option.feature in features), None)


CPU_FEATURES = detect_features()
INSTRUCTION_SET = select_instruction_set(CPU_FEATURES)
