"""A model behind an OpenAI-compatible HTTP API, as a generator."""

import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from antiphon.errors import AntiphonError
from antiphon.generators.endpoint_config import EndpointConfig, normalize_base_url
from antiphon.generators.http_client import RetryingClient
from antiphon.generators.registry import read_generator_config
from antiphon.generators.replies import extract_translation
from antiphon.generators.reply_cache import Reply, ReplyCache
from antiphon.progress import log
from antiphon.runtime.config import Runtime
from antiphon.search.generator import Generation, Hints
from antiphon.search.options import SearchOptions


class EndpointGenerator:
    """Sends one request for each segment, so that no reply can belong to another segment."""

    def __init__(self, config: EndpointConfig) -> None:
        self._config, self.languages = config, config.languages
        route = "/chat/completions" if config.prompt.is_chat else "/completions"
        url, variable = normalize_base_url(config.url) + route, config.get_key_variable()
        advice = (
            f"Check the key in the environment variable {variable}"
            if variable
            else "Put its key in an environment variable, and import it with --key-variable NAME"
        )
        self._client = RetryingClient(
            url, _read_api_key(variable), advice, config.timeout_seconds, config.max_retries
        )
        self._cache = None if config.skips_cache else ReplyCache(url)
        # Shared by all calls, so that `concurrency` also holds in a server.
        self._executor = ThreadPoolExecutor(config.concurrency)
        log.info(f"Sending text to {url}{f', with the key in {variable}' if variable else ''}.")

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        return cls(read_generator_config(directory, EndpointConfig))

    def generate(self, sources: Sequence[str], options: SearchOptions) -> list[list[Generation]]:
        return self.generate_with_hints(sources, [Hints()] * len(sources), options)

    def generate_with_hints(
        self, sources: Sequence[str], hints: Sequence[Hints], options: SearchOptions
    ) -> list[list[Generation]]:
        """Return one hypothesis for each source, or none if its reply has no translation."""
        prompts = [
            self._config.prompt.render_text(source, source_hints, self.languages)
            for source, source_hints in zip(sources, hints, strict=True)
        ]
        replies = self._fetch_replies(list(dict.fromkeys(prompts)), options)
        nbest_lists = []
        for source, prompt in zip(sources, prompts, strict=True):
            text = extract_translation(replies[prompt].text, source, self.languages)
            nbest_lists.append([Generation(text, 0.0, replies[prompt].truncated)] if text else [])
        return nbest_lists

    def _fetch_replies(self, prompts: list[str], options: SearchOptions) -> dict[str, Reply]:
        """Map each of `prompts` to its reply. The first error cancels the unsent requests."""
        cancel_event = threading.Event()

        def fetch_or_cancel(prompt: str) -> Reply | None:
            try:
                return self._fetch_reply(self._create_request(prompt, options), cancel_event)
            except BaseException:
                cancel_event.set()
                raise

        try:
            replies = list(self._executor.map(fetch_or_cancel, prompts))
        finally:
            cancel_event.set()
        return {prompt: reply for prompt, reply in zip(prompts, replies, strict=True) if reply}

    def _create_request(self, text: str, options: SearchOptions) -> dict[str, Any]:
        prompt, request = self._config.prompt, dict(self._config.parameters)
        if options.sampling_top_k:
            request |= {"temperature": 1, "seed": options.seed}
        if prompt.is_chat:
            request["messages"] = prompt.create_messages(text, self.languages)
        else:
            request["prompt"] = text
        return request | {"model": self._config.model}

    def _fetch_reply(self, request: dict[str, Any], cancel_event: threading.Event) -> Reply | None:
        if self._cache and (reply := self._cache.read_reply(request)):
            return reply
        if (content := self._client.post_json(request, cancel_event)) is None:
            return None
        if (reply := _parse_reply(content)) is None:
            raise self._client.create_error(
                f"sent a reply that is not a completion: {self._client.quote_content(content)}. "
                "Check that the URL is that of an OpenAI-compatible API"
            )
        if self._cache:
            self._cache.write_reply(request, reply)
        return reply


def _read_api_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        raise AntiphonError(
            f"Set the environment variable {variable} to the endpoint's API key, as one line of "
            "ASCII characters."
        )
    return key


def _parse_reply(content: bytes) -> Reply | None:
    """Return the first choice in a response body, or None if `content` is malformed."""
    try:
        match json.loads(content)["choices"][0]:
            case {"finish_reason": "content_filter"} | {"message": {"content": None}}:
                return Reply("", truncated=False)
            case {"message": {"refusal": str(refusal)}} if refusal:
                return Reply("", truncated=False)
            case {"message": {"content": str(text)}} | {"text": str(text)} as choice:
                text.encode()  # JSON can encode an unpaired surrogate, which is not text.
                return Reply(text, choice.get("finish_reason") == "length")
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    return None
