"""`antiphon prune`."""

from pathlib import Path

from rich.filesize import decimal

from antiphon.cli.outputs import print_summary
from antiphon.progress import log


def run_command(directory: Path, /, *, dry_run: bool = False) -> None:
    """Delete the cached stages that the most recently started build does not use.

    Parameters
    ----------
    directory
        The --out directory of a build.
    dry_run
        List the unused stages without deleting them.
    """
    from antiphon.workflow.cache import find_cache_directory, prune_cache

    cache = find_cache_directory(directory)
    removed = prune_cache(cache, dry_run)
    lines = [f"{decimal(entry.bytes):>10}  {cache / entry.name}" for entry in removed]
    print_summary(lines)
    freed = decimal(sum(entry.bytes for entry in removed))
    log.info(f"This would free {freed}." if dry_run else f"Freed {freed}.")
