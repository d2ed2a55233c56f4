"""A disk cache of an endpoint's replies, with one file for each request."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from antiphon.errors import AntiphonError
from antiphon.files import read_json, write_json


class Reply(NamedTuple):
    text: str
    truncated: bool


class ReplyCache:
    """The replies of `url`, which only the current user can read. Processes may share it."""

    def __init__(self, url: str) -> None:
        self._url, self._directory = url, user_cache_path("antiphon") / "endpoints"
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise AntiphonError(
                f"Cannot create the reply cache {self._directory}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a writable directory, or import with --no-cache."
            ) from error

    def read_reply(self, request: dict[str, Any]) -> Reply | None:
        """Return the reply to `request`, or None if its file is missing or corrupt."""
        try:
            return Reply(**read_json(self._get_path(request)))
        except (AntiphonError, TypeError):
            return None

    def write_reply(self, request: dict[str, Any], reply: Reply) -> None:
        write_json(self._get_path(request), reply._asdict())

    def _get_path(self, request: dict[str, Any]) -> Path:
        key = json.dumps([self._url, request], sort_keys=True)
        digest = hashlib.sha256(key.encode()).hexdigest()
        return self._directory / digest[:2] / f"{digest[2:]}.json"
