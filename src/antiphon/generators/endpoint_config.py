"""The stored settings of an endpoint. They never include its key."""

import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from antiphon.errors import AntiphonError
from antiphon.generators.prompts import Prompt
from antiphon.options import Options


class EndpointOptions(Options):
    key_variable: str | None = None
    """The environment variable that has the API key. By default no key is sent, except
    OPENAI_API_KEY to api.openai.com."""
    concurrency: int = Field(default=8, ge=1, le=256)
    """The maximum number of requests in progress."""
    timeout_seconds: float = Field(alias="timeout", default=120, gt=0, le=3600)
    """Seconds to wait for each reply."""
    max_retries: int = Field(alias="retries", default=5, ge=0, le=20)
    """How often a request is repeated after a timeout, a rate limit or a server error."""
    skips_cache: bool = Field(alias="no_cache", default=False)
    """Do not save replies in the user's cache directory. A rerun then repeats its requests."""


class EndpointConfig(EndpointOptions):
    url: str
    model: str = Field(min_length=1)
    languages: tuple[str, str]
    prompt: Prompt
    parameters: dict[str, Any] = Field(
        default_factory=lambda: {"temperature": 0, "max_tokens": 2048}
    )
    """Further fields of each request."""

    def get_key_variable(self) -> str | None:
        """Return the name of the variable whose value may be sent to `url`."""
        is_openai = self.url.startswith("https://api.openai.com/")
        return self.key_variable or ("OPENAI_API_KEY" if is_openai else None)


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def normalize_base_url(url: str) -> str:
    """Return the URL that `/chat/completions` is appended to. Errors do not repeat `url`."""
    try:
        parts = urlsplit(url)
        is_valid = is_url(url) and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid or " " in url:
        raise AntiphonError("The endpoint's URL is invalid. Expected http[s]://HOST[:PORT]/PATH.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise AntiphonError(
            "The endpoint's URL has a user name, password or query, which would be stored. "
            "Remove it, and name the environment variable of the key with --key-variable."
        )
    path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/")) if parts.path[1:] else "/v1"
    return parts._replace(path=path).geturl()


def check_key_variable(name: str | None) -> None:
    """Reject a key that was passed instead of its variable's name, without repeating it."""
    if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
        raise AntiphonError(
            "--key-variable takes the uppercase name of an environment variable, such as "
            "OPENAI_API_KEY, and not the key."
        )
