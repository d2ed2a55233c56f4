"""A reader for the files that `torch.save` wrote before torch 1.6, which runs none of their code.

Such a file has five pickles: a magic number, a protocol version, system information, the state dict
and a list of storage keys. Each listed storage follows, as an int64 element count and the elements.
"""

import io
import math
import pickle
import pickletools
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_MAGIC_PICKLE = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_MAX_HEADER_BYTES = 1 << 24  # a state dict takes about 200 bytes per tensor


class UnsafePickleError(pickle.UnpicklingError):
    """The pickle refers to a class or function that is not in the allowlist."""


class _Storage(NamedTuple):
    dtype: torch.dtype
    key: str
    element_count: int


class _TensorView(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


_STORAGE_DTYPES = {
    "Float": torch.float32,
    "Double": torch.float64,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


class _StateDictUnpickler(pickle.Unpickler):
    """Resolves only the names that a state dict needs, to constructors of plain records."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _TensorView(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name.removesuffix("Storage") in _STORAGE_DTYPES:
                return _STORAGE_DTYPES[name.removesuffix("Storage")]
        raise UnsafePickleError(f"{module}.{name}")

    def persistent_load(self, persistent_id: Any) -> _Storage:
        kind, dtype, key, _device, element_count, view = persistent_id
        if kind != "storage" or view is not None:
            raise ValueError(f"unsupported persistent id of kind {kind!r}")
        return _Storage(dtype, key, element_count)


def is_legacy_pickle(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC_PICKLE)) == _MAGIC_PICKLE


def read_legacy_pickle(path: Path) -> dict[str, Tensor]:
    """Read the state dict in `path`. Raise `pickle.UnpicklingError` if the file is invalid."""
    with path.open("rb") as file:
        header = io.BytesIO(file.read(_MAX_HEADER_BYTES))
        try:
            _, _, _, views, keys = (_load_next_pickle(header) for _ in range(5))
            file.seek(header.tell())
            storages = {view.storage.key: view.storage for view in views.values()}
            file_size = path.stat().st_size
            elements = {key: _read_storage(file, file_size, storages[key]) for key in keys}
            return {
                name: _create_tensor(elements[view.storage.key], view)
                for name, view in views.items()
            }
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise pickle.UnpicklingError(str(error)) from error


def _load_next_pickle(header: io.BytesIO) -> Any:
    # The unpickler allocates memory for a declared length or memo index before it validates it.
    start = header.tell()
    for opcode, argument, _ in pickletools.genops(header):
        is_memo_index = opcode.name.endswith("PUT")
        if opcode.proto > 2 or (is_memo_index and int(str(argument)) > _MAX_HEADER_BYTES):
            raise ValueError(f"invalid opcode {opcode.name}")
    byte_count = header.tell() - start
    header.seek(start)
    return _StateDictUnpickler(io.BytesIO(header.read(byte_count))).load()


def _read_storage(file: BinaryIO, file_size: int, storage: _Storage) -> Tensor:
    element_count = int.from_bytes(file.read(8), "little")
    byte_count = element_count * storage.dtype.itemsize
    if element_count != storage.element_count or file.tell() + byte_count > file_size:
        raise ValueError(f"storage {storage.key} does not have {storage.element_count} elements")
    data = torch.empty(byte_count, dtype=torch.uint8)
    file.readinto(data.numpy())  # type: ignore[attr-defined]
    return data.view(storage.dtype)


def _create_tensor(elements: Tensor, view: _TensorView) -> Tensor:
    # `as_strided` checks the bounds, but a stride of 0 would allow a shape of any size.
    if math.prod(view.shape) > len(elements):
        raise ValueError(f"shape {view.shape} exceeds its storage of {len(elements)} elements")
    return elements.as_strided(view.shape, view.strides, view.offset)
