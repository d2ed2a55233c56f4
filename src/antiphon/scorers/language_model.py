"""A pretrained monolingual language model as a feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.language_models.model import LanguageModel
from antiphon.language_models.prefix_tree import ScoringRequest
from antiphon.runtime.config import Runtime
from antiphon.search.generator import Generation


@dataclass(frozen=True)
class LanguageModelScorer:
    """The log-probability of the hypothesis as the first line of a text. It ignores the source."""

    model: LanguageModel

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        return cls(LanguageModel.load(directory, runtime))

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return [total for total, _ in self.compute_likelihoods(sources, hypotheses, ())]

    def compute_likelihoods(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        generations: Sequence[Generation | None],
    ) -> list[tuple[float, int]]:
        model, start_id = self.model, self.model.tokenizer.bos_token_id
        # A model without a start token has seen an end token before each training text.
        start_id = model.eos_ids[0] if start_id is None else start_id
        encoded = (model.encode_text(model.escape_special_tokens(text)) for text in hypotheses)
        requests = [ScoringRequest((start_id, *tokens), 1) for tokens in encoded]
        return model.score_requests(requests, model.line_end_ids)
