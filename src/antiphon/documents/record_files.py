"""The hidden file beside a target-language catalog that records the sources of its values."""

from pathlib import Path

from antiphon.files import PathLike, atomic_write, read_bytes
from antiphon.files.writing import find_file_descriptor


def read_source_record(output: PathLike) -> bytes | None:
    """Return the record of `output`, b"" if it has none yet, or None if it is a stream."""
    if find_file_descriptor(output) is not None or (
        Path(output).exists() and not Path(output).is_file()
    ):
        return None
    path = _get_record_path(output)
    return b"".join(read_bytes(path)) if path.is_file() else b""


def write_source_record(output: PathLike, record: bytes | None) -> None:
    """Call it after writing `output`. With an older record, a value counts as a person's."""
    if record is not None and record != read_source_record(output):
        with atomic_write(_get_record_path(output)) as path:
            path.write_bytes(record)


def _get_record_path(output: PathLike) -> Path:
    path = Path(output)
    return path.with_name(f".{path.name}.sources")
