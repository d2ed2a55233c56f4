"""An endpoint as a generator, against a mock server on loopback."""

import email.utils
import json
import random
import threading
import time

import pytest
from fixtures import generate_toy_pairs, save_random_model, write_toy_corpus
from mock_endpoint import create_completion, run_mock_endpoint, translate_last_line

from antiphon import load
from antiphon.system.serialization import get_generator_hidden_size

KEY = "sk-test-0123456789"


def test_concurrent_replies_keep_line_order(antiphon, server, import_endpoint):
    barrier, slots = threading.Barrier(3), threading.Semaphore(3)

    def create_response(request):
        if not slots.acquire(blocking=False):
            return 400, {}, "too many concurrent requests"
        barrier.wait(timeout=20)
        time.sleep(random.random() / 200)
        slots.release()
        return translate_last_line(request)

    server.create_response, pairs = create_response, list(dict(generate_toy_pairs(30)).items())[:12]
    sources, expected = zip(("", ""), *pairs, pairs[0], strict=True)
    directory = import_endpoint("--concurrency", 3)
    result = antiphon("translate", directory, stdin="\n".join(sources) + "\n")
    assert result.lines == list(expected)
    assert [request.path for request in server.requests] == ["/v1/chat/completions"] * 12


def test_rerun_sends_only_unanswered_requests(antiphon, server, import_endpoint, tmp_path):
    directory, output = import_endpoint("--concurrency", 1), tmp_path / "output.txt"
    server.create_response = lambda r: (
        (200, {}, "{") if r.prompt.endswith("mi") else translate_last_line(r)
    )
    arguments = "translate", directory, "--output", output
    assert antiphon(*arguments, stdin="ka\nmi\nto\n").code == 1
    assert not output.exists()
    server.create_response = translate_last_line
    for _ in range(2):
        assert antiphon(*arguments, stdin="ka\nmi\nto\n").code == 0
    assert output.read_text() == "red\ncat\nsun\n"
    assert [request.prompt[-2:] for request in server.requests] == ["ka", "mi", "mi", "to"]


def test_cache_distinguishes_models_and_survives_corruption(server, import_endpoint, tmp_path):
    for model in ("first", "second"):
        system = load(import_endpoint(name=model, model=model))
        system.translate(["ka"])
    for path in (tmp_path / "antiphon").rglob("*.json"):
        path.write_text("{")
    assert system.translate(["ka"]) == ["red"]
    assert [request.body["model"] for request in server.requests] == ["first", "second", "second"]


def test_no_cache_stores_nothing(import_endpoint, tmp_path):
    assert load(import_endpoint("--no-cache")).translate(["ka"]) == ["red"]
    assert not (tmp_path / "antiphon").exists()


@pytest.mark.parametrize("is_date", [False, True])
def test_retry_obeys_retry_after(server, import_endpoint, is_date):
    def create_response(request):
        value = email.utils.formatdate(time.time() + 1.5, usegmt=True) if is_date else "0.4"
        is_first = len(server.requests) == 1
        return (429, {"Retry-After": value}, "") if is_first else translate_last_line(request)

    server.create_response = create_response
    assert load(import_endpoint()).translate(["ka"]) == ["red"]
    assert server.requests[1].time - server.requests[0].time >= 0.4


@pytest.mark.parametrize(
    ("response", "message", "request_count"),
    [
        ((200, {}, "<html>\nWelcome</html>"), "not a completion: '<html> Welcome</html>'", 1),
        ((200, {}, '{"choices": []}'), "not a completion", 1),
        ((200, {}, "[1]"), "not a completion", 1),
        (create_completion(5), "not a completion", 1),
        (create_completion("\ud800"), "not a completion", 1),
        ((200, {"Content-Length": 99}, "{"), "incomplete response", 3),
        ((404, {}, '{"error": {"message": "no such model"}}'), "HTTP 404: 'no such model'", 1),
        ((401, {}, f"wrong key {KEY[:12]}"), "environment variable MOCK_KEY", 1),
        ((500, {}, f"{'x' * 190}{KEY}"), "HTTP 500", 3),
        ((429, {"Retry-After": "86400"}, ""), "again in 86,400 seconds", 1),
    ],
)
def test_failure_gives_one_message(
    antiphon, server, import_endpoint, monkeypatch, response, message, request_count
):
    monkeypatch.setenv("MOCK_KEY", KEY)
    server.create_response = lambda _: response
    directory = import_endpoint("--key-variable", "MOCK_KEY", "--retries", 2, "--concurrency", 1)
    result = antiphon("translate", directory, stdin="ka\nmi\nto\n")
    assert (result.code, result.out, len(server.requests)) == (1, "", request_count)
    assert result.err.count(message) == 1
    assert KEY[:7] not in result.err


def test_timeout_and_dead_endpoint(antiphon, server, import_endpoint):
    release = threading.Event()
    server.create_response = lambda request: release.wait(20) and translate_last_line(request)
    directory = import_endpoint("--timeout", 0.2, "--retries", 0)
    assert "did not reply in 0.2 seconds" in antiphon("translate", directory, stdin="ka\n").err
    release.set()
    server.shutdown()
    server.server_close()
    result = antiphon("translate", directory, stdin="ka\nmi\n")
    assert (result.code, result.out, result.err.count("cannot be reached")) == (1, "", 1)


def test_text_goes_to_neither_redirect_nor_proxy(antiphon, server, import_endpoint, monkeypatch):
    with run_mock_endpoint() as other:
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server.create_response = lambda _: (307, {"Location": f"{other.url}/chat/completions"}, "")
        result = antiphon("translate", import_endpoint(), stdin="ka\n")
    assert "was not followed" in result.err
    assert (len(server.requests), other.requests) == (1, [])


def test_key_is_sent_only_if_named_and_never_stored(
    antiphon, server, import_endpoint, monkeypatch, tmp_path
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load(import_endpoint(name="anonymous")).translate(["ka"])
    directory = import_endpoint("--key-variable", "OPENAI_API_KEY")
    result = antiphon("translate", directory, stdin="mi\n")
    headers = [request.headers["Authorization"] for request in server.requests]
    assert headers == [None, f"Bearer {KEY}"]
    assert KEY not in result.err + "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nsecond line")
    result = antiphon("translate", directory, stdin="to\n")
    assert "Set the environment variable OPENAI_API_KEY" in result.err and KEY not in result.err


@pytest.mark.parametrize(
    ("url", "arguments", "message"),
    [
        (f"http://user:{KEY}@HOST/v1", [], "would be stored"),
        (f"http://HOST/v1?key={KEY}", [], "would be stored"),
        ("http://HOST:port/v1", [], "URL is invalid"),
        ("http://HOST/v1", ["--key-variable", KEY], "and not the key"),
        ("http://HOST/v1", ["--prompt", "Translate {text}"], "must contain {source}"),
        ("http://HOST/v1", ["--prompt", "almaa"], "The presets are"),
    ],
)
def test_invalid_import_is_rejected(antiphon, server, tmp_path, url, arguments, message):
    url = url.replace("HOST", f"127.0.0.1:{server.server_port}")
    options = "--model", "mock", "--from", "en", "--to", "de", "--out", tmp_path / "api"
    result = antiphon("import", url, *options, *arguments)
    assert message in result.err and KEY not in result.err
    assert not (tmp_path / "api").exists()


@pytest.mark.parametrize(
    ("response", "expected", "is_incomplete"),
    [
        (create_completion("Sure! Here is the translation:\n\nred X\n\nEnjoy!"), "red {a}", False),
        (create_completion("I'm sorry, but I can't help with that."), "ka {a}", True),
        (create_completion(None), "ka {a}", True),
        (create_completion("red", "content_filter"), "ka {a}", True),
        (create_completion("red X", "length"), "red {a}", True),
    ],
)
def test_reply_is_cleaned_and_checked(server, import_endpoint, response, expected, is_incomplete):
    server.create_response = lambda _: response
    (best,) = load(import_endpoint()).find_best_candidates(["ka {a}"])
    assert best.text == expected
    assert ("incomplete" in [warning.code for warning in best.warnings]) == is_incomplete


def test_preset_without_chat_uses_completions(server, import_endpoint):
    server.create_response = lambda _: (
        200,
        {},
        json.dumps({"choices": [{"text": " Hallo\nEnglish: Hi"}]}),
    )
    directory = import_endpoint(model="haoranxu/ALMA-7B", languages=("en", "de"))
    assert load(directory).translate(["Hello"]) == ["Hallo"]
    (request,) = server.requests
    assert request.path == "/v1/completions"
    assert request.prompt == "Translate this from English to German:\nEnglish: Hello\nGerman:"


def test_combined_system_stores_endpoint_and_learns_to_prefer_it(
    antiphon, import_endpoint, tmp_path
):
    model, endpoint = save_random_model(tmp_path / "model"), import_endpoint()
    write_toy_corpus(tmp_path / "dev", 20)
    generators = "--generator", model, "--generator", endpoint
    options = "--dev", tmp_path / "dev", "--precision", "float32", "--threads", 1
    result = antiphon("combine", *generators, *options, "--out", tmp_path / "system")
    assert result.code == 0, result.err
    endpoint.rename(tmp_path / "moved")
    system = load(tmp_path / "system", precision="float32", threads=1)
    assert list(system.generators) == ["L2R", "API"]
    assert system.translate(["wa zi ge po"]) == ["owl map ice hat"]
    assert get_generator_hidden_size(tmp_path / "system") == float("inf")


def test_endpoint_is_neither_feature_nor_ensemble_member(antiphon, import_endpoint, tmp_path):
    endpoint = import_endpoint()
    arguments = "--generator", endpoint, "--feature", f"A={endpoint}", "--out", tmp_path / "system"
    assert "cannot score" in antiphon("combine", *arguments).err
    assert "cannot be part of an ensemble" in antiphon("translate", endpoint, endpoint).err
