"""A prompted causal language model, as a generator and a scorer."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from antiphon.generators.prompts import Prompt
from antiphon.generators.registry import read_generator_config
from antiphon.generators.replies import extract_translation
from antiphon.language_models.model import WORD_JOINER, LanguageModel
from antiphon.language_models.prefix_tree import ScoringRequest
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.search.generator import Generation, Hints
from antiphon.search.options import SearchOptions
from antiphon.text.languages import Languages

# A tokenizer may need far more tokens for the target language. The spare ones are for a preamble.
_MAX_TOKENS_PER_SOURCE_BYTE, _SPARE_TOKENS = 1.0, 32


class CausalLMConfig(Options):
    languages: tuple[str, str]
    prompt: Prompt

    def apply_chat_template(self, tokenizer: Any, text: str) -> str:
        """Return the model input for `text`, a result of `prompt.render_text`."""
        if not self.prompt.is_chat:
            return text
        chat: str = tokenizer.apply_chat_template(
            self.prompt.create_messages(text, self.languages),
            add_generation_prompt=self.prompt.adds_generation_prompt,
            enable_thinking=False,
            tokenize=False,
        )
        return chat


class CausalLMGenerator:
    def __init__(self, model: LanguageModel, config: CausalLMConfig) -> None:
        self._model, self._config, self._prompt = model, config, config.prompt
        # A model that continues plain text would go on to invent further lines.
        self._end_ids = model.eos_ids if config.prompt.is_chat else model.line_end_ids

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        config = read_generator_config(directory, CausalLMConfig)
        return cls(LanguageModel.load(directory, runtime), config)

    @property
    def languages(self) -> Languages:
        return self._config.languages

    def generate(self, sources: Sequence[str], options: SearchOptions) -> list[list[Generation]]:
        return self.generate_with_hints(sources, [Hints()] * len(sources), options)

    def generate_with_hints(
        self, sources: Sequence[str], hints: Sequence[Hints], options: SearchOptions
    ) -> list[list[Generation]]:
        """Return each source's hypotheses, without the replies that have no translation."""
        prompts = list(map(self._encode_input, map(self._render_input, sources, hints)))
        limits = [
            int(len(source.encode()) * _MAX_TOKENS_PER_SOURCE_BYTE) + _SPARE_TOKENS
            for source in sources
        ]
        outputs = self._model.generate_continuations(prompts, limits, self._end_ids, options)
        return [
            [
                Generation(text, score, truncated)
                for reply, score, truncated in continuations
                if (text := self._extract_translation(reply, source))
            ]
            for source, continuations in zip(sources, outputs, strict=True)
        ]

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        """Return the log-probability of each hypothesis as the whole reply to its prompt."""
        return [total for total, _ in self.compute_likelihoods(sources, hypotheses, ())]

    def compute_likelihoods(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        generations: Sequence[Generation | None],
    ) -> list[tuple[float, int]]:
        """Score every hypothesis anew, since its generation may have had hints and chatter."""
        texts = {source: self._render_input(source, Hints()) for source in dict.fromkeys(sources)}
        prompts = {source: self._encode_input(text) for source, text in texts.items()}
        requests = []
        for source, hypothesis in zip(sources, hypotheses, strict=True):
            text, prompt = texts[source], prompts[source]
            has_space = not (self._prompt.is_chat or text[-1].isspace())
            reply = " " * has_space + self._model.escape_special_tokens(hypothesis)
            # They are encoded together, because a token may span the boundary.
            tokens = self._encode_input(text + reply)
            common = takewhile(lambda pair: pair[0] == pair[1], zip(prompt, tokens, strict=False))
            requests.append(ScoringRequest(tokens, max(1, len(list(common)))))
        return self._model.score_requests(requests, self._end_ids)

    def _render_input(self, source: str, hints: Hints) -> str:
        escape = self._model.escape_special_tokens
        text = self._prompt.render_text(source, hints, self.languages, escape)
        return self._config.apply_chat_template(self._model.tokenizer, text)

    def _encode_input(self, text: str) -> tuple[int, ...]:
        # A chat template writes the start token itself.
        adds_special_tokens = self._prompt.adds_special_tokens and not self._prompt.is_chat
        return self._model.encode_text(text, adds_special_tokens)

    def _extract_translation(self, reply: str, source: str) -> str | None:
        reply = reply if WORD_JOINER in source else reply.replace(WORD_JOINER, "")
        return extract_translation(reply, source, self.languages)
