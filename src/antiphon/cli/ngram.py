"""`antiphon ngram`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Output
from antiphon.cli.outputs import check_output_file
from antiphon.files import STANDARD_STREAM, get_display_name, read_lines
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log


def run_command(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = STANDARD_STREAM,
    /,
    *,
    order: int = 5,
    text: Literal["words", "units"] = "words",
    encoding: Encoding = "utf-8",
    output: Output = "-",
) -> None:
    """Estimate a modified Kneser-Ney language model and print it in ARPA format.

    Parameters
    ----------
    file
        Text with one sentence per line. It may be larger than memory.
    order
        The maximum n-gram length.
    text
        words splits pretokenized text on spaces; units tokenizes and lowercases raw text.
    """
    from antiphon.corpus.ngrams.streaming import estimate_arpa
    from antiphon.text.units import units

    check_output_file(output, [file])
    check_plain_text(file)
    lines = _read_nonblank_lines(file, encoding)
    if fallback_orders := estimate_arpa(
        map(units, lines) if text == "units" else lines, order, output
    ):
        orders = ", ".join(f"{order}-grams" for order in fallback_orders)
        log.warning(
            f"The text is too small or too repetitive to estimate discounts for {orders}; "
            "using the fixed discounts 0.5, 1 and 1.5."
        )


def _read_nonblank_lines(file: str, encoding: str) -> Iterator[str]:
    blank_count = 0
    for line in read_lines(file, encoding):
        if line.strip():
            yield line
        else:
            blank_count += 1
    if blank_count:
        log.info(f"{get_display_name(file)}: skipped {blank_count:,} blank line(s).")
