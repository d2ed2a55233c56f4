"""Admission of documents by their unpacked size, to which their memory is proportional."""

import threading

from fastapi import HTTPException

# Above this size, a request body or an unpacked document cannot take all of a shared limit.
LARGE_REQUEST_BYTES = 256_000


def create_busy_error() -> HTTPException:
    return HTTPException(503, "The server is busy. Retry in a moment.")


class DocumentBudget:
    """Limits the total unpacked size of the documents in progress. Thread-safe.

    Large documents can take twice `upload_bytes` together, and all documents three times.
    A size is weighted by its format's `memory_factor`. A document whose weighted size exceeds
    the limit for large documents reserves all of that limit, and so is the only large one.
    """

    def __init__(self, upload_bytes: int) -> None:
        self._upload_bytes = upload_bytes
        self._sizes: dict[object, int] = {}
        self._lock = threading.Lock()

    def reserve_bytes(self, owner: object, byte_count: int, memory_factor: int = 1) -> None:
        """Set the reservation of `owner` to `byte_count`. Raise status 503 if it does not fit."""
        byte_count = max(byte_count, min(byte_count * memory_factor, 2 * self._upload_bytes))
        with self._lock:
            sizes = (self._sizes | {owner: byte_count}).values()
            large_bytes = sum(size for size in sizes if size > LARGE_REQUEST_BYTES)
            if large_bytes > 2 * self._upload_bytes or sum(sizes) > 3 * self._upload_bytes:
                self._sizes.pop(owner, None)
                raise create_busy_error()
            self._sizes[owner] = byte_count

    def release_bytes(self, owner: object) -> None:
        with self._lock:
            self._sizes.pop(owner, None)
