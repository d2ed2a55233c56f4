"""Translated files that await download. They contain users' text, so they are kept in memory."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class Download:
    filename: str
    content: bytes


class DownloadStore:
    """A bounded store with random 160-bit keys. Use it only on the event loop."""

    def __init__(
        self, ttl_seconds: float = 30 * 60, max_files: int = 1000, max_bytes: int = 256_000_000
    ) -> None:
        self._ttl_seconds, self._max_files, self._max_bytes = ttl_seconds, max_files, max_bytes
        self._entries: dict[str, tuple[Download, asyncio.TimerHandle]] = {}
        self._total_bytes = 0

    def add(self, download: Download) -> str:
        """Store `download` and return its key. Evict the oldest entries to stay within limits."""
        self._total_bytes += len(download.content)
        while self._entries and (
            self._total_bytes > self._max_bytes or len(self._entries) >= self._max_files
        ):
            self._evict_entry(next(iter(self._entries)))
        key = secrets.token_hex(20) + PurePath(download.filename).suffix.lower()
        timer = asyncio.get_running_loop().call_later(self._ttl_seconds, self._evict_entry, key)
        self._entries[key] = download, timer
        return key

    def get(self, key: str) -> Download | None:
        return self._entries[key][0] if key in self._entries else None

    def _evict_entry(self, key: str) -> None:
        download, timer = self._entries.pop(key)
        timer.cancel()
        self._total_bytes -= len(download.content)
