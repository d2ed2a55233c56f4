"""Copying a build's results from its cache to its output directory."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files import (
    TEMPORARY_PATTERN,
    atomic_write,
    compute_digest,
    copy_directory,
    find_unused_path,
    read_json,
    remove_path,
    write_json,
    write_lines,
)
from antiphon.files.manifests import OutputManifest
from antiphon.files.writing import check_utf8_path
from antiphon.progress import log
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.report.rendering import render_report
from antiphon.recipes.report.translations import write_translations
from antiphon.workflow.cache import is_cache_directory
from antiphon.workflow.layout import CACHE_DIRECTORY
from antiphon.workflow.scheduler import Scheduler

_PUBLISHED_NAMES = ("system", "student", "translations", "report.json", "report.html")


def check_build_directory(output_directory: Path) -> None:
    """Raise if `output_directory` is not a build's, but has a name that a build publishes."""
    check_utf8_path(output_directory)
    if not is_cache_directory(output_directory / CACHE_DIRECTORY):
        for name in _PUBLISHED_NAMES:
            if (output_directory / name).exists():
                raise AntiphonError(
                    f"{output_directory} contains {name} from another run or program; choose "
                    "another --out, or move it."
                )


def publish_directories(graph: BuildGraph, scheduler: Scheduler, output_directory: Path) -> None:
    """Write `system`, `translations` and, if the build has one, `student`."""
    system = scheduler.verify_output(graph.reranking.system / "system")
    _publish_directory(system, output_directory / "system")
    if graph.student:
        student = scheduler.verify_output(graph.student.model / "model")
        _publish_directory(student, output_directory / "student")
    with TemporaryDirectory() as translations:
        write_translations(graph, scheduler.results, Path(translations))
        _publish_directory(Path(translations), output_directory / "translations")


def publish_report(report: dict[str, Any], output_directory: Path) -> None:
    manifest = _get_report_manifest(output_directory)
    for path in manifest.find_foreign_outputs():
        _rename_edited_output(path)
    json_path, html_path = manifest.outputs
    with manifest.open_transaction() as transaction:
        write_json(json_path, report, transaction)
        write_lines(html_path, [render_report(report)], transaction)


def _get_report_manifest(output_directory: Path) -> OutputManifest:
    paths = [output_directory / name for name in ("report.json", "report.html")]
    manifest_path = output_directory / CACHE_DIRECTORY / "published-report.json"
    return OutputManifest(manifest_path, paths, "build")


def _rename_edited_output(path: Path) -> None:
    backup_path = path.rename(find_unused_path(path, "edited"))
    log.warning(f"{path} differed from the last build's record, so it is now {backup_path}.")


def remove_temporary_files(output_directory: Path) -> None:
    """Remove a killed build's temporary files, but not those of other commands."""
    patterns = [f"{TEMPORARY_PATTERN}-{name}" for name in _PUBLISHED_NAMES]
    for pattern in (f"{CACHE_DIRECTORY}/{TEMPORARY_PATTERN}", *patterns):
        for path in output_directory.glob(pattern):
            remove_path(path)


def _publish_directory(source: Path, destination: Path) -> None:
    """Copy `source` to `destination`. An earlier copy that the user edited is renamed and kept."""
    suffix = "" if destination.name == "system" else f"-{destination.name}"
    record_path = destination.parent / CACHE_DIRECTORY / f"published{suffix}.json"
    digest = compute_digest(source)
    published_digest = read_json(record_path) if record_path.exists() else None
    if destination.exists():
        if published_digest == digest:
            return
        if compute_digest(destination) not in (published_digest, digest):
            _rename_edited_output(destination)
    with atomic_write(destination) as temporary_path:
        copy_directory(source, temporary_path)
    write_json(record_path, digest)
