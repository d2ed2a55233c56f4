"""Reference sets and their validation."""

from collections.abc import Sequence

from antiphon.errors import AntiphonError

# Reference sets, as in sacreBLEU: `references[r][k]` is reference r of sentence k.
References = Sequence[Sequence[str]]


def check_references(sentences: Sequence[object], references: References) -> None:
    """Raise unless `references` is a list of sets that each have one entry per sentence."""
    if isinstance(sentences, str):
        raise AntiphonError("The translations must be a list of sentences, not one string.")
    if len(sentences) == 0:
        raise AntiphonError("There are no sentences to score.")
    if len(references) == 0 or any(isinstance(lines, str) for lines in references):
        raise AntiphonError(
            "The references must be a list of reference sets, each a list of sentences. "
            "For one reference per sentence, pass [references]."
        )
    for set_number, lines in enumerate(references, 1):
        if len(lines) != len(sentences):
            raise AntiphonError(
                f"Reference set {set_number} has {len(lines):,} sentences but there are "
                f"{len(sentences):,} translations. Each set needs one sentence per translation."
            )


def lowercase_texts(texts: References) -> list[list[str]]:
    return [[line.lower() for line in lines] for lines in texts]
