import os
from pathlib import Path

import pytest

from antiphon.errors import AntiphonError
from antiphon.files import (
    FileChangedError,
    FileSnapshot,
    OutputTransaction,
    open_text_output,
    write_lines,
)


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def write_both_sides(directory, text):
    with OutputTransaction() as transaction:
        for name in ("c.en", "c.ja"):
            write_lines(directory / name, [text], transaction)


@pytest.mark.parametrize("old_text", ["old\n", None])
def test_change_during_the_run_keeps_both_versions(tmp_path, old_text):
    path = tmp_path / "de.po"
    if old_text:
        path.write_text(old_text)
    snapshot = FileSnapshot.from_path(path)
    with pytest.raises(FileChangedError, match=r"de-conflict-1\.po"):  # noqa: SIM117
        with open_text_output(path, snapshot=snapshot) as stream:
            stream.write("result\n")
            path.write_text("new\n")
    assert read_directory(tmp_path) == {"de.po": "new\n", "de-conflict-1.po": "result\n"}


def test_save_without_changes_is_not_a_conflict(tmp_path):
    (path := tmp_path / "de.po").write_text("old\n")
    with open_text_output(path, snapshot=FileSnapshot.from_path(path)) as stream:
        stream.write("result\n")
        path.write_text("old\n")
    assert read_directory(tmp_path) == {"de.po": "result\n"}


@pytest.mark.parametrize(
    ("owner", "name", "failing_call"),
    [(os, "fsync", 1), (os, "fsync", 2), *((Path, "rename", call) for call in range(1, 5))],
)
def test_failed_commit_restores_every_file(tmp_path, monkeypatch, owner, name, failing_call):
    write_both_sides(tmp_path, "old")
    original, states = getattr(owner, name), []

    def fail_once(*arguments):
        states.append({path.read_text() for path in tmp_path.glob("c.*")})
        if len(states) == failing_call:
            raise OSError(28, "No space left on device")
        return original(*arguments)

    monkeypatch.setattr(owner, name, fail_once)
    with pytest.raises(AntiphonError, match="No space left"):
        write_both_sides(tmp_path, "new")
    assert read_directory(tmp_path) == {"c.en": "old\n", "c.ja": "old\n"}
    assert all(len(texts) <= 1 for texts in states)  # What a kill at each step would leave.


def test_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "out").write_text("old\n")
    path.chmod(0o444)
    with pytest.raises(AntiphonError, match="read-only"):
        write_lines(path, ["new"])
    assert read_directory(tmp_path) == {"out": "old\n"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a file's owner")
def test_replaced_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "out").write_text("old\n")
    os.chown(path, 1234, 5678)
    write_lines(path, ["new"])
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_descriptor_path_appends(tmp_path):
    (path := tmp_path / "log").write_text("old\n")
    with path.open("a") as stream:
        (tmp_path / "link").symlink_to(f"/dev/fd/{stream.fileno()}")
        write_lines(f"/dev/fd/{stream.fileno()}", ["first"])
        write_lines(tmp_path / "link", ["second"])
    assert path.read_text() == "old\nfirst\nsecond\n"
