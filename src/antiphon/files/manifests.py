"""Manifests, which prove that existing files are a command's own unedited output."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files.digests import compute_digest
from antiphon.files.reading import read_json
from antiphon.files.transactions import OutputTransaction, convert_write_errors


@dataclass(frozen=True)
class OutputManifest:
    """The file `path`, which stores the digests of `outputs`. Their names must be distinct."""

    path: Path
    outputs: Sequence[Path]
    origin: str  # Identifies the command and its inputs.

    def find_foreign_outputs(self) -> list[Path]:
        """Return the existing `outputs` that `origin` did not write, or that were edited since."""
        stored = read_json(self.path) if self.path.is_file() else None
        is_same_origin = isinstance(stored, dict) and stored.get("origin") == self.origin
        digests = stored.get("sha256", {}) if is_same_origin and stored else {}
        return [
            output
            for output in self.outputs
            if output.is_file()
            and output.stat().st_size
            and (output.name not in digests or digests[output.name] != compute_digest(output))
        ]

    def check_outputs(self) -> None:
        """Raise if writing `outputs` would replace a foreign file."""
        for output in self.find_foreign_outputs():
            raise AntiphonError(
                f"{output} exists, and is not this command's unedited output for the same "
                "input. Choose another --out, or delete the file."
            )

    @contextmanager
    def open_transaction(self) -> Iterator[OutputTransaction]:
        """Yield a transaction for `outputs`, whose commit also updates the manifest."""
        with OutputTransaction() as transaction:
            # Staged first, so that it is renamed before any file that it describes.
            temporary_path = transaction.stage(self.path)
            yield transaction
            self.check_outputs()
            with convert_write_errors(self.path):
                digests = {
                    output.path.name: compute_digest(output.temporary_path)
                    for output in transaction.outputs
                    if output.path in self.outputs
                }
                record = {"origin": self.origin, "sha256": digests}
                temporary_path.write_text(json.dumps(record, indent=2) + "\n", "ascii")
