"""The LLVM IR of the int8 GEMM's inner loops, for each instruction set.

Inputs are uint8 and weights are int8, in the panels that `gemm` packs. Sums are exact in int32.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from itertools import batched
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from antiphon.nn.cpu.simd import INT32, Matrix, call_intrinsic, emit_broadcast, emit_prefetch
from antiphon.runtime.cpu_features import InstructionSet

INDEX = ir.IntType(64)
CACHE_LINE = 64  # bytes
_PREFETCH_BYTES = 4096
_NEON_BYTES, _NEON_SUMS = ir.VectorType(ir.IntType(8), 16), ir.VectorType(INT32, 4)


@dataclass
class Tile:
    """The operands of one tile, during code generation."""

    inputs: Matrix
    rows: list[Any]
    panels: Matrix
    panel: Any


class TileEmitter(ABC):
    """Emits the loops over input channels. A subclass supplies the loop body."""

    channels_per_iteration: int
    # A register of accumulators spans this many rows, and a register of weights this many quads.
    rows_per_register = quads_per_register = 1
    # The sums are those of `input - input_shift`, which dequantization must correct.
    input_shift = 0

    def __init__(self, instruction_set: InstructionSet, cpu_features: list[str]) -> None:
        self.instruction_set, self.cpu_features = instruction_set, cpu_features
        self.sum_vector = ir.VectorType(INT32, instruction_set.lanes)

    def emit_tile_sums(self, builder: Any, tile: Tile) -> list[list[Any]]:
        """Emit the sums of `tile`, as [rows][registers]."""
        register_count = self.instruction_set.tile_registers * self.rows_per_register
        accumulators = [
            [self._allocate_accumulator(builder) for _ in range(register_count)]
            for _ in tile.rows[:: self.rows_per_register]
        ]
        stride = INDEX(self.channels_per_iteration)
        with cgutils.for_range(builder, builder.udiv(tile.inputs.column_count, stride)) as loop:
            self._emit_iteration(builder, tile, builder.mul(loop.index, stride), accumulators)
        return [[builder.load(accumulator) for accumulator in row] for row in accumulators]

    def emit_element_sum(
        self, builder: Any, inputs: Matrix, row: Any, weights: Matrix, column: Any
    ) -> Any:
        """Emit the dot product of `inputs[row]` and `weights[column]`, which is not packed."""
        sums, stride = self._allocate_accumulator(builder), INDEX(4 * self.sum_vector.count)
        with cgutils.for_range(builder, builder.udiv(inputs.column_count, stride)) as loop:
            channel = builder.mul(loop.index, stride)
            operands = [
                builder.load(matrix.get_pointer(index, channel, self.sum_vector), align=1)
                for matrix, index in ((inputs, row), (weights, column))
            ]
            builder.store(self._emit_dot_products(builder, builder.load(sums), *operands), sums)
        reduction = f"llvm.vector.reduce.add.v{self.sum_vector.count}i32"
        return call_intrinsic(builder, reduction, INT32, builder.load(sums))

    def _allocate_accumulator(self, builder: Any) -> Any:
        return cgutils.alloca_once_value(builder, self.sum_vector(None))

    def _load_weights(self, builder: Any, tile: Tile, channel: Any, register: int) -> Any:
        register_offset = 4 * self.sum_vector.count * register
        channel_offset = builder.mul(channel, INDEX(self.instruction_set.panel_width))
        offset = builder.add(channel_offset, INDEX(register_offset))
        if register_offset % CACHE_LINE == 0:
            prefetch_offset = builder.add(offset, INDEX(_PREFETCH_BYTES))
            emit_prefetch(builder, tile.panels, tile.panel, prefetch_offset)
        return builder.load(tile.panels.get_pointer(tile.panel, offset, self.sum_vector), align=1)

    @abstractmethod
    def _emit_iteration(self, builder: Any, tile: Tile, start: Any, accumulators: Any) -> None:
        """Add the products of `channels_per_iteration` channels from `start` to `accumulators`."""

    @abstractmethod
    def _emit_dot_products(self, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
        """Add to each int32 lane of `sums` the dot product of four inputs and four weights."""


class _X86Emitter(TileEmitter):
    """Broadcasts each quad of inputs from memory."""

    def _emit_iteration(self, builder: Any, tile: Tile, start: Any, accumulators: Any) -> None:
        channels = [builder.add(start, INDEX(i)) for i in range(0, self.channels_per_iteration, 4)]
        weights = [
            [self._load_weights(builder, tile, channel, register) for channel in channels]
            for register in range(self.instruction_set.tile_registers)
        ]
        for row, row_accumulators in zip(tile.rows, accumulators, strict=True):
            quads = [self._broadcast_quad(builder, tile, row, channel) for channel in channels]
            for accumulator, registers in zip(row_accumulators, weights, strict=True):
                sums = builder.load(accumulator)
                operands = (x for pair in zip(quads, registers, strict=True) for x in pair)
                builder.store(self._emit_dot_products(builder, sums, *operands), accumulator)

    def _broadcast_quad(self, builder: Any, tile: Tile, row: Any, channel: Any) -> Any:
        quad = builder.load(tile.inputs.get_pointer(row, channel, INT32))
        return emit_broadcast(builder, quad, self.sum_vector.count)


class _VnniEmitter(_X86Emitter):
    channels_per_iteration = 4

    def _emit_dot_products(self, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * self.sum_vector.count}"
        return call_intrinsic(builder, name, self.sum_vector, sums, inputs, weights)


class _Avx2Emitter(_X86Emitter):
    # Widening to int32 costs a multiply instruction, so two quads share one.
    channels_per_iteration = 8

    def _emit_dot_products(self, builder: Any, sums: Any, *operands: Any) -> Any:
        """`operands` alternates inputs and weights, for one or two quads."""
        int8_vector = ir.VectorType(ir.IntType(8), 32)
        int16_vector = ir.VectorType(ir.IntType(16), 16)
        pair_sums = [
            call_intrinsic(
                builder,
                "llvm.x86.avx2.pmadd.ub.sw",
                int16_vector,
                *(builder.bitcast(operand, int8_vector) for operand in pair),
            )
            for pair in batched(operands, 2)
        ]
        combined, ones = reduce(builder.add, pair_sums), int16_vector([1] * 16)
        name = "llvm.x86.avx2.pmadd.wd"
        return builder.add(sums, call_intrinsic(builder, name, self.sum_vector, combined, ones))


class _NeonEmitter(TileEmitter):
    """Keeps the inputs in registers, and loads one register of weights at a time."""

    def _call_neon(self, builder: Any, instruction: str, sums: Any, *operands: Any) -> Any:
        self._enable_cpu_features(builder.function)
        name = f"llvm.aarch64.neon.{instruction}.v4i32.v16i8"
        byte_vectors = (builder.bitcast(operand, _NEON_BYTES) for operand in operands)
        return call_intrinsic(builder, name, _NEON_SUMS, sums, *byte_vectors)

    def _enable_cpu_features(self, function: Any) -> None:
        """Let `function` use the detected features.

        LLVM infers them from the CPU's name, and aborts on their instructions if it does not know
        that name, as for a new CPU or a Linux VM on Apple silicon.
        """
        # `function.attributes.add` accepts no attribute that has a value.
        function.attributes.update([f'"target-features"="{",".join(self.cpu_features)}"'])
        # Forced inlining would move the instructions into a function without these features.
        function.attributes.discard("alwaysinline")

    def _accumulate_products(
        self, builder: Any, tile: Tile, channel: Any, inputs: list[Any], accumulators: Any
    ) -> None:
        """Multiply each register of `inputs` by each register of the weights at `channel`."""
        instruction = self.instruction_set.instruction
        for register, column_accumulators in enumerate(zip(*accumulators, strict=True)):
            weights = self._load_weights(builder, tile, channel, register)
            for operand, accumulator in zip(inputs, column_accumulators, strict=True):
                # SDOT's indexed operand is the second, and USMMLA's unsigned operand is the first.
                operands = (weights, operand) if instruction == "sdot" else (operand, weights)
                sums = self._call_neon(builder, instruction, builder.load(accumulator), *operands)
                builder.store(sums, accumulator)


class _SdotEmitter(_NeonEmitter):
    """SDOT multiplies signed bytes, so the sign bit of each input is flipped."""

    channels_per_iteration = 16
    input_shift = 128

    def _emit_iteration(self, builder: Any, tile: Tile, start: Any, accumulators: Any) -> None:
        pointers = (tile.inputs.get_pointer(row, start, _NEON_SUMS) for row in tile.rows)
        inputs = [_shift_inputs(builder, builder.load(pointer, align=1)) for pointer in pointers]
        for quad in range(4):
            # LLVM folds this broadcast into the indexed form of SDOT.
            quads = [builder.shuffle_vector(row, row, _NEON_SUMS([quad] * 4)) for row in inputs]
            channel = builder.add(start, INDEX(4 * quad))
            self._accumulate_products(builder, tile, channel, quads, accumulators)

    def _emit_dot_products(self, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
        return self._call_neon(builder, "sdot", sums, _shift_inputs(builder, inputs), weights)


def _shift_inputs(builder: Any, inputs: Any) -> Any:
    """Convert uint8 to int8 by subtracting 128."""
    return builder.xor(inputs, _NEON_SUMS([0x80808080] * 4))


class _I8mmEmitter(_NeonEmitter):
    """USMMLA multiplies two rows by two columns over eight channels, into 2 x 2 sums."""

    channels_per_iteration = 8
    rows_per_register = quads_per_register = 2

    def emit_tile_sums(self, builder: Any, tile: Tile) -> list[list[Any]]:
        row_sums = [
            [builder.shuffle_vector(*pair, _NEON_SUMS(lanes)) for pair in batched(blocks, 2)]
            for blocks in super().emit_tile_sums(builder, tile)
            for lanes in ([0, 1, 4, 5], [2, 3, 6, 7])
        ]
        return row_sums[: len(tile.rows)]

    def _emit_iteration(self, builder: Any, tile: Tile, start: Any, accumulators: Any) -> None:
        pointers = (
            tile.inputs.get_pointer(row, start, ir.VectorType(INT32, 2)) for row in tile.rows
        )
        halves = [builder.load(pointer, align=1) for pointer in pointers]
        # An odd last row is paired with itself.
        inputs = [
            builder.shuffle_vector(pair[0], pair[-1], _NEON_SUMS([0, 1, 2, 3]))
            for pair in batched(halves, 2)
        ]
        self._accumulate_products(builder, tile, start, inputs, accumulators)

    def _emit_dot_products(self, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
        return self._call_neon(builder, "usdot", sums, inputs, weights)


def create_tile_emitter(instruction_set: InstructionSet, cpu_features: list[str]) -> TileEmitter:
    emitter_classes: dict[str, type[TileEmitter]] = {
        "vpdpbusd": _VnniEmitter,
        "vpmaddubsw": _Avx2Emitter,
        "sdot": _SdotEmitter,
        "usmmla": _I8mmEmitter,
    }
    return emitter_classes[instruction_set.instruction](instruction_set, cpu_features)
