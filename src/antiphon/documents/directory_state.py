"""The record of what `translate_directory` wrote, from which a rerun decides what to skip."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from antiphon.checks.report import MemorySuggestion, ReportEntry
from antiphon.errors import AntiphonError
from antiphon.text.warnings import TranslationWarning

STATE_FILE_NAME = ".antiphon-state"


class FileRecord(NamedTuple):
    input_digest: str  # Of the source file and the settings.
    output_digest: str
    # Of the unedited output that it replaces. A record is committed before its file is renamed.
    replaced_digest: str | None
    is_merged: bool  # Whether the output includes translations from an existing catalog.


class DirectoryState:
    """File records and report entries by relative path, in SQLite so that they stay on disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute(
            "CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, input_digest TEXT, "
            "output_digest TEXT, replaced_digest TEXT, is_merged INTEGER, entries TEXT)"
        )

    def find_record(self, name: str) -> FileRecord | None:
        query = f"SELECT {', '.join(FileRecord._fields)} FROM files WHERE path = ?"
        row = self._connection.execute(query, [os.fsencode(name)]).fetchone()
        return FileRecord(*row) if row else None

    def read_entries(self, name: str) -> list[ReportEntry]:
        query = "SELECT entries FROM files WHERE path = ?"
        (text,) = self._connection.execute(query, [os.fsencode(name)]).fetchone()
        entries = json.loads(text)
        for entry in entries:
            entry["warnings"] = tuple(TranslationWarning(**item) for item in entry["warnings"])
            entry["suggestions"] = tuple(MemorySuggestion(**item) for item in entry["suggestions"])
        return [ReportEntry(**entry) for entry in entries]

    def write_records(self, rows: Iterable[tuple[str, FileRecord, list[ReportEntry]]]) -> None:
        """Commit a (relative path, record, entries) row for each file, in one transaction."""
        values = (
            (os.fsencode(name), *record, json.dumps(list(map(asdict, entries))))
            for name, record, entries in rows
        )
        with self._connection:
            self._connection.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", values)


@contextmanager
def open_directory_state(output_directory: Path) -> Iterator[DirectoryState]:
    path = output_directory / STATE_FILE_NAME
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield DirectoryState(connection)
    except sqlite3.Error as error:
        raise AntiphonError(
            f"Cannot use {path}: {error}. If it is corrupt, delete it and the outputs to redo."
        ) from error
