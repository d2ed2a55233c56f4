"""Arm's feature detection and tile assembly, on any CPU. `make test-arm` runs the kernels."""

import os
import re
from collections import Counter

import pytest
import torch
from llvmlite import binding, ir
from numba import types

from antiphon.nn.cpu.simd import Matrix
from antiphon.nn.cpu.tile import INDEX, Tile, create_tile_emitter
from antiphon.runtime import cpu_features

LINUX, MACOS = "aarch64-unknown-linux-gnu", "arm64-apple-darwin"
EMULATED_INSTRUCTION_SETS = {"cortex-a72": None, "neoverse-n1": "SDOT", "neoverse-v1": "I8MM"}


class ByteMatrix(Matrix):
    def __init__(self, builder, data, column_count):
        self.builder, self.data, self.dtype = builder, data, types.int8
        self.stride = self.column_count = column_count


def compile_tile(triple, cpu_name, feature):
    """Return the assembly of a function that stores the sums of one full tile."""
    instruction_set = cpu_features.select_instruction_set([feature])
    module, pointer = ir.Module(), ir.IntType(8).as_pointer()
    module.triple = triple
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer] * 3 + [INDEX]), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    inputs, panels, output = (ByteMatrix(builder, x, function.args[3]) for x in function.args[:3])
    rows = [INDEX(row) for row in range(instruction_set.tile_rows)]
    emitter = create_tile_emitter(instruction_set, [feature])
    tile_sums = emitter.emit_tile_sums(builder, Tile(inputs, rows, panels, INDEX(0)))
    for row, row_sums in zip(rows, tile_sums, strict=True):
        for register, sums in enumerate(row_sums):
            builder.store(sums, output.get_pointer(row, INDEX(16 * register), sums.type))
    builder.ret_void()

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=cpu_name, opt=3)
    parsed = binding.parse_assembly(str(module))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(parsed, passes)
    return machine.emit_assembly(parsed)


@pytest.mark.parametrize(
    ("triple", "cpu_name", "feature", "instruction", "expected_count"),
    [
        (LINUX, "neoverse-n1", "+dotprod", "sdot", 80),
        (LINUX, "generic", "+dotprod", "sdot", 80),
        (MACOS, "apple-m1", "+dotprod", "sdot", 80),
        (LINUX, "neoverse-v1", "+i8mm", "usmmla", 24),
        (LINUX, "neoverse-v2", "+i8mm", "usmmla", 24),
        (LINUX, "generic", "+i8mm", "usmmla", 24),
        (MACOS, "apple-m4", "+i8mm", "usmmla", 24),
    ],
)
def test_inner_loop_has_no_spills(triple, cpu_name, feature, instruction, expected_count):
    blocks = re.split(r"\n\.?LBB\w+:", compile_tile(triple, cpu_name, feature))
    (block,) = (block for block in blocks if instruction in block)
    loop = re.split(r"\n\t(?:b\.|cbnz)", block)[0]
    opcodes = Counter(re.findall(r"^\t(\w+)", loop, re.MULTILINE))
    assert opcodes[instruction] == expected_count
    assert not re.search(r"\bsp\b", loop)
    assert opcodes["dup"] + opcodes["mov"] <= 3  # no broadcast or copy for each product


@pytest.mark.parametrize(
    ("has_sdot", "has_i8mm", "expected"),
    [(False, False, None), (True, False, "SDOT"), (True, True, "I8MM")],
)
def test_arm_features_do_not_depend_on_llvm(monkeypatch, has_sdot, has_i8mm, expected):
    monkeypatch.setattr(cpu_features, "IS_ARM", True)
    monkeypatch.setattr(cpu_features.config, "CPU_FEATURES", None)
    monkeypatch.setattr(binding, "get_host_cpu_features", binding.FeatureMap)  # as on macOS
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"dot": has_sdot, "i8mm": has_i8mm})
    instruction_set = cpu_features.select_instruction_set(cpu_features.detect_features())
    assert (instruction_set and instruction_set.name) == expected


@pytest.mark.skipif(
    os.environ.get("QEMU_CPU") not in EMULATED_INSTRUCTION_SETS, reason="needs `make test-arm`"
)
def test_emulated_cpu_is_detected():
    """The kernels' tests would skip, not fail, if no instruction set were detected."""
    actual = cpu_features.INSTRUCTION_SET
    assert (actual and actual.name) == EMULATED_INSTRUCTION_SETS[os.environ["QEMU_CPU"]]
