"""Corrections from POST /suggest, stored in an SQLite file and applied to the served pairs."""

import os
import sqlite3
import threading
from pathlib import Path

from fastapi import HTTPException

from antiphon.errors import AntiphonError
from antiphon.server.language_pairs import LanguagePair, LanguagePairRegistry
from antiphon.text.spans import preserves_spans

# All corrections are loaded into memory.
MAX_STORED_CHARACTERS = 100_000_000
# An entry's overhead in memory, which counts toward the limit.
_ENTRY_CHARACTERS = 100
# The table has LibreTranslate's columns, so that its `suggestions.db` opens unchanged.
_COLUMNS = ("q", "s", "source", "target")


class SuggestionStore:
    """Loads the corrections at `path` into the pairs of `registry`, and appends to it. Thread-safe.

    Rows for a pair that is not served stay in the file.
    """

    def __init__(self, path: Path, registry: LanguagePairRegistry) -> None:
        self._lock = threading.Lock()
        self._character_count = 0
        # The file contains users' text, so a new one is readable only by its owner.
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        self._connection = sqlite3.connect(path, check_same_thread=False)
        try:
            definitions = ", ".join(f"{column} TEXT NOT NULL" for column in _COLUMNS)
            self._connection.execute(f"CREATE TABLE IF NOT EXISTS suggestions ({definitions})")
            query = f"SELECT {', '.join(_COLUMNS)} FROM suggestions ORDER BY rowid"
            for text, translation, source, target in self._connection.execute(query):
                pair = registry.match_pair(source, target)
                if pair and _is_valid(text, translation):
                    self._apply_correction(pair, text, translation)
        except sqlite3.Error as error:
            self.close()
            raise AntiphonError(
                f"Cannot use {path} for --suggestions: {error}. Provide a new path, or a file "
                "that this option created."
            ) from error

    def add_correction(self, pair: LanguagePair, text: str, translation: str) -> None:
        """Commit `translation` of `text` to disk, and then apply it to `pair`."""
        if not _is_valid(text, translation):
            raise AntiphonError(
                "Invalid request: q and s must not be blank, and s must have the placeholders, "
                "tags and URLs of q."
            )
        with self._lock:
            if self._character_count + len(text) + len(translation) > MAX_STORED_CHARACTERS:
                limit = f"{MAX_STORED_CHARACTERS:,} characters"
                raise HTTPException(507, f"The stored suggestions have reached {limit}.")
            try:
                with self._connection:
                    self._connection.execute(
                        f"INSERT INTO suggestions ({', '.join(_COLUMNS)}) VALUES (?, ?, ?, ?)",
                        (text, translation, pair.source, pair.target),
                    )
            except sqlite3.OperationalError as error:
                raise HTTPException(507, f"The suggestion was not stored: {error}.") from error
            self._apply_correction(pair, text, translation)

    def close(self) -> None:
        self._connection.close()

    def _apply_correction(self, pair: LanguagePair, text: str, translation: str) -> None:
        self._character_count += len(text) + len(translation) + _ENTRY_CHARACTERS
        pair.corrected_memory.add_correction(text, translation)


def _is_valid(text: str, translation: str) -> bool:
    return bool(text.strip() and translation.strip()) and preserves_spans(text, translation)
