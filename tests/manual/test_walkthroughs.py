"""The README and the guides, followed from top to bottom on the toy language pair.

Two things differ from the pages. A budget becomes a few steps of a small network, and the server
takes any free port. Installing is left out.
"""

import gc
import json
import shutil
import signal
import subprocess
from pathlib import Path
from threading import Thread

import polib
import pytest
import uvicorn
from checkpoints import save_t5
from fixtures import SET_FLAGS, generate_toy_pairs
from manual.pages import find_code_blocks, split_command_lines
from waiting import wait_until

from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import read_lines, write_lines

INSTALL_COMMANDS = ("make", "pip", "source")
SHORT_RUN_FLAGS = ["--set", "training.steps=4", "--threads", "1"]
ADDRESS = "127.0.0.1:5000"


@pytest.fixture
def ports(monkeypatch):
    """Run each server in a thread, and collect the ports that they listen on."""
    ports, running, run = [], [], uvicorn.Server.run
    handlers = {stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)}

    def run_in_thread(server, sockets):
        thread = Thread(target=run, args=(server, [sockets[0].dup()]), daemon=True)
        running.append((server, thread))
        thread.start()
        wait_until(lambda: server.started, timeout_seconds=60)
        ports.append(sockets[0].getsockname()[1])

    monkeypatch.setattr(uvicorn.Server, "run", run_in_thread)
    monkeypatch.setenv("no_proxy", "*")
    yield ports
    for server, thread in running:
        server.should_exit = True
        thread.join()
    for stop, handler in handlers.items():
        signal.signal(stop, handler)
    gc.unfreeze()


@pytest.fixture
def follow_page(antiphon, ports, tmp_path, monkeypatch, capsys):
    """Run every block of a page, and return the last output of each command and of `python`."""
    monkeypatch.chdir(tmp_path)

    def run_command(words, stdin=""):
        if "|" in words:
            index = words.index("|")
            return run_command(words[index + 1 :], run_command(words[:index]))
        if words[0] == "antiphon":
            result = antiphon(*shorten_run(words[1:]), stdin=stdin)
            assert result.code == 0, result.err
            return result.out
        if not shutil.which(words[0]):
            pytest.skip(f"{words[0]} is not installed")
        if words[0] == "curl":
            assert any(ADDRESS in word for word in words)
            words = [word.replace(ADDRESS, f"127.0.0.1:{ports[-1]}") for word in words]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def follow_page(page):
        outputs = {}
        for language, title, text in find_code_blocks(page):
            if title:
                Path(title).write_text(text, encoding="utf-8")
            elif language == "python":
                exec(text, {})
                outputs["python"] = capsys.readouterr().out
            else:
                for words in split_command_lines(text):
                    if words[0] not in INSTALL_COMMANDS:
                        outputs[words[1] if words[0] == "antiphon" else words[0]] = run_command(
                            words
                        )
        return outputs

    return follow_page


def shorten_run(arguments):
    if "--budget" in arguments:
        index, network = arguments.index("--budget"), [] if "--init" in arguments else SET_FLAGS
        return [*arguments[:index], *network, *SHORT_RUN_FLAGS, *arguments[index + 2 :]]
    return [*arguments, "--port", "0"] if arguments[0] == "serve" else arguments


def write_memory():
    units = "".join(
        f'<tu><tuv xml:lang="en-US"><seg>{source}</seg></tuv>'
        f'<tuv xml:lang="de-DE"><seg>{target}</seg></tuv></tu>'
        for source, target in generate_toy_pairs(200)
    )
    write_lines("memory.tmx", [f'<tmx version="1.4"><header/><body>{units}</body></tmx>'])


def write_catalog(path, pairs):
    write_lines(path, [f'msgid "{source}"\nmsgstr "{target}"\n' for source, target in pairs])


def test_readme(follow_page):
    write_pairs("data/train", ("ja", "en"), generate_toy_pairs(200))
    write_lines("news.ja", ["ka mi", "to su ne"])
    outputs = follow_page("README.md")
    assert "Finished system" in Path("runs/ja-en/report.html").read_text()
    assert len(list(filter(None, outputs["translate"].splitlines()))) == 2
    assert outputs["python"].startswith("[")


def test_shared_task_guide(follow_page):
    for seed, (name, pair_count) in enumerate(
        {"train": 200, "dev": 10, "test": 10, "blind": 7}.items()
    ):
        write_pairs(f"data/{name}", ("ja", "en"), generate_toy_pairs(pair_count, seed))
    write_lines("data/news.en", [target for _, target in generate_toy_pairs(50, seed=4)])
    blind = [f'<seg id="{k}">{line}</seg>' for k, line in enumerate(read_lines("data/blind.ja"))]
    source = f'<src lang="ja"><p>{"".join(blind)}</p></src>'
    reference = source.replace("src", "ref").replace('"ja"', '"en"')
    for name, versions in (("src", source), ("ref", source + reference)):
        write_lines(f"data/blind.{name}.xml", [f'<dataset><doc id="a">{versions}</doc></dataset>'])
    write_lines("baseline.en", ["red cat"] * 7)
    outputs = follow_page("docs/guides/shared-task.md")
    system = json.loads(Path("runs/ja-en/system/system.json").read_text())
    assert [len(system["ensembles"][name]) for name in ("L2R", "R2L", "T2S")] == [3, 2, 1]
    assert json.loads(Path("runs/ja-en/report.json").read_text())["back_translation"]["pairs"]
    assert len(list(read_lines("submission.en"))) == 7 and "submission.xml" in outputs["evaluate"]


def test_private_engine_guide(follow_page):
    write_memory()
    write_catalog(
        "old/de.po", dict([*generate_toy_pairs(20, seed=1), ("ne ne", "by hand")]).items()
    )
    write_catalog("app.pot", [("ka credit card mi", ""), ("to %s Windows su", ""), ("ne ne", "")])
    outputs = follow_page("docs/guides/private-engine.md")
    term, windows, known = (entry.msgstr for entry in polib.pofile("de.po"))
    assert known == "by hand"
    assert [bool(entry.tcomment) for entry in polib.pofile("de.po")] == [True, True, False]
    assert "Kreditkarte" in term and "Windows" in windows and windows.count("%s") == 1
    assert "Kreditkarte" in outputs["python"] and "%s" in outputs["python"]


def test_pretrained_model_guide(follow_page):
    # A local directory takes precedence over the hub model of the same name.
    (checkpoint := Path("google-t5/t5-small")).mkdir(parents=True)
    save_t5(checkpoint)
    write_memory()
    outputs = follow_page("docs/guides/pretrained-model.md")
    system = json.loads(Path("systems/en-de/system.json").read_text())
    assert set(system["ensembles"]) == {"L2R", "Original", "T2S"}
    pairs = list(read_pairs("data/test", ("en", "de")))
    assert len(list(read_lines("combined.de"))) == len(pairs) == 10
    assert "combined.de" in outputs["evaluate"] and json.loads(outputs["curl"])["translatedText"]
