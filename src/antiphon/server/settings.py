"""Server options and fixed request limits."""

import re
from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from antiphon.options import Options

MAX_TEXTS = 2000
MAX_ALTERNATIVES = 10
MAX_GLOSSARY_TERMS = 200
MAX_TERM_CHARACTERS = 200


class ServerSettings(Options):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. 0.0.0.0 accepts other machines, and needs a key."""
    port: int = Field(5000, ge=0, le=65535)
    """The port to listen on. 0 selects a free port."""
    api_key: SecretStr | None = None
    """Require this key. Set ANTIPHON_API_KEY instead to keep it out of the process list."""
    allow_anonymous: bool = False
    """Serve other machines without a key. Anyone who can connect can read the memories."""
    allow_origin: list[str] = Field([])
    """An origin, such as https://example.org, that may call a server with no key. Repeatable."""
    char_limit: int = Field(100_000, ge=1)
    """The maximum number of characters in the texts of one request."""
    upload_limit: int = Field(10, ge=1, le=200)
    """The maximum size of a file or request body, in megabytes."""
    queue: int = Field(256, ge=1, le=4096)
    """The maximum number of requests in progress. Further requests get status 503."""
    suggestions: Path | None = None
    """Enable POST /suggest, and store its corrections in this SQLite file."""

    @field_validator("api_key")
    @classmethod
    def _validate_api_key(cls, key: SecretStr | None) -> SecretStr | None:
        # An unset shell variable expands to "", which must not disable authentication.
        if key is not None and not key.get_secret_value().strip():
            raise ValueError("the key is empty; provide a key or omit the option")
        return key

    @field_validator("allow_origin")
    @classmethod
    def _normalize_origins(cls, origins: list[str]) -> list[str]:
        origins = [origin.lower().rstrip("/") for origin in origins]
        if not all(re.fullmatch(r"\*|https?://[^/\s]+", origin) for origin in origins):
            raise ValueError("expected an origin with no path, such as https://example.org, or *")
        return origins

    @property
    def upload_bytes(self) -> int:
        return self.upload_limit * 1_000_000
