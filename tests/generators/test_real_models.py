"""A real chat model, run in this process and behind a real server on loopback."""

import os
import socket
import subprocess
import sys

import pytest
from huggingface_hub import snapshot_download
from waiting import wait_until

from antiphon import load

pytestmark = pytest.mark.slow

MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LANGUAGE_OPTIONS = ["--from", "fr", "--to", "en"]
SOURCES = ["Le chat est noir.", "", "Bonjour, %s.", "Merci beaucoup."]


@pytest.fixture
def real_server(tmp_path):
    """Yield the port, model name and process of `transformers serve`."""
    pytest.importorskip("openai")
    model = snapshot_download(
        MODEL_NAME, allow_patterns=["*.json", "merges.txt", "model.safetensors"]
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    process = subprocess.Popen(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    )

    def is_listening():
        assert process.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_listening, 400)
        yield port, model, process
    finally:
        process.kill()
        process.wait()


def test_local_model_agrees_with_real_server(antiphon, real_server, tmp_path, monkeypatch):
    port, model, process = real_server
    monkeypatch.setattr("antiphon.generators.reply_cache.user_cache_path", tmp_path.joinpath)
    options = "--model", model, "--concurrency", 2, "--timeout", 400, "--out", tmp_path / "api"
    assert antiphon("import", f"http://127.0.0.1:{port}", *LANGUAGE_OPTIONS, *options).code == 0
    expected = load(tmp_path / "api").translate(SOURCES)
    assert expected[:2] == ["The cat is black.", ""]
    assert expected[2].count("%s") == 1
    process.kill()
    process.wait()
    assert load(tmp_path / "api").translate(SOURCES) == expected  # from the cache

    options = "--threads", 1, "--out", tmp_path / "model"
    assert antiphon("import", MODEL_NAME, *LANGUAGE_OPTIONS, *options).code == 0
    system = load(tmp_path / "model", threads=1)
    assert system.translate(SOURCES) == expected
    correct, wrong = system.score(SOURCES[:1] * 2, ["The cat is black.", "The car is blue."])
    assert correct > wrong
