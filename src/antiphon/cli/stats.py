"""`antiphon stats`."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, SourceLanguage, TargetLanguage
from antiphon.corpus.reading import read_pairs
from antiphon.corpus.statistics import SplitStatistics, TokenizeFunction, compute_corpus_statistics
from antiphon.errors import AntiphonError
from antiphon.files import write_json, write_lines
from antiphon.text.languages import Languages, Pair, compare_language_pairs
from antiphon.text.units import split_on_spaces, units

HeldOut = Annotated[
    Sequence[str], Parameter(help="A held-out corpus. Repeatable.", show_default=False)
]


def run_command(
    train: Annotated[str, Parameter(help="The training corpus, which defines the known types.")],
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    dev: HeldOut = (),
    test: HeldOut = (),
    text: Annotated[
        Literal["units", "words"],
        Parameter(help="Count lowercased word-like units, or space-separated tokens."),
    ] = "units",
    codecs: Annotated[str | None, Parameter(help="Count this model's tokens instead.")] = None,
    json: Annotated[bool, Parameter(help="Print the statistics as JSON.")] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Count the sentences, tokens, types and unknown types of each split."""
    languages = source, target
    tokenize = units if text == "units" else split_on_spaces
    tokenizers = _load_model_tokenizers(codecs, languages) if codecs else (tokenize, tokenize)
    held_out = {}  # Read first, to report errors before reading the large training corpus.
    for role, corpora in (("dev", dev), ("test", test)):
        for corpus_number, corpus in enumerate(corpora, 1):
            name = f"{role} {corpus_number}" if len(corpora) > 1 else role
            held_out[name] = list(read_pairs(corpus, languages, encoding))
    splits: dict[str, Iterable[Pair]] = {
        "train": read_pairs(train, languages, encoding),
        **held_out,
    }
    statistics = compute_corpus_statistics(splits, tokenizers)
    if json:
        write_json("-", statistics)
    else:
        write_lines("-", _format_table(statistics, languages))


def _load_model_tokenizers(
    directory: str, languages: Languages
) -> tuple[TokenizeFunction, TokenizeFunction]:
    from antiphon.models.serialization import load_model

    model = load_model(directory)
    model_languages = model.config.languages
    direction = compare_language_pairs(model_languages, languages)
    if direction == "same":
        return model.source_tokenizer.encode, model.target_tokenizer.encode
    if direction == "reversed":
        return model.target_tokenizer.encode, model.source_tokenizer.encode
    raise AntiphonError(
        f"{directory} is a model of {' and '.join(model_languages)}, "
        f"not of {' and '.join(languages)}."
    )


def _format_table(statistics: dict[str, SplitStatistics], languages: Languages) -> list[str]:
    rows = [["split", "side", "sentences", "tokens", "types", "unknown types", "unknown tokens"]]
    for name, split in statistics.items():
        for language, side in zip(languages, (split["source"], split["target"]), strict=True):
            counts = [split["sentences"], *side.values()]
            rows.append(
                [name, language, *("-" if value is None else f"{value:,}" for value in counts)]
            )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[index]) if index < 2 else cell.rjust(widths[index])
            for index, cell in enumerate(row)
        )
        for row in rows
    ]
