import struct
import tracemalloc
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest
from documents.archives import create_archive, read_parts

from antiphon.documents.formats import archive
from antiphon.documents.formats.archive import Archive, get_unpacked_size
from antiphon.errors import AntiphonError

FLAGS_OFFSET, SIZE_OFFSET = 8, 24  # In an entry of the central directory.


def set_directory_field(data, offset, format, value):
    result = bytearray(data)
    struct.pack_into(format, result, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(result)


def test_unpacked_size_is_the_sum_of_the_parts_or_the_length_of_other_data():
    assert get_unpacked_size(create_archive({"a": "x" * 5000, "b": "y"}), "a.docx") == 5001
    assert get_unpacked_size(b"Plain text", "a.txt") == 10


def test_replacing_a_part_keeps_order_and_compression():
    parts = {"mimetype": b"text", "z/": b"", "z/é.xml": b"old", "a.png": b"image"}
    data = Archive(create_archive(parts), "a.odt").replace_parts({"z/é.xml": b"new"})
    assert list(read_parts(data).items()) == list((parts | {"z/é.xml": b"new"}).items())
    methods = [info.compress_type for info in ZipFile(BytesIO(data)).infolist()]
    assert methods == [ZIP_STORED, *[ZIP_DEFLATED] * 3]


def test_backslash_in_a_part_name_is_a_separator():
    assert Archive(create_archive({"xl\\a.xml": "x"}), "a.xlsx").read_part("xl/a.xml") == b"x"


def test_oversized_archive_is_refused_by_its_declared_size():
    data = set_directory_field(create_archive({"a": "x"}), SIZE_OFFSET, "<I", 200_000_001)
    with pytest.raises(AntiphonError, match=r"a\.docx has 200,000,001 bytes unpacked"):
        Archive(data, "a.docx")


def test_part_is_not_inflated_past_its_declared_size():
    data = set_directory_field(create_archive({"a": bytes(20_000_000)}), SIZE_OFFSET, "<I", 10)
    tracemalloc.start()
    with pytest.raises(AntiphonError, match=r"a\.docx, a: the data at byte 0 is corrupt"):
        Archive(data, "a.docx").read_part("a")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2_000_000


def test_part_count_is_limited(monkeypatch):
    monkeypatch.setattr(archive, "MAX_PART_COUNT", 2)
    with pytest.raises(AntiphonError, match="over 2 parts"):
        Archive(create_archive(dict.fromkeys("abc", "x")), "a.docx")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a complete ZIP archive"),
        (create_archive({"a": "x"})[:-30], "not a complete ZIP archive"),
        (create_archive({"a": "x"}, ZIP_BZIP2), "a: compression method 12"),
        (set_directory_field(create_archive({"a": "x"}), FLAGS_OFFSET, "<H", 1), "is encrypted"),
        (create_archive({"a1": "x", "a2": "y"}).replace(b"a2", b"a1"), "more than once"),
        (create_archive({"b": "x"}), "a: the part is missing"),
    ],
    ids=["empty", "truncated", "bzip2", "encrypted", "duplicate", "missing"],
)
def test_malformed_archive_is_refused(data, message):
    with pytest.raises(AntiphonError, match=rf"^a\.docx.*{message}"):
        Archive(data, "a.docx").read_part("a")
