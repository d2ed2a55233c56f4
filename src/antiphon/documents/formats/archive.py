"""Reading and rewriting the ZIP archive of an Office document or an EPUB."""

import zlib
from collections.abc import Mapping
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from antiphon.documents.formats.unsupported import check_supported, create_encryption_error
from antiphon.errors import AntiphonError

MAX_UNPACKED_BYTES = 200_000_000
MAX_PART_COUNT = 50_000

_ZIP_SIGNATURE = b"PK\x03\x04"
_DIRECTORY_ENTRY_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAG = 0x1
# What zipfile raises for corrupt data. ValueError covers a negative offset and an invalid name.
_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, zlib.error)


def get_unpacked_size(data: bytes, name: str) -> int:
    """Return the total size of the parts if `data` is a ZIP archive, else its length.

    Nothing is decompressed. Raise `AntiphonError` for an archive that `Archive` refuses.
    """
    return Archive(data, name).unpacked_size if data.startswith(_ZIP_SIGNATURE) else len(data)


class Archive:
    """The ZIP archive `data`, which is the file `name`. Its members are called parts."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        check_supported(name, data)
        # zipfile would create an object for each entry before they can be counted.
        if data.count(_DIRECTORY_ENTRY_SIGNATURE) > MAX_PART_COUNT:
            raise AntiphonError(
                f"{name} has over {MAX_PART_COUNT:,} parts, the limit for an archive. "
                "Split the document."
            )
        try:
            self._zip = ZipFile(BytesIO(data))
        except _ZIP_ERRORS as error:
            raise AntiphonError(
                f"{name} is not a complete ZIP archive: its {len(data):,} bytes do not end with a "
                f"valid central directory ({error}). Copy or save the file again."
            ) from error
        self._infos = {_get_part_name(info): info for info in self._zip.infolist()}
        self.part_names = list(self._infos)
        self.unpacked_size = sum(info.file_size for info in self._zip.infolist())
        self._check_directory()

    def read_part(self, part_name: str) -> bytes:
        """Decompress a part, to at most its declared size, and verify its checksum."""
        if (info := self._infos.get(part_name)) is None:
            raise self.create_error(part_name, "the part is missing")
        try:
            with self._zip.open(info) as stream:
                # Without a size, zipfile inflates up to 1 GiB before it truncates the result.
                return stream.read(info.file_size + 1)
        except _ZIP_ERRORS as error:
            cause = f"the data at byte {info.header_offset:,} is corrupt ({error})"
            raise self.create_error(part_name, cause) from error

    def replace_parts(self, replacements: Mapping[str, bytes]) -> bytes:
        """Return a copy with `replacements`, keyed by part name.

        Order and compression methods are kept: ODF and EPUB need `mimetype` first and stored.
        """
        buffer = BytesIO()
        with ZipFile(buffer, "w") as output:
            for part_name, source in self._infos.items():
                info = ZipInfo(source.filename, source.date_time)
                info.create_system, info.external_attr = source.create_system, source.external_attr
                data = replacements.get(part_name) or self.read_part(part_name)
                output.writestr(info, data, source.compress_type)
        return buffer.getvalue()

    def create_error(self, position: str, cause: str) -> AntiphonError:
        """Report a malformed archive. `position` starts with the part name."""
        return AntiphonError(f"{self.name}, {position}: {cause}. Copy or save the file again.")

    def _check_directory(self) -> None:
        if self.unpacked_size > MAX_UNPACKED_BYTES:
            raise AntiphonError(
                f"{self.name} has {self.unpacked_size:,} bytes unpacked, and the limit for a "
                f"document is {MAX_UNPACKED_BYTES:,}. Split it, or remove large media."
            )
        for info in self._zip.infolist():
            if info.flag_bits & _ENCRYPTED_FLAG:
                raise create_encryption_error(self.name)
            if self._infos[_get_part_name(info)] is not info:
                raise self.create_error(info.filename, "the archive has this part more than once")
            # The formats allow no other method, and zipfile does not bound the others' output.
            if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                cause = f"compression method {info.compress_type} is not Deflate"
                raise self.create_error(info.filename, cause)


def _get_part_name(info: ZipInfo) -> str:
    return info.filename.replace("\\", "/")  # Some Windows programs write backslashes.
