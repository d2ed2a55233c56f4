"""Access control: the API key check, and the origin check for a server without a key."""

import secrets
from ipaddress import ip_address

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from antiphon.errors import AntiphonError
from antiphon.server.protocol import create_error_response
from antiphon.server.settings import ServerSettings

# Always allowed: users install extensions deliberately, and many LibreTranslate clients are one.
_EXTENSION_SCHEMES = ("chrome-extension://", "moz-extension://", "safari-web-extension://")


def check_api_key(settings: ServerSettings, api_key_field: object, headers: Headers) -> None:
    """Compare `settings.api_key` with `api_key_field`, or else with the bearer token in `headers`.

    Raise `HTTPException` with status 400 for a missing key and 403 for a wrong key.
    """
    if settings.api_key is None:
        return
    scheme, _, token = headers.get("authorization", "").partition(" ")
    provided_key = api_key_field or (token.strip() if scheme.lower() == "bearer" else "")
    if not provided_key:
        raise HTTPException(400, "This server requires an API key. Send it as api_key.")
    expected_key = settings.api_key.get_secret_value()
    if not secrets.compare_digest(str(provided_key).encode(), expected_key.encode()):
        raise HTTPException(403, "Invalid API key.")


def check_exposure(settings: ServerSettings) -> None:
    """Refuse a `settings.host` that other machines can reach, unless access is configured."""
    if not (is_loopback(settings.host) or settings.api_key or settings.allow_anonymous):
        raise AntiphonError(
            f"--host {settings.host} would let anyone on the network use the systems and read "
            "their glossaries and memories. Set ANTIPHON_API_KEY or --api-key, or confirm with "
            "--allow-anonymous."
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class OriginCheckMiddleware:
    """Rejects cross-origin requests to a server that has no API key.

    Binding to loopback does not prevent them, because the user's browser runs on the same host.
    The calling site appears in the `Origin` header or, under DNS rebinding, in the `Host` header.
    """

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._allowed_origins = settings.allow_origin
        self._allowed_hosts = {_parse_host(origin) for origin in self._allowed_origins}
        self._is_enabled = settings.api_key is None and "*" not in self._allowed_origins
        self._is_loopback = is_loopback(settings.host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_checked = scope["type"] == "http" and self._is_enabled
        if is_checked and not self._is_allowed(Headers(scope=scope)):
            message = (
                "This server has no API key, so it rejects a foreign Origin or Host header. "
                "Start it with --allow-origin https://YOUR.SITE or with --api-key."
            )
            return await create_error_response(403, message)(scope, receive, send)
        await self._app(scope, receive, send)

    def _is_allowed(self, headers: Headers) -> bool:
        address, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        host = _parse_host(address)
        if self._is_loopback and host and not is_loopback(host) and host not in self._allowed_hosts:
            return False
        is_same_origin = origin in ("", f"http://{address}", f"https://{address}")
        return (
            is_same_origin
            or origin in self._allowed_origins
            or origin.startswith(_EXTENSION_SCHEMES)
        )


def _parse_host(address: str) -> str:
    """Return the host of an origin or a `Host` header, such as `::1` for `http://[::1]:5000`."""
    authority = address.split("://")[-1]
    return authority[1:].partition("]")[0] if authority[:1] == "[" else authority.partition(":")[0]
