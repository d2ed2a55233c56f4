import pytest
from mock_endpoint import run_mock_endpoint


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A mock endpoint. Replies are cached in `tmp_path`, and retries start at once."""
    monkeypatch.setattr("antiphon.generators.reply_cache.user_cache_path", tmp_path.joinpath)
    monkeypatch.setattr("antiphon.generators.http_client._INITIAL_BACKOFF_SECONDS", 0.001)
    with run_mock_endpoint() as server:
        yield server


@pytest.fixture
def import_endpoint(antiphon, server, tmp_path):
    """Import the mock endpoint with further arguments, and return its directory."""

    def run_import(*arguments, name="api", languages=("xx", "yy"), model="mock"):
        options = ["--from", languages[0], "--to", languages[1], "--model", model]
        result = antiphon("import", server.url, *options, "--out", tmp_path / name, *arguments)
        assert result.code == 0, result.err
        return tmp_path / name

    return run_import
