"""JSON requests to an OpenAI-compatible server, with timeouts and retries."""

import email.utils
import json
import random
import threading
import time
from typing import Any

import httpx2

from antiphon.errors import AntiphonError
from antiphon.progress import log

_RETRIED_STATUSES = {408, 409, 429, 500, 502, 503, 504, 529}
_CONNECT_TIMEOUT_SECONDS, _INITIAL_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 10, 0.5, 30
_MAX_RETRY_AFTER_SECONDS = 600
# A server that refuses connections is down, so it gets fewer attempts than one that is busy.
_MAX_CONNECT_RETRIES = 2
_MAX_RESPONSE_BYTES, _MAX_QUOTED_CHARACTERS = 10_000_000, 200


class RetryingClient:
    """Posts to one `url`, and never follows a redirect. Thread-safe.

    Error messages never contain `api_key`. They end with `key_advice` if authorization fails.
    """

    def __init__(
        self, url: str, api_key: str, key_advice: str, timeout_seconds: float, max_retries: int
    ) -> None:
        self._url, self._api_key, self._key_advice = url, api_key, key_advice
        self._timeout_seconds, self._max_retries = timeout_seconds, max_retries
        self._resume_time = 0.0  # `Retry-After` pauses every thread until this monotonic time.
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx2.Timeout(
                timeout_seconds, connect=min(timeout_seconds, _CONNECT_TIMEOUT_SECONDS)
            ),
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=False,
            # A proxy from the environment tunnels HTTPS, but it would read plain HTTP.
            trust_env=url.startswith("https:"),
        )

    def post_json(self, body: dict[str, Any], cancel_event: threading.Event) -> bytes | None:
        """Return the body of a successful response, or None once `cancel_event` is set."""
        attempt_count, retry_time = 0, 0.0
        while not cancel_event.is_set():
            if (delay := max(retry_time, self._resume_time) - time.monotonic()) > 0:
                cancel_event.wait(delay)
                continue
            attempt_count, max_retries = attempt_count + 1, self._max_retries
            try:
                response, content = self._send_request(body)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                failure = f"cannot be reached ({error}). Check the URL and that the server is up"
                max_retries = min(max_retries, _MAX_CONNECT_RETRIES)
            except httpx2.TimeoutException:
                failure = f"did not reply in {self._timeout_seconds:g} seconds. Raise --timeout"
            except httpx2.RequestError as error:
                failure = f"sent an incomplete response ({error})"
            else:
                if response.is_success:
                    return content
                failure = self._describe_failure(response, content)
                if response.status_code not in _RETRIED_STATUSES:
                    raise self.create_error(failure)
                self._apply_retry_after(response, failure)
            if attempt_count > max_retries:
                raise self.create_error(f"{failure}; attempts: {attempt_count}")
            backoff = min(_INITIAL_BACKOFF_SECONDS * 2 ** (attempt_count - 1), _MAX_BACKOFF_SECONDS)
            retry_time = time.monotonic() + backoff * random.uniform(0.75, 1)
        return None

    def create_error(self, failure: str) -> AntiphonError:
        """Return the error `URL failure.`"""
        return AntiphonError(self._redact_key(f"{self._url} {failure}."))

    def quote_content(self, content: bytes) -> str:
        """Return the start of a response's error message or body, quoted and on one line."""
        text = content.decode(errors="replace")
        try:
            text = str(json.loads(text)["error"]["message"])
        except (ValueError, LookupError, TypeError, RecursionError):
            text = " ".join(text.split())
        return repr(self._redact_key(text)[:_MAX_QUOTED_CHARACTERS])

    def _redact_key(self, text: str) -> str:
        return text.replace(self._api_key, "[key]") if self._api_key else text

    def _send_request(self, body: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        # The library's timeout applies to each read, which a slow stream of bytes never exceeds.
        deadline, content = time.monotonic() + self._timeout_seconds, bytearray()
        with self._client.stream("POST", self._url, json=body) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The deadline passed.")
                if len(content) > _MAX_RESPONSE_BYTES:
                    raise self.create_error(f"sent more than {_MAX_RESPONSE_BYTES:,} bytes")
        return response, bytes(content)

    def _describe_failure(self, response: httpx2.Response, content: bytes) -> str:
        status = response.status_code
        if response.is_redirect:
            location = self.quote_content(response.headers.get("Location", "").encode())
            return f"redirects to {location}, which was not followed. Import that URL to use it"
        if status in (401, 403):
            # The body of this response often has a part of the key.
            return f"returned HTTP {status}. {self._key_advice}"
        advice = ". Check --model and the URL, which usually ends in /v1" if status == 404 else ""
        return f"returned HTTP {status}: {self.quote_content(content)}{advice}"

    def _apply_retry_after(self, response: httpx2.Response, failure: str) -> None:
        seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
        if seconds > _MAX_RETRY_AFTER_SECONDS:
            raise self.create_error(f"{failure}. Run the command again in {seconds:,.0f} seconds")
        if seconds > _MAX_BACKOFF_SECONDS and self._resume_time < time.monotonic():
            log.info(f"Waiting {seconds:.0f} seconds, as {self._url} requests.")
        self._resume_time = max(self._resume_time, time.monotonic() + seconds)


def _parse_retry_after(value: str) -> float:
    """Return the delay in a `Retry-After` value, which is seconds or a date. If invalid, 0."""
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return email.utils.mktime_tz(date) - time.time() if date else 0.0
