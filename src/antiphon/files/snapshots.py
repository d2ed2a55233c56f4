"""Detection of changes that another process makes to a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.errors import AntiphonError
from antiphon.files.digests import compute_digest
from antiphon.files.reading import PathLike


@dataclass(frozen=True)
class FileSnapshot:
    """The contents of a file at one time. Create it before reading the file."""

    path: Path
    digest: str | None  # None if `path` was not a regular file.

    @classmethod
    def from_path(cls, path: PathLike) -> Self:
        try:
            return cls(Path(path), compute_digest(Path(path)) if Path(path).is_file() else None)
        except OSError as error:
            raise AntiphonError(f"Cannot read {path}: {error.strerror or error}.") from error

    def has_changed(self) -> bool:
        """Return whether the file has since been edited, created or deleted."""
        return self.from_path(self.path) != self
