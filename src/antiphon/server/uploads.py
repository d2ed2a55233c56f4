"""Validates and decompresses an uploaded file."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from antiphon.documents.formats.archive import get_unpacked_size
from antiphon.documents.formats.registry import FormatSpec, detect_format, list_suffixes
from antiphon.documents.formats.unsupported import check_supported
from antiphon.errors import AntiphonError
from antiphon.files import read_bytes
from antiphon.server.downloads import Download
from antiphon.server.protocol import TranslateFileRequest


@dataclass(frozen=True)
class Upload:
    display_path: PurePath  # The client's file name. It is only displayed, and never opened.
    data: bytes
    spec: FormatSpec

    def create_download(self, data: bytes, language: str) -> Download:
        """Name `data` like the upload, with the code `language` inserted before the suffix."""
        return Download(f"{self.display_path.stem}.{language}{self.display_path.suffix}", data)


def read_upload(
    body: TranslateFileRequest, max_bytes: int, reserve_bytes: Callable[[int, int], None]
) -> Upload:
    """Read `body.file`. Reject an unsupported format, or over `max_bytes` when unpacked.

    `reserve_bytes` is called with the unpacked size as it grows and the format's `memory_factor`,
    and raises to stop reading.
    """
    filename = re.sub(r"[\x00-\x1f\x7f]", "", body.filename).replace("\\", "/")[-200:]
    display_path = PurePath(filename)

    def admit_size(byte_count: int, memory_factor: int = 1) -> None:
        if byte_count > max_bytes:
            raise AntiphonError(
                f"{display_path.name} has over {max_bytes:,} bytes unpacked, the limit for an "
                "upload. Split the file."
            )
        reserve_bytes(byte_count, memory_factor)

    data = _decompress_file(body.file, display_path.name, admit_size)
    check_supported(display_path.name, data)
    if (spec := detect_format(display_path.suffix.lower(), data)) is None:
        raise AntiphonError(
            f"The format of {display_path.name!r} is not supported. "
            f"Supported suffixes: {', '.join(list_suffixes())}."
        )
    admit_size(get_unpacked_size(data, display_path.name), spec.memory_factor)
    return Upload(display_path, data, spec)


def _decompress_file(data: bytes, display_name: str, admit_size: Callable[[int], None]) -> bytes:
    """Pass `data` through the file reader, which detects compression from the content."""
    content = bytearray()
    with tempfile.TemporaryDirectory(prefix="antiphon-") as directory:
        (path := Path(directory, "upload")).write_bytes(data)
        try:
            for chunk in read_bytes(path):
                admit_size(len(content) + len(chunk))
                content += chunk
            return bytes(content)
        except AntiphonError as error:
            raise AntiphonError(str(error).replace(str(path), display_name)) from error
