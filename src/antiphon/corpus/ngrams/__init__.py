"""N-gram language models: modified Kneser-Ney estimation, queries and ARPA files."""

from antiphon.corpus.ngrams.model import NgramModel

__all__ = ["NgramModel"]
