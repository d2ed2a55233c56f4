"""The SHA-256 checksums that `model.json` lists for the other files of a model directory."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import compute_digest


def compute_checksums(directory: Path) -> dict[str, str]:
    """Return the digest of each file under `directory`, keyed by its relative POSIX path."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): compute_digest(path) for path in paths}


@contextmanager
def verify_checksums(directory: Path, checksums: Mapping[str, str]) -> Iterator[None]:
    """Verify `checksums` in a background thread while the block reads the files.

    Hashing takes as long as loading, so the two overlap. A checksum error replaces any exception
    from the block, since a corrupt file is the likely cause of that exception.
    """
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(_verify_files, directory, checksums)
        try:
            yield
        finally:
            future.result()


def _verify_files(directory: Path, checksums: Mapping[str, str]) -> None:
    for name, expected in checksums.items():
        path = directory / name
        if not path.is_file():
            raise AntiphonError(
                f"Model file {path} does not exist. Copy the model directory again."
            )
        if (actual := compute_digest(path)) != expected:
            raise AntiphonError(
                f"SHA-256 mismatch for {path}: model.json has {expected}, the file has {actual}. "
                "Copy the model directory again."
            )
