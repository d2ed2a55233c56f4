"""`antiphon select`."""

from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Output
from antiphon.cli.outputs import check_output_file
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, get_display_name, read_lines, write_lines
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.text.languages import check_language


def run_command(
    pool: Annotated[str, Parameter(allow_leading_hyphen=True)] = STANDARD_STREAM,
    /,
    *,
    in_domain: Annotated[str, Parameter(allow_leading_hyphen=True)],
    keep: int,
    lang: str | None = None,
    encoding: Encoding = "utf-8",
    output: Output = "-",
) -> None:
    """Print the distinct lines of a pool that are closest to a domain, best first.

    Parameters
    ----------
    pool
        Raw text with one sentence per line. It may be larger than memory.
    in_domain
        A raw text sample of the domain.
    keep
        The number of lines to print.
    lang
        The language of both files, such as en. It does not affect the selection.
    """
    from antiphon.corpus.selection import select_lines

    if lang is not None:
        check_language(lang)
    if pool == in_domain == STANDARD_STREAM:
        raise AntiphonError("The pool and --in-domain are both standard input. Name a file.")
    check_output_file(output, [pool, in_domain])
    check_plain_text(pool)
    check_plain_text(in_domain)
    lines = list(select_lines(pool, lambda: read_lines(in_domain, encoding), keep, encoding))
    write_lines(output, lines)
    if len(lines) < keep:
        log.warning(
            f"Kept {len(lines):,}, not {keep:,}: {get_display_name(pool)} has no other lines."
        )
