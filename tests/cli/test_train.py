import json
import re
import signal
import subprocess
import sys
import time

import pytest
from fixtures import LANGUAGES, SET_FLAGS, generate_toy_pairs, write_toy_corpus

from antiphon.corpus.reading import write_pairs
from antiphon.errors import AntiphonError
from antiphon.files import create_output_directory, write_lines
from antiphon.models.serialization import load_model


@pytest.fixture
def train_arguments(tmp_path):
    """The command line of a short training result."""
    corpora = [
        "--train",
        write_toy_corpus(tmp_path / "train", 400),
        "--dev",
        write_toy_corpus(tmp_path / "dev", 30, 1),
    ]
    return ["train", "--from", "xx", "--to", "yy", *corpora, "--threads", "1"]


@pytest.mark.parametrize("flags", [[], ["--right-to-left", "--text", "words"]])
def test_saved_model_reproduces_logged_bleu(train_arguments, flags, tmp_path, antiphon):
    model, out = tmp_path / "model", tmp_path / "out"
    logged = antiphon(*train_arguments, *SET_FLAGS, *flags, "--steps", 60, "--out", model).err
    antiphon("translate", model, "--input", tmp_path / "dev.xx", "--output", out)
    scores = antiphon("evaluate", out, "--reference", tmp_path / "dev.yy", "--to", "yy", "--json")
    bleu = json.loads(scores.out)[0]["bleu"]
    assert bleu > 5 and f"Dev BLEU {bleu:.2f} (nrefs:1" in logged
    assert not list(tmp_path.glob("*.partial"))


def test_dev_sentences_are_excluded_from_training(train_arguments, tmp_path, antiphon):
    write_pairs(tmp_path / "dev", LANGUAGES, [("zo zo", "quokka")])
    leaks = [("Zo zo!", "wombat"), ("zu", "Quokka.")]
    write_pairs(tmp_path / "train", LANGUAGES, [*generate_toy_pairs(100), *leaks * 20])
    result = antiphon(
        *train_arguments, *SET_FLAGS, "--text", "words", "--steps", 1, "--out", tmp_path / "model"
    )
    assert "Removed 40 training pairs" in result.err
    tokenizer = load_model(tmp_path / "model").target_tokenizer
    assert tokenizer.encode("wombat") == tokenizer.encode("Quokka.") == tokenizer.encode("unseen")


def test_dev_set_identical_to_train_is_rejected(train_arguments, tmp_path, antiphon):
    write_toy_corpus(tmp_path / "dev", 400)
    assert (
        "besides the sentences of dev"
        in antiphon(*train_arguments, "--out", tmp_path / "model").err
    )


def test_finished_model_is_not_overwritten(train_arguments, tmp_path, antiphon):
    arguments = [*train_arguments, *SET_FLAGS, "--steps", 3, "--out", tmp_path / "model"]
    antiphon(*arguments)
    weights = (tmp_path / "model" / "weights.safetensors").read_bytes()
    again, other = antiphon(*arguments), antiphon(*arguments, "--seed", 2)
    assert (again.code, "Step" in again.err) == (0, False)
    assert (other.code, "not empty" in other.err) == (1, True)
    assert (tmp_path / "model" / "weights.safetensors").read_bytes() == weights


def test_unrelated_files_are_preserved(train_arguments, tmp_path, antiphon):
    (tmp_path / "model.partial").mkdir()
    (tmp_path / "model.partial" / "existing.txt").touch()
    assert antiphon(*train_arguments, "--steps", 1, "--out", tmp_path / "model").code == 1
    assert (tmp_path / "model.partial" / "existing.txt").exists()
    with (
        pytest.raises(AntiphonError, match="not empty"),
        create_output_directory(tmp_path / "late") as directory,
    ):
        directory.mkdir()
        write_lines(tmp_path / "late" / "notes.txt", ["written meanwhile"])
    assert (tmp_path / "late" / "notes.txt").exists()


def test_reused_tokenizers_allow_ensembling_and_init_fine_tunes(
    train_arguments, tmp_path, antiphon
):
    first, second, third = (tmp_path / name for name in "abc")
    antiphon(
        *train_arguments, *SET_FLAGS, "--steps", 60, "--set", "text.vocabulary=330", "--out", first
    )
    antiphon(*train_arguments, *SET_FLAGS, "--steps", 3, "--codecs", first, "--out", second)
    assert (
        load_model(second).target_tokenizer.vocab_size
        == load_model(first).target_tokenizer.vocab_size
        == 330
    )
    assert len(antiphon("translate", first, second, stdin="ka mi\n").lines) == 1
    output = antiphon(*train_arguments, "--steps", 10, "--init", first, "--out", third).err
    before, after = (
        json.loads((path / "training.json").read_text())["dev"] for path in (first, third)
    )
    assert after["initial_bleu"] == before["bleu"] and 0 < after["p"] <= 1
    assert f"was {before['bleu']:.2f} before fine-tuning and is {after['bleu']:.2f}" in output
    before, after = (
        json.loads((model / "training.json").read_text())["curve"] for model in (first, third)
    )
    assert after[0]["dev"] == pytest.approx(before[-1]["dev"], abs=0.2)
    assert after[-1]["dev"] < before[-1]["dev"]


def test_flags_must_agree_with_init_and_codecs_model(train_arguments, tmp_path, antiphon):
    same = [*train_arguments, *SET_FLAGS, "--steps", 2, "--text", "words"]
    antiphon(*same, "--out", first := tmp_path / "first")
    assert antiphon(*same, "--init", first, "--out", tmp_path / "second").code == 0
    other = antiphon(
        *train_arguments, "--text", "classic", "--codecs", first, "--out", tmp_path / "third"
    )
    assert other.code == 1 and "The words tokenizers of" in other.err


def test_student_learns_from_teacher_output(train_arguments, tmp_path, antiphon):
    teacher, student = tmp_path / "teacher", tmp_path / "student"
    antiphon(*train_arguments, *SET_FLAGS, "--steps", 200, "--out", teacher)
    write_pairs(
        tmp_path / "sources", LANGUAGES, [(source, "?") for source, _ in generate_toy_pairs(400, 3)]
    )
    corpora = ["--train", tmp_path / "sources", "--dev", tmp_path / "dev", "--threads", 1]
    antiphon(
        "distill", teacher, *corpora, *SET_FLAGS, "--set", "training.steps=200", "--out", student
    )
    assert json.loads((student / "training.json").read_text())["dev"]["bleu"] > 10
    architecture = load_model(student).config.architecture
    assert (architecture.encoder_layers, architecture.decoder_layers) == (4, 2)


def test_overlong_lines_are_skipped_and_counted(train_arguments, tmp_path, antiphon):
    pairs = list(dict(generate_toy_pairs(600)).items())
    for name, repeats, rest in (("train", 2500, pairs[:400]), ("dev", 2501, pairs[-30:])):
        write_pairs(tmp_path / name, LANGUAGES, [("ka mi " * repeats, "red cat " * repeats), *rest])
    result = antiphon(*train_arguments, *SET_FLAGS, "--steps", 3, "--out", tmp_path / "model")
    assert result.code == 0
    assert re.findall(r"Skipped (\d+) of (\d+)", result.err) == [("1", "401"), ("1", "31")]


def test_resume_after_kill_gives_identical_weights(train_arguments, tmp_path, antiphon):
    arguments = [
        *train_arguments,
        *SET_FLAGS,
        "--set",
        "training.dropout=0.1",
        "--steps",
        120,
        "--out",
    ]
    checkpoint_every_step = "from antiphon.training import trainer; trainer._CHECKPOINT_SECONDS = 0"
    program = f"{checkpoint_every_step}; from antiphon.cli.main import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments), str(tmp_path / "killed")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(
            "Step 30 " in log.read_text() for log in tmp_path.glob("killed.partial/train*/log.txt")
        ):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "Resuming at step" in antiphon(*arguments, tmp_path / "killed").err
    antiphon(*arguments, tmp_path / "uninterrupted")
    killed, uninterrupted = (
        tmp_path / name / "weights.safetensors" for name in ("killed", "uninterrupted")
    )
    assert killed.read_bytes() == uninterrupted.read_bytes()
