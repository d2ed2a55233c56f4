"""A vector of 16 floats as a Numba type, so that kernels do not depend on auto-vectorization.

LLVM maps a vector to one AVX-512 register, two AVX2 registers or four NEON registers. Arithmetic
operators accept vectors and scalars. Arrays are [rows, columns] with contiguous rows, and are not
bounds-checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from antiphon.runtime.cpu_features import INSTRUCTION_SET, IS_ARM
from antiphon.runtime.prefetch import L2_CACHE, emit_pointer_prefetch

VECTOR_WIDTH = 16
INT32 = ir.IntType(32)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)
_INT_VECTOR = ir.VectorType(INT32, VECTOR_WIDTH)
# The shuffle indices that alternate between the lanes of two vectors.
_INTERLEAVED = [lane // 2 + VECTOR_WIDTH * (lane % 2) for lane in range(2 * VECTOR_WIDTH)]

SimdVector = Any  # for annotations; values of this type exist only inside kernels


class _SimdVectorType(types.Type):
    pass


_VECTOR = _SimdVectorType("SimdVector")


@register_model(_SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOAT_VECTOR)


def compile_kernel(signature: str) -> Callable[[Any], Any]:
    """Return a decorator that compiles eagerly, caches the code on disk and releases the GIL."""

    def compile_function(function: Any) -> Any:
        if IS_ARM and INSTRUCTION_SET is not None:
            # Numba's cache key omits the features that distinguish Arm's instruction sets. The
            # cache's file name is the qualified name.
            suffix = f"_{INSTRUCTION_SET.instruction}"
            function.__qualname__ = function.__qualname__.removesuffix(suffix) + suffix
        return njit(signature, cache=True, nogil=True, error_model="numpy")(function)

    return compile_function


# The decorator for functions that kernels call.
inline_function: Callable[[Any], Any] = njit(error_model="numpy", forceinline=True)


def call_intrinsic(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Emit a call to the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def emit_broadcast(builder: Any, scalar: Any, lane_count: int = VECTOR_WIDTH) -> Any:
    zeros = ir.VectorType(scalar.type, lane_count)(None)
    vector = builder.insert_element(zeros, scalar, INT32(0))
    return builder.shuffle_vector(vector, zeros, ir.VectorType(INT32, lane_count)(None))


class Matrix:
    """A two-dimensional array argument of an intrinsic, during code generation."""

    def __init__(self, context: Any, builder: Any, numba_type: Any, value: Any) -> None:
        array = context.make_array(numba_type)(context, builder, value)
        self.builder, self.data, self.dtype = builder, array.data, numba_type.dtype
        self.stride = builder.extract_value(array.strides, 0)
        self.column_count = builder.extract_value(array.shape, 1)

    def get_pointer(self, row: Any, column: Any, pointee_type: Any) -> Any:
        builder = self.builder
        item_size = column.type(self.dtype.bitwidth // 8)
        offset = builder.add(builder.mul(row, self.stride), builder.mul(column, item_size))
        base = builder.bitcast(self.data, ir.IntType(8).as_pointer())
        return builder.bitcast(builder.gep(base, [offset]), pointee_type.as_pointer())


def define_intrinsic(return_type: Any) -> Callable[[Any], Any]:
    """Return a decorator that makes `emit(builder, *operands)`, an IR emitter, callable in kernels.

    `emit` receives arrays as `Matrix`, integers as int64, and floats broadcast to vectors.
    """

    def convert_operand(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
        if isinstance(numba_type, types.Array):
            return Matrix(context, builder, numba_type, value)
        if isinstance(numba_type, types.Float):
            return emit_broadcast(builder, context.cast(builder, value, numba_type, types.float32))
        if numba_type == _VECTOR:
            return value
        return context.cast(builder, value, numba_type, types.int64)

    def wrap_emitter(emit: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
            value = emit(builder, *(convert_operand(context, builder, *pair) for pair in pairs))
            return context.get_dummy_value() if value is None else value

        def infer_signature(_context: Any, *argument_types: Any) -> Any:
            return return_type(types.StarArgTuple.from_types(argument_types)), codegen

        return intrinsic(infer_signature)

    return wrap_emitter


@define_intrinsic(_VECTOR)
def broadcast_scalar(builder: Any, value: Any) -> Any:
    return value


@define_intrinsic(_VECTOR)
def load_vector(builder: Any, array: Matrix, row: Any, column: Any) -> Any:
    """Load 16 columns as float32. Numba has no float16, so an int16 array is read as float16."""
    if array.dtype == types.int16:
        half_vector = ir.VectorType(ir.HalfType(), VECTOR_WIDTH)
        halves = builder.load(array.get_pointer(row, column, half_vector), align=2)
        return builder.fpext(halves, _FLOAT_VECTOR)
    if array.dtype.bitwidth == 8:
        byte_vector = ir.VectorType(ir.IntType(8), VECTOR_WIDTH)
        values = builder.load(array.get_pointer(row, column, byte_vector), align=1)
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(values, _FLOAT_VECTOR)
    return builder.load(array.get_pointer(row, column, _FLOAT_VECTOR), align=4)


@define_intrinsic(_VECTOR)
def load_masked(builder: Any, array: Matrix, row: Any, column: Any, end: Any, fill: Any) -> Any:
    """Load 16 float32 columns. Columns from `end` on are not read, and are replaced by `fill`."""
    if not IS_ARM:
        return _emit_masked_load(builder, array, row, column, end, fill)
    # NEON has no masked load, and LLVM's replacement branches on each lane.
    values = cgutils.alloca_once(builder, _FLOAT_VECTOR)
    is_complete = builder.icmp_signed(">=", builder.sub(end, column), end.type(VECTOR_WIDTH))
    with builder.if_else(is_complete, likely=True) as (complete, partial):
        with complete:
            pointer = array.get_pointer(row, column, _FLOAT_VECTOR)
            builder.store(builder.load(pointer, align=4), values)
        with partial:
            builder.store(_emit_masked_load(builder, array, row, column, end, fill), values)
    return builder.load(values)


def _emit_masked_load(
    builder: Any, array: Matrix, row: Any, column: Any, end: Any, fill: Any
) -> Any:
    remaining = emit_broadcast(builder, builder.trunc(builder.sub(end, column), INT32))
    mask = builder.icmp_signed("<", _INT_VECTOR(list(range(VECTOR_WIDTH))), remaining)
    pointer = array.get_pointer(row, column, _FLOAT_VECTOR)
    name = "llvm.masked.load.v16f32.p0"
    return call_intrinsic(builder, name, _FLOAT_VECTOR, pointer, INT32(4), mask, fill)


@define_intrinsic(types.none)
def store_vector(builder: Any, array: Matrix, row: Any, column: Any, value: Any) -> None:
    """Store 16 columns as float32, as float16 in an int16 array, or truncated to bytes."""
    if array.dtype == types.int16:
        value = builder.fptrunc(value, ir.VectorType(ir.HalfType(), VECTOR_WIDTH))
    if array.dtype.bitwidth == 8:
        byte_vector = ir.VectorType(ir.IntType(8), VECTOR_WIDTH)
        value = builder.trunc(builder.fptosi(value, _INT_VECTOR), byte_vector)
    builder.store(value, array.get_pointer(row, column, value.type), align=1)


@define_intrinsic(types.none)
def store_packed_bytes(builder: Any, array: Matrix, row: Any, column: Any, *vectors: Any) -> None:
    """Store 16 int32 values, each with one byte from each of four `vectors`, the first lowest."""
    packed, byte_mask = _INT_VECTOR(None), _INT_VECTOR([255] * VECTOR_WIDTH)
    for index, vector in enumerate(vectors):
        low_byte = builder.and_(builder.fptosi(vector, _INT_VECTOR), byte_mask)
        packed = builder.or_(packed, builder.shl(low_byte, _INT_VECTOR([8 * index] * VECTOR_WIDTH)))
    builder.store(packed, array.get_pointer(row, column, _INT_VECTOR), align=4)


@define_intrinsic(types.none)
def interleave_vectors(builder: Any, array: Matrix, row: Any, column: Any) -> None:
    """Interleave, in place, the 16 int32 values at `array[row, column]` with the next 16."""
    vector_pair = ir.VectorType(INT32, 2 * VECTOR_WIDTH)
    pointer = array.get_pointer(row, column, vector_pair)
    values = builder.load(pointer, align=4)
    builder.store(
        builder.shuffle_vector(values, values, vector_pair(_INTERLEAVED)), pointer, align=4
    )


@define_intrinsic(types.none)
def transpose_block(
    builder: Any, source: Matrix, column: Any, target: Matrix, target_column: Any
) -> None:
    """Transpose the 16 x 16 int32 block at `source[0, column]` to `[column, target_column]`."""
    rows, half = [column.type(row) for row in range(VECTOR_WIDTH)], VECTOR_WIDTH // 2
    vectors = [builder.load(source.get_pointer(row, column, _INT_VECTOR), align=4) for row in rows]
    for _ in range(4):  # each perfect shuffle rotates the bits of an element's index by one
        vectors = [
            builder.shuffle_vector(upper, lower, _INT_VECTOR(indices))
            for upper, lower in zip(vectors[:half], vectors[half:], strict=True)
            for indices in (_INTERLEAVED[:VECTOR_WIDTH], _INTERLEAVED[VECTOR_WIDTH:])
        ]
    for row, vector in zip(rows, vectors, strict=True):
        pointer = target.get_pointer(builder.add(column, row), target_column, _INT_VECTOR)
        builder.store(vector, pointer, align=4)


def emit_prefetch(builder: Any, array: Matrix, row: Any, column: Any) -> None:
    """Prefetch a cache line into L2. An out-of-bounds address is harmless."""
    emit_pointer_prefetch(builder, array.get_pointer(row, column, ir.IntType(8)), L2_CACHE)


prefetch_line = define_intrinsic(types.none)(emit_prefetch)


def emit_multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    name = f"llvm.fma.v{left.type.count}f32"
    return call_intrinsic(builder, name, left.type, left, right, addend)


multiply_add = define_intrinsic(_VECTOR)(emit_multiply_add)


def _emit_max(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


elementwise_max = define_intrinsic(_VECTOR)(_emit_max)


@define_intrinsic(_VECTOR)
def elementwise_min(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@define_intrinsic(types.int64)
def compare_greater(builder: Any, values: Any, threshold: Any) -> Any:
    """Return a bit mask in which bit i is set if `values[i] > threshold`."""
    bits = builder.bitcast(builder.fcmp_ordered(">", values, threshold), ir.IntType(VECTOR_WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _emit_reduction(builder: Any, values: Any, combine: Any) -> Any:
    while (half := values.type.count // 2) >= 1:
        index_vector = ir.VectorType(INT32, half)
        low = builder.shuffle_vector(values, values, index_vector(list(range(half))))
        high = builder.shuffle_vector(values, values, index_vector(list(range(half, 2 * half))))
        values = combine(low, high)
    return builder.extract_element(values, INT32(0))


@define_intrinsic(types.float32)
def reduce_sum(builder: Any, values: Any) -> Any:
    return _emit_reduction(builder, values, builder.fadd)


@define_intrinsic(types.float32)
def reduce_max(builder: Any, values: Any) -> Any:
    return _emit_reduction(builder, values, lambda low, high: _emit_max(builder, low, high))


@define_intrinsic(types.none)
def store_four_sums(builder: Any, array: Matrix, row: Any, column: Any, *vectors: Any) -> None:
    """Store the `reduce_sum` of four `vectors` in four columns, in a third of the instructions."""

    def merge_pair(left: Any, right: Any, group_size: int) -> Any:
        # Add the two halves of each group of lanes, and concatenate the sums of both vectors.
        half = group_size // 2
        indices = [lane for lane in range(2 * left.type.count) if lane % group_size < half]
        return _emit_strided_add(builder, left, right, indices, half)

    a, b, c, d = vectors
    sums = merge_pair(merge_pair(a, b, 16), merge_pair(c, d, 16), 8)
    sums = _emit_strided_add(builder, sums, sums, [0, 1, 4, 5, 8, 9, 12, 13], 2)
    sums = _emit_strided_add(builder, sums, sums, [0, 2, 4, 6], 1)
    builder.store(sums, array.get_pointer(row, column, sums.type), align=4)


def _emit_strided_add(builder: Any, left: Any, right: Any, indices: list[int], stride: int) -> Any:
    """Emit `x[indices] + x[indices + stride]`, where x is `left` concatenated with `right`."""
    index_vector = ir.VectorType(INT32, len(indices))
    addends = builder.shuffle_vector(left, right, index_vector([i + stride for i in indices]))
    return builder.fadd(builder.shuffle_vector(left, right, index_vector(indices)), addends)


@define_intrinsic(_VECTOR)
def round_nearest(builder: Any, values: Any) -> Any:
    return call_intrinsic(builder, "llvm.rint.v16f32", _FLOAT_VECTOR, values)


@define_intrinsic(_VECTOR)
def _compute_power_of_two(builder: Any, exponents: Any) -> Any:
    """Compute `2 ** exponents` for integral values, by writing the float's exponent bits."""
    biased = builder.add(builder.fptosi(exponents, _INT_VECTOR), _INT_VECTOR([127] * VECTOR_WIDTH))
    return builder.bitcast(builder.shl(biased, _INT_VECTOR([23] * VECTOR_WIDTH)), _FLOAT_VECTOR)


def _define_operator(python_operator: Any, opcode: str) -> None:
    apply_operator = define_intrinsic(_VECTOR)(
        lambda builder, left, right: getattr(builder, opcode)(left, right)
    )

    @overload(python_operator, jit_options={"forceinline": True})
    def select_overload(left, right):  # type: ignore[no-untyped-def]  # Numba compares signatures
        has_vector = _VECTOR in (left, right)
        return (lambda left, right: apply_operator(left, right)) if has_vector else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@inline_function
def approximate_exp(values: SimdVector) -> SimdVector:
    """Compute exp to a relative error of 4e-6. Inputs are clamped to ±60, to avoid subnormals."""
    values = elementwise_min(elementwise_max(values, -60.0), 60.0)
    exponents = round_nearest(values * 1.4426950408889634)
    remainder = multiply_add(exponents, -0.6931471805599453, values)
    series = multiply_add(remainder, 1 / 120, 1 / 24)
    series = multiply_add(multiply_add(series, remainder, 1 / 6), remainder, 0.5)
    series = multiply_add(multiply_add(series, remainder, 1.0), remainder, 1.0)
    return series * _compute_power_of_two(exponents)


@inline_function
def compute_row_max(array: Any, row: int, end: int) -> float:
    """Return the maximum of `array[row, :end]`."""
    maxima = broadcast_scalar(-math.inf)
    for start in range(0, end, VECTOR_WIDTH):
        maxima = elementwise_max(maxima, load_masked(array, row, start, end, -math.inf))
    return reduce_max(maxima)
