"""`antiphon backtranslate`."""

import hashlib
import shlex
from pathlib import Path

from antiphon.cli.arguments import Encoding
from antiphon.cli.outputs import check_output_prefix, claim_derived_outputs
from antiphon.cli.runtime_arguments import Input, ModelDirectories, RuntimeArguments
from antiphon.corpus.reading import list_side_paths, write_pairs
from antiphon.files import STANDARD_STREAM, check_readable, compute_digest, read_lines
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.search.options import SearchOptions


def run_command(
    system: ModelDirectories,
    /,
    *,
    out: Path,
    input: Input = STANDARD_STREAM,
    beam: int = 5,
    sample: int | None = None,
    seed: int = 1,
    tag: bool = False,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Create a synthetic corpus from target-language text, with a target-to-source model.

    After an interruption, rerun the same command to resume.

    Parameters
    ----------
    out
        The prefix of the output corpus.
    beam
        The beam size.
    sample
        Use top-k sampling with this k instead of beam search.
    seed
        The random seed for sampling.
    tag
        Prefix each synthetic source with <BT>.
    """
    search = SearchOptions.parse({"beam": beam, "sample": sample, "seed": seed})
    check_output_prefix(out)
    check_plain_text(input)
    check_readable(input, encoding)
    from antiphon.system.backtranslation import backtranslate_lines, remove_saved_chunks
    from antiphon.system.serialization import load, resolve_system_directory

    reverse_system = load(system, **dict(runtime or {}))
    languages = reverse_system.languages[1], reverse_system.languages[0]
    manifest = claim_derived_outputs(
        out, list_side_paths(out, languages), "backtranslate", [input, *system]
    )
    digests = "".join(compute_digest(resolve_system_directory(directory)) for directory in system)
    scratch_directory = Path(f"{out}.partial-{hashlib.sha256(digests.encode()).hexdigest()[:12]}")
    pairs = backtranslate_lines(
        reverse_system, read_lines(input, encoding), search, tag, scratch_directory
    )
    with manifest.open_transaction() as transaction:
        pair_count = write_pairs(out, languages, pairs, transaction)
    remove_saved_chunks(scratch_directory)
    flags = shlex.join(["--train", str(out), "--weight", "1"])
    log.info(f"Wrote {pair_count:,} pairs. Train on them with: {flags}")
