"""Arguments that several commands share."""

from typing import Annotated

from cyclopts import Parameter

from antiphon.text.languages import check_language


def _validate_language(_type: object, code: str | None) -> None:
    if code is not None:
        check_language(code)


SourceLanguage = Annotated[
    str,
    Parameter(name="--from", help="The source language, such as ja.", validator=_validate_language),
]
TargetLanguage = Annotated[
    str,
    Parameter(name="--to", help="The target language, such as en.", validator=_validate_language),
]
Corpus = Annotated[
    str, Parameter(help="A corpus prefix, SOURCE,TARGET paths, or one bilingual file.")
]
Encoding = Annotated[str, Parameter(help="The encoding of input files that have no BOM.")]
Output = Annotated[
    str, Parameter(help="The output file; - is standard output.", allow_leading_hyphen=True)
]
Nbest = Annotated[
    str,
    Parameter(
        help="A Moses or Marian n-best list; - is standard input.", allow_leading_hyphen=True
    ),
]
Reference = Annotated[list[str], Parameter(help="A reference translation. Repeatable.")]
Tokenize = Annotated[
    str | None,
    Parameter(
        help="The tokenizer for metrics: 13a, intl, zh, ja-mecab, ko-mecab, char, none, or a "
        "segmenter (moses, jieba, mecab-jumandic). Defaults to the standard one for the language."
    ),
]
TuningMetricName = Annotated[
    str, Parameter(help="The metric to tune for: bleu, chrf or an imported neural scorer.")
]
Lowercase = Annotated[bool, Parameter(help="Ignore case.")]
