"""Software prefetching for Numba kernels that are bound by memory latency."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Values of the `locality` argument of `llvm.prefetch`: the closest cache level to fill.
L1_CACHE, L2_CACHE = 3, 2
_READ_ACCESS, _DATA_CACHE = 0, 1


def emit_pointer_prefetch(builder: Any, pointer: Any, locality: int) -> None:
    """Emit LLVM IR that prefetches the cache line at `pointer`, which need not be valid."""
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [address, *map(cgutils.int32_t, (_READ_ACCESS, locality, _DATA_CACHE))])


def _type_prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def codegen(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        emit_pointer_prefetch(builder, builder.gep(data, [arguments[1]]), L1_CACHE)

    return types.void(array, types.intp), codegen


# `prefetch(array, index)` prefetches an element of a 1-D array. `index` may be out of bounds.
prefetch: Any = intrinsic(_type_prefetch)
