"""`antiphon translate` for a directory: the fingerprint of its settings, and its exit status."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import antiphon
from antiphon.errors import AntiphonError
from antiphon.files import PathLike, is_pipe
from antiphon.files.digests import compute_digest

if TYPE_CHECKING:
    from antiphon.documents.directories import FileResult

_MAX_NAMED_FAILURES = 5


def compute_fingerprint(paths: Iterable[PathLike | None], options: Mapping[str, object]) -> str:
    """Return a digest of the contents of `paths`, of `options` and of Antiphon's version."""
    digests = [
        # A pipe cannot be read twice, so it never equals an earlier input.
        uuid4().hex if is_pipe(path) else compute_digest(Path(path))
        for path in filter(None, paths)
    ]
    text = json.dumps([antiphon.__version__, digests, options], sort_keys=True, default=str)
    return sha256(text.encode()).hexdigest()


def check_no_failures(results: Iterable["FileResult"]) -> None:
    if failed := [result.path for result in results if result.status == "failed"]:
        omitted_count = len(failed) - _MAX_NAMED_FAILURES
        raise AntiphonError(
            f"Could not translate {', '.join(failed[:_MAX_NAMED_FAILURES])}"
            + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
            + ". Correct the errors above and rerun the command."
        )
