import bz2
import errno
import gzip
import io
import lzma
import os
import random
import stat
import sys
import threading

import numpy as np
import pytest

from antiphon import files
from antiphon.errors import AntiphonError
from antiphon.files import array_store, read_lines, write_lines

TEXT = "雨だ。\n\nIt rains.\n"
LINES = ["雨だ。", "", "It rains."]


@pytest.fixture
def write_file(tmp_path):
    def save(data, name="text"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("separator", "\r\u2028\u2029\x85\x0b\x0c\x1c\t\0", ids=ascii)
def test_only_line_feed_ends_line(write_file, separator):
    assert list(read_lines(write_file(f"a{separator}b\nc\n"))) == [f"a{separator}b", "c"]


ENCODED_FILES = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "no-final-newline": TEXT[:-1],
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16-le": f"\ufeff{TEXT}".replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": f"\ufeff{TEXT}".encode("utf-16-be"),
    "text.gz": gzip.compress(TEXT.encode()),
    "gzip-without-suffix": gzip.compress(TEXT.encode()),
    "text.bz2": bz2.compress(TEXT.encode()),
    "text.xz": lzma.compress(TEXT.encode()),
}


@pytest.mark.parametrize("name", ENCODED_FILES)
def test_encoding_and_compression_do_not_change_lines(write_file, name):
    assert list(read_lines(write_file(ENCODED_FILES[name], name))) == LINES


def test_concatenated_byte_order_marks_are_stripped(write_file):
    assert list(read_lines(write_file("\ufeffHello\n\ufeffHello\n"))) == ["Hello", "Hello"]
    assert list(read_lines(write_file("\ufeffHello\n\ufeff"))) == ["Hello"]


@pytest.mark.parametrize(("text", "lines"), [("", []), ("\ufeff", []), ("\n", [""])])
def test_empty_files(write_file, text, lines):
    assert list(read_lines(write_file(text))) == lines


def test_lines_do_not_depend_on_chunk_boundaries(write_file, monkeypatch):
    rng = random.Random(1)
    for _ in range(100):
        lines = ["".join(rng.choices("a雨👍 \u2028", k=rng.randrange(6))) for _ in range(8)]
        text = "\ufeff" + "".join(line + rng.choice(["\n", "\r\n"]) for line in lines)
        monkeypatch.setattr(files.reading, "_CHUNK_BYTES", rng.randrange(1, 9))
        assert (
            list(read_lines(write_file(text.encode(rng.choice(["utf-8", "utf-16-le"]))))) == lines
        )


@pytest.mark.parametrize(
    ("data", "line"),
    [(b"ok\n\x80\n", 2), (b"ok\n" * 200_000 + b"\xff\n", 200_001), (b"a\nb\n\xe9\x9b", 3)],
    ids=["early", "in-a-later-chunk", "truncated"],
)
def test_decode_error_names_path_line_and_fix(write_file, data, line):
    with pytest.raises(AntiphonError, match=rf"text, line {line}: .*--encoding"):
        list(read_lines(write_file(data)))


@pytest.mark.parametrize("encoding", ["shift_jis", "gb18030", "euc-jp"])
def test_legacy_encoding_must_be_specified(write_file, encoding):
    path = write_file(TEXT.encode(encoding))
    with pytest.raises(AntiphonError, match="line 1"):
        list(read_lines(path))
    assert list(read_lines(path, encoding)) == LINES


def test_unknown_encoding_is_rejected(write_file):
    with pytest.raises(AntiphonError, match="Unknown encoding 'utf-9'"):
        list(read_lines(write_file(TEXT), "utf-9"))


@pytest.mark.parametrize("suffix", files.COMPRESSED_SUFFIXES)
def test_compressed_files_round_trip_and_corruption_is_detected(tmp_path, suffix):
    path = tmp_path / f"text{suffix}"
    write_lines(path, LINES * 100)
    data = path.read_bytes()
    assert len(data) < 10 * len(TEXT) and list(read_lines(path)) == LINES * 100
    for corrupt_data in (data[:-9], data[:12] + b"\xff" * 40):
        path.write_bytes(corrupt_data)
        with pytest.raises(AntiphonError, match=path.name):
            list(read_lines(path))


def test_unreadable_path_is_named(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(AntiphonError, match=f"Cannot read .*{path.name}"):
            list(read_lines(path))


def test_overlong_line_is_rejected(write_file, monkeypatch):
    monkeypatch.setattr(files.reading, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(AntiphonError, match="line 2: over 100 characters"):
        list(read_lines(write_file("a\n" + "b\r" * 100)))


def test_pipe_lines_are_yielded_before_eof(monkeypatch):
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as source, os.fdopen(writer, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        sink.write(b"first\nsec")
        blocks = files.read_line_blocks("-")
        assert next(blocks) == ["first"]
        sink.write(b"ond\n")
        assert next(blocks) == ["second"]


def test_line_batches_are_full_unless_pipe_would_block(write_file, monkeypatch):
    monkeypatch.setattr(files.reading, "_CHUNK_BYTES", 4)
    batches = files.read_line_batches(write_file("a\nb\nc\nd\ne\nf\ng"), "utf-8", 3)
    assert list(batches) == [["a", "b", "c"], ["d", "e", "f"], ["g"]]
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as source, os.fdopen(writer, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        batches = files.read_line_batches("-", "utf-8", 3)
        sink.write(b"\n")  # shorter than a byte order mark
        assert next(batches) == [""]
        sink.write(b"a\nb\nc\nd\n")
        assert [next(batches), next(batches)] == [["a", "b", "c"], ["d"]]


def test_batch_by_size_ends_batch_at_threshold():
    batches = files.batch_by_size(["a", "bb", "cccc", "d"], len, 3)
    assert list(batches) == [["a", "bb"], ["cccc"], ["d"]]


def test_json_error_has_line_number(write_file):
    with pytest.raises(AntiphonError, match="line 2: not JSON"):
        files.read_json(write_file('{"a": 1,\n"b"}'))


def test_output_is_utf8_with_line_feeds_and_creates_parents(tmp_path):
    write_lines(tmp_path / "new" / "text", LINES)
    assert (tmp_path / "new" / "text").read_bytes() == TEXT.encode()


@pytest.mark.parametrize("failure", [AntiphonError("bad input"), KeyboardInterrupt()], ids=repr)
def test_failed_write_keeps_old_file_and_removes_temporary_file(write_file, failure):
    def generate_lines():
        yield "new"
        raise failure

    path = write_file("old\n")
    with pytest.raises(type(failure)):
        write_lines(path, generate_lines())
    assert path.read_text() == "old\n" and list(path.parent.iterdir()) == [path]


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_full_disk_is_reported_and_keeps_old_file(write_file, monkeypatch):
    path = write_file("old\n")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(AntiphonError, match=r"Cannot write .*text: No space left"):
        write_lines(path, LINES)
    assert path.read_text() == "old\n" and list(path.parent.iterdir()) == [path]


def test_directory_is_replaced_atomically(tmp_path):
    def save(name, before_commit=lambda: None):
        with files.atomic_write(tmp_path / "model") as temporary_path:
            temporary_path.mkdir()
            (temporary_path / name).write_text(name)
            before_commit()

    save("first")
    save("second")
    with pytest.raises(AntiphonError, match="No space left"):
        save("third", raise_disk_full)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "second"]


def test_unwritable_path_is_named(write_file, tmp_path):
    for path in (tmp_path, write_file("") / "inside", tmp_path / ("n" * 300)):
        with pytest.raises(AntiphonError, match="Cannot write"):
            write_lines(path, LINES)


def test_maximum_length_file_name(tmp_path):
    write_lines(path := tmp_path / f"{'雨' * 84}.gz", LINES)
    assert gzip.decompress(path.read_bytes()) == TEXT.encode()


def test_rewrite_through_symlink_keeps_link_and_mode(write_file):
    path = write_file("a\nb\n")
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    write_lines(link, map(str.upper, read_lines(link)))
    assert link.is_symlink() and path.read_text() == "A\nB\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_named_pipe_round_trips(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_lines, args=(pipe, LINES), daemon=True)
    writer.start()
    assert list(read_lines(pipe)) == LINES
    writer.join()
    assert pipe.is_fifo()


def test_directory_digest_depends_on_names_and_contents(write_file, tmp_path):
    path = write_file("a")
    digests = [files.compute_digest(tmp_path)]
    write_file("b")
    digests.append(files.compute_digest(tmp_path))
    path.rename(tmp_path / "other")
    assert len({*digests, files.compute_digest(tmp_path)}) == 3


def test_array_store_reads_older_versions_and_rejects_newer_ones(tmp_path, monkeypatch):
    array_store.save_arrays(tmp_path, "older", {}, {"values": np.arange(3)})
    with monkeypatch.context() as patch:
        patch.setattr(array_store, "FORMAT_VERSION", array_store.FORMAT_VERSION + 1)
        assert array_store.load_arrays(tmp_path, "older")[1]["values"].tolist() == [0, 1, 2]
        array_store.save_arrays(tmp_path, "newer", {}, {"values": np.arange(3)})
    with pytest.raises(AntiphonError, match=r"newer\.json is in format .*upgrade Antiphon"):
        array_store.load_arrays(tmp_path, "newer")
