"""Downloads from the Hugging Face hub, with a timeout on every request."""

from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_session, snapshot_download

from antiphon.errors import AntiphonError


def download_files(name: str, patterns: list[str]) -> Path:
    """Download the files of the repository `name` that match `patterns`; return their directory.

    If the hub does not respond within `HF_HUB_ETAG_TIMEOUT` seconds, the cached files are used.
    """
    if _set_default_timeout not in (hooks := get_session().event_hooks["request"]):
        hooks.append(_set_default_timeout)
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The client propagates errors of its HTTP and storage libraries.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise AntiphonError(
            f"{name} is not a directory, and cannot be fetched from huggingface.co: {reason}"
        ) from error


def _set_default_timeout(request: Any) -> None:
    """Limit an HTTP `request` that has no timeout, such as the hub client's API calls."""
    timeouts = request.extensions["timeout"]
    request.extensions["timeout"] = {
        phase: seconds or constants.HF_HUB_ETAG_TIMEOUT for phase, seconds in timeouts.items()
    }
