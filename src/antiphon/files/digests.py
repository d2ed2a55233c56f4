"""SHA-256 digests of files and directories."""

import hashlib
import json
from pathlib import Path


def compute_digest(path: Path) -> str:
    """Return the hex digest of a file, or of a directory's entry names and contents."""
    return compute_tree_digests(path)[path]


def compute_tree_digests(path: Path) -> dict[Path, str]:
    """Return the digests of `path` and all its descendants, reading each file once."""
    if not path.is_dir():
        with path.open("rb") as stream:
            return {path: hashlib.file_digest(stream, "sha256").hexdigest()}
    entries = sorted(path.iterdir())
    digests = {
        descendant: digest
        for entry in entries
        for descendant, digest in compute_tree_digests(entry).items()
    }
    listing = json.dumps([(entry.name, digests[entry]) for entry in entries])
    return {**digests, path: hashlib.sha256(listing.encode()).hexdigest()}
