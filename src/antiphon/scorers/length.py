"""The `length` feature."""

from collections.abc import Sequence


class LengthScorer:
    """The length in characters, which does not depend on the generator's tokenizer."""

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return [len(hypothesis) for hypothesis in hypotheses]
