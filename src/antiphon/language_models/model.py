"""`LanguageModel`: a network and its tokenizer, which score and continue token sequences."""

import inspect
import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

from antiphon.files import read_json
from antiphon.language_models.loading import load_network, load_tokenizer, report_loading_errors
from antiphon.language_models.prefix_tree import (
    PrefixTree,
    ScoringRequest,
    group_requests,
    split_into_windows,
)
from antiphon.language_models.quantization import configure_inference, quantize_network
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.search.batching import create_padded_batches, run_batches
from antiphon.search.options import SearchOptions

CAPABILITIES_FILE, INPUT_SCALES_FILE = "capabilities.json", "input_scales.safetensors"
# Inserted into a special token's spelling in user text, which then no longer matches that token.
WORD_JOINER = "\u2060"
_MAX_BATCH_ROWS, _MAX_BATCH_TOKENS = 32, 8192
# transformers samples from torch's global random number generator.
_SAMPLING_LOCK = threading.Lock()


class Capabilities(Options):
    """The optimizations that reproduced the network's own scores when it was imported."""

    supports_prefix_tree: bool = False
    supports_int8: bool = False


class Continuation(NamedTuple):
    text: str
    score: float
    truncated: bool


class LanguageModel:
    """Thread-safe. `threads` batches run in parallel."""

    def __init__(
        self, network: Any, tokenizer: Any, uses_prefix_tree: bool, threads: int = 1
    ) -> None:
        self.network, self.tokenizer, self._threads = network, tokenizer, threads
        config = network.config.get_text_config()
        self.max_length: int = getattr(config, "max_position_embeddings", None) or sys.maxsize
        # A tree's mask replaces that of a sliding window, so a tree must fit in the window.
        windows = [getattr(config, key, None) for key in ("sliding_window", "window_size")]
        self._max_tree_depth = min(filter(None, [*windows, self.max_length])) * uses_prefix_tree
        self._selects_logits = "logits_to_keep" in inspect.signature(network.forward).parameters

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        """Load a directory that `save_language_model` wrote, and set torch's thread count."""
        path = directory / CAPABILITIES_FILE
        capabilities = Capabilities.parse(read_json(path), path)
        precision, threads = configure_inference(runtime, directory, capabilities.supports_int8)
        dtype = "auto" if precision == "int8" else getattr(torch, precision)
        network = load_network(directory, directory, dtype)
        with report_loading_errors(directory):
            if precision == "int8":
                quantize_network(network, load_file(directory / INPUT_SCALES_FILE))
            network.to(runtime.resolve_device())
        tokenizer = load_tokenizer(directory, directory)
        return cls(network, tokenizer, capabilities.supports_prefix_tree, threads)

    @cached_property
    def eos_ids(self) -> list[int]:
        """The tokens that end a text or a chat turn."""
        configured = self.network.generation_config.eos_token_id
        ids = configured if isinstance(configured, list) else [configured]
        return sorted({*ids, self.tokenizer.eos_token_id} - {None})

    @cached_property
    def line_end_ids(self) -> list[int]:
        """The tokens that end a line of plain text."""
        ids = (self.encode_text(text)[-1] for text in ("\n", "\n\n"))
        newline_ids = {token for token in ids if "\n" in self.tokenizer.decode([token])}
        return sorted({*self.eos_ids, *newline_ids})

    def encode_text(self, text: str, adds_special_tokens: bool = False) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=adds_special_tokens))

    def escape_special_tokens(self, text: str) -> str:
        """Return `text` with no spelling of a special token, so that it cannot end a turn."""
        for token in self._special_tokens:
            if token in text:
                text = text.replace(token, token[0] + WORD_JOINER + token[1:])
        return text

    def score_requests(
        self, requests: Sequence[ScoringRequest], end_ids: list[int]
    ) -> list[tuple[float, int]]:
        """Return each request's log-probability and token count. Any of `end_ids` ends a text."""
        split = [split_into_windows(request, self.max_length) for request in requests]
        windows = [window for request_windows in split for window in request_windows]
        scores = iter(
            run_batches(
                lambda group: self._score_tree([windows[index] for index in group], end_ids),
                group_requests(windows, self._max_tree_depth),
                self._threads,
            )
        )
        return [
            (sum(next(scores) for _ in request_windows), len(request.tokens) - request.start + 1)
            for request, request_windows in zip(requests, split, strict=True)
        ]

    def generate_continuations(
        self,
        prompts: Sequence[tuple[int, ...]],
        max_new_tokens: Sequence[int],
        end_ids: list[int],
        options: SearchOptions,
    ) -> list[list[Continuation]]:
        """Return each prompt's continuations, best first; none if it fills the context window."""
        lengths = [
            min(len(prompt) + limit, self.max_length)
            for prompt, limit in zip(prompts, max_new_tokens, strict=True)
        ]
        rows_per_prompt = 1 if options.sampling_top_k else options.beam_size

        def get_batch_size(length: int) -> int:
            # A sample must not depend on its batch, and padding must not exceed the window.
            if options.sampling_top_k or 2 * length > self.max_length:
                return 1
            row_count = min(_MAX_BATCH_ROWS, _MAX_BATCH_TOKENS // length)
            return max(1, min(row_count // rows_per_prompt, -(-len(prompts) // self._threads)))

        def generate_batch(batch: list[int]) -> list[list[Continuation]]:
            limit = max(lengths[index] - len(prompts[index]) for index in batch)
            if limit <= 0:
                return [[] for _ in batch]
            return self._generate_batch([prompts[i] for i in batch], limit, end_ids, options)

        batches = create_padded_batches(lengths, get_batch_size)
        return run_batches(generate_batch, batches, self._threads)

    @cached_property
    def _special_tokens(self) -> list[str]:
        added_tokens = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in added_tokens if token.special and token.content[1:]]

    def _score_tree(self, requests: list[ScoringRequest], end_ids: list[int]) -> list[float]:
        tree = PrefixTree()
        # The output at each of these nodes predicts the next token, or the end after the last.
        paths = [tree.add_sequence(tokens)[start - 1 :] for tokens, start, _ in requests]
        nodes = sorted({node for path in paths for node in path})
        rows = {node: row for row, node in enumerate(nodes)}
        logits = self._compute_logits(tree, nodes, is_chain=len(requests) == 1)
        log_probs = logits.float().log_softmax(1)
        end_scores = log_probs[:, end_ids].logsumexp(1).tolist()
        scores = []
        for (tokens, start, includes_end), path in zip(requests, paths, strict=True):
            total = log_probs[[rows[node] for node in path[:-1]], list(tokens[start:])].sum()
            scores.append(float(total) + (end_scores[rows[path[-1]]] if includes_end else 0.0))
        return scores

    def _compute_logits(self, tree: PrefixTree, nodes: list[int], is_chain: bool) -> Tensor:
        """Return the logits [node, vocabulary] of `nodes`."""
        to_tensor = partial(torch.tensor, device=self.network.device)
        inputs = {"input_ids": to_tensor([tree.tokens])}
        if not is_chain:
            dtype = self.network.dtype
            mask = torch.where(to_tensor(tree.create_attention_mask()), 0.0, torch.finfo(dtype).min)
            inputs["attention_mask"] = mask.to(dtype)[None, None]
            inputs["position_ids"] = to_tensor([tree.positions])
        if self._selects_logits:
            inputs["logits_to_keep"] = to_tensor(nodes)
        logits: Tensor = self.network(**inputs, use_cache=False).logits[0]
        return logits if self._selects_logits else logits[nodes]

    def _generate_batch(
        self,
        prompts: list[tuple[int, ...]],
        max_new_tokens: int,
        end_ids: list[int],
        options: SearchOptions,
    ) -> list[list[Continuation]]:
        padded_length, padding_id = max(map(len, prompts)), end_ids[0]
        to_tensor = partial(torch.tensor, device=self.network.device)
        beam_size = 1 if options.sampling_top_k else options.beam_size
        settings: dict[str, Any] = {}
        if options.sampling_top_k:
            settings = {"do_sample": True, "top_k": options.sampling_top_k}
        elif beam_size > 1:
            settings = {
                "num_beams": beam_size,
                "num_return_sequences": beam_size,
                "length_penalty": options.length_penalty,
                "early_stopping": True,
            }
        with _SAMPLING_LOCK if options.sampling_top_k else nullcontext():
            if options.sampling_top_k:
                torch.manual_seed(hash((options.seed, *prompts[0])))
            sequences = self.network.generate(
                input_ids=to_tensor(
                    [[padding_id] * (padded_length - len(p)) + list(p) for p in prompts]
                ),
                attention_mask=to_tensor(
                    [[0] * (padded_length - len(p)) + [1] * len(p) for p in prompts]
                ),
                min_new_tokens=1,
                max_new_tokens=max_new_tokens,
                eos_token_id=end_ids,
                pad_token_id=padding_id,
                **settings,
            )
        return [
            [self._decode_tokens(tokens, -rank, end_ids) for rank, tokens in enumerate(nbest)]
            for nbest in sequences[:, padded_length:].reshape(len(prompts), beam_size, -1).tolist()
        ]

    def _decode_tokens(self, tokens: list[int], score: float, end_ids: list[int]) -> Continuation:
        end = next((index for index, token in enumerate(tokens) if token in end_ids), None)
        text = self.tokenizer.decode(
            tokens[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return Continuation(text, score, truncated=end is None)
