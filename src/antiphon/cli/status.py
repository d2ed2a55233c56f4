"""`antiphon status`."""

import shlex
from collections import Counter
from pathlib import Path

from rich.filesize import decimal

from antiphon.cli.outputs import print_summary


def run_command(directory: Path, /) -> None:
    """Show the state, progress and disk usage of each stage of a build.

    Parameters
    ----------
    directory
        The --out directory of a build, which may be running.
    """
    from antiphon.workflow.cache import (
        find_cache_directory,
        get_disk_usage,
        is_build_running,
        list_cache_entries,
    )

    cache = find_cache_directory(directory)
    entries = list_cache_entries(cache)
    name_width = max(len(entry.name) for entry in entries)
    lines = [
        f"{entry.state:8} {entry.name:{name_width}} "
        f"{decimal(entry.bytes) if entry.bytes else '':>10}"
        f"  {entry.note}".rstrip()
        for entry in entries
    ]
    counts = Counter(entry.state for entry in entries)
    lines += [
        "",
        f"Stages: {', '.join(f'{total} {state}' for state, total in counts.items())}.",
        f"{'A' if is_build_running(cache) else 'No'} build is running. "
        f"{directory} takes {decimal(get_disk_usage(directory.resolve()))}.",
    ]
    if unused_bytes := sum(entry.bytes for entry in entries if entry.state == "unused"):
        command = shlex.join(["antiphon", "prune", str(directory)])
        lines.append(f"To free {decimal(unused_bytes)}: {command}")
    print_summary(lines)
