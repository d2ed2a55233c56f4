import pytest

from antiphon.corpus.reading import read_pairs


@pytest.fixture
def read(tmp_path):
    """Write a file and read it as a corpus. Its name may end in `#columns`."""

    def write_and_read(name, text, languages=("de", "en"), encoding="utf-8"):
        path = tmp_path / name.partition("#")[0]
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_pairs(tmp_path / name, languages, encoding))

    return write_and_read
