"""Refusals of file types that are easily mistaken for a supported one."""

from antiphon.errors import AntiphonError

# Office 97 to 2003 files and encrypted Office Open XML files are both OLE compound files.
_COMPOUND_FILE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")


def create_encryption_error(name: str) -> AntiphonError:
    return AntiphonError(f"{name} is encrypted. Save a copy without a password or DRM.")


def check_supported(name: str, data: bytes) -> None:
    """Raise an error if `data`, the content of the file `name`, is PDF or a compound file."""
    if data.startswith(b"%PDF-"):
        raise AntiphonError(
            f"{name} is a PDF file, which has a fixed layout and cannot be translated in place. "
            "Translate the document that it was exported from, or convert it to DOCX."
        )
    if data.startswith(_COMPOUND_FILE_SIGNATURE):
        if _ENCRYPTED_STREAM_NAME in data:
            raise create_encryption_error(name)
        raise AntiphonError(
            f"{name} has the binary format of Office 97 to 2003 (.doc, .xls or .ppt), which is "
            "not supported. Save it as .docx, .xlsx or .pptx."
        )
