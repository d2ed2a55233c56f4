import socket

import pytest
from huggingface_hub import constants

from antiphon.errors import AntiphonError
from antiphon.pretrained.hub import download_files


@pytest.fixture
def stalled_hub(monkeypatch, tmp_path):
    """Point the client at a loopback server that never responds, with its cache in `tmp_path`."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield


def test_timeout_falls_back_to_the_cache(stalled_hub, tmp_path):
    repository, commit = tmp_path / "models--someone--model", "0" * 40
    (snapshot := repository / "snapshots" / commit).mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert download_files("someone/model", ["*.json"]) == snapshot


def test_timeout_without_a_cache_is_reported(stalled_hub):
    with pytest.raises(AntiphonError, match=r"cannot be fetched .*Timeout"):
        download_files("someone/model", ["*.json"])
