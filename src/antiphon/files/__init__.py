"""File I/O. Every reader and writer in the package uses these functions."""

from antiphon.files.chunking import batch_by_size, read_line_batches
from antiphon.files.digests import compute_digest, compute_tree_digests
from antiphon.files.reading import (
    COMPRESSED_SUFFIXES,
    STANDARD_STREAM,
    PathLike,
    check_readable,
    get_display_name,
    is_pipe,
    read_all_lines,
    read_bytes,
    read_chunks,
    read_json,
    read_line_blocks,
    read_lines,
    read_text,
)
from antiphon.files.snapshots import FileSnapshot
from antiphon.files.transactions import (
    TEMPORARY_PATTERN,
    FileChangedError,
    OutputTransaction,
    create_temporary_path,
    find_unused_path,
    remove_path,
    sync_to_disk,
)
from antiphon.files.writing import (
    atomic_write,
    check_output_directory,
    copy_directory,
    create_output_directory,
    open_text_output,
    write_json,
    write_lines,
)

__all__ = [
    "COMPRESSED_SUFFIXES",
    "STANDARD_STREAM",
    "TEMPORARY_PATTERN",
    "FileChangedError",
    "FileSnapshot",
    "OutputTransaction",
    "PathLike",
    "atomic_write",
    "batch_by_size",
    "check_output_directory",
    "check_readable",
    "compute_digest",
    "compute_tree_digests",
    "copy_directory",
    "create_output_directory",
    "create_temporary_path",
    "find_unused_path",
    "get_display_name",
    "is_pipe",
    "open_text_output",
    "read_all_lines",
    "read_bytes",
    "read_chunks",
    "read_json",
    "read_line_batches",
    "read_line_blocks",
    "read_lines",
    "read_text",
    "remove_path",
    "sync_to_disk",
    "write_json",
    "write_lines",
]
