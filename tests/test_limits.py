"""Input that exceeds a limit in docs/limits.md is rejected with a message that states the limit.

The slow tests run the commands on full-size input under memory and CPU rlimits. With -s, they
print the cost of each rejection. The quick tests lower the limits instead.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from fixtures import save_random_model

from antiphon.corpus.ngrams import NgramModel
from antiphon.errors import AntiphonError
from antiphon.files import reading
from antiphon.reranking import nbest

MEMORY_BYTES, CPU_SECONDS = 1_500_000_000, 20
RLIMIT_PROGRAM = f"""
import atexit, re, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
peak = lambda: int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) // 1024
atexit.register(lambda: print(f"{{time.process_time():.1f}} s, {{peak()}} MB"))
from antiphon.cli.main import main
main()
"""
PAIR = "--from xx --to yy"
BUILD = f"{PAIR} --train corpus --out out"
TUNE = "--reference one --to en --out out"
CANDIDATE = "0 ||| a b c ||| F0= -1 ||| -1\n"
SENTENCE = "ka mi to su ne ho ra yu po ge zi wa " * 3 + "\n"
LINE_LIMIT_MESSAGE, FILE_LIMIT_MESSAGE = "over 10,000,000 characters", "over 200,000,000 characters"

# The command, the file's header, the text that repeats for 2 GB, and the expected error pattern.
GZIP_BOMB_CASES = {
    "a line to translate": ("translate model --input big.gz", "", "ka ", LINE_LIMIT_MESSAGE),
    "a line to clean": (f"clean big.gz,one {PAIR} --out out", "", "ka ", LINE_LIMIT_MESSAGE),
    "a line to align": (f"align big.gz,one {PAIR}", "", "ka ", LINE_LIMIT_MESSAGE),
    "a line for n-grams": ("ngram big.gz", "", "ka ", LINE_LIMIT_MESSAGE),
    "a line of a pool": ("select big.gz --in-domain one --keep 1", "", "ka ", LINE_LIMIT_MESSAGE),
    "a document": ("translate model --document --input big.gz", "", SENTENCE, "200,000,000 bytes"),
    "a glossary": (
        "translate model --glossary big.gz --input one",
        "",
        "ka,red\n",
        FILE_LIMIT_MESSAGE,
    ),
    "references": ("evaluate one --reference big.gz --to en", "", SENTENCE, FILE_LIMIT_MESSAGE),
    "blank references": ("evaluate one --reference big.gz --to en", "", "\n", "10,000,000 lines"),
    "a JSON corpus": (
        f"stats big.json.gz {PAIR}",
        "[\n",
        f'["{SENTENCE[:-1]}", "b"],\n',
        FILE_LIMIT_MESSAGE,
    ),
    "an SGML segment": (f"stats big.sgm.gz,one.sgm {PAIR}", "<seg>", SENTENCE, "10,000,000 char"),
    "a PO entry": (
        f"stats big.po.gz {PAIR}",
        'msgid ""\n',
        f'"{SENTENCE[:-1]}"\n',
        LINE_LIMIT_MESSAGE,
    ),
    "an XML unit": (f"stats big.tmx.gz {PAIR}", "<tmx><tu>", "<ph>a b</ph>\n", "20,000,000 bytes"),
    "an XML text": (f"stats big.tmx.gz {PAIR}", "<tmx><tu>", SENTENCE, "(?i)too (long|big)|limit"),
    "a quoted cell": (f"stats big.csv.gz {PAIR}", 'xx,yy\na,b\na,"', SENTENCE, "131072"),
    "a sentence's candidates": ("rerank big.gz", "", CANDIDATE, "over 100,000 candidates"),
    "a list to tune on": (f"tune big.gz {TUNE}", "", CANDIDATE, "over 5,000,000 candidates"),
    "a list of long candidates": (
        "rerank big.gz --oracle one",
        "",
        CANDIDATE.replace("a b c", "word " * 200),
        "1,000,000,000 characters",
    ),
    "weights": ("rerank one --weights big.gz", "", "F0= 1\n", "over 20,000,000 characters"),
    "a recipe": (f"build big.gz {BUILD}", "", f"# {SENTENCE}", "over 100,000 characters"),
}
SPARSE_FEATURES = " ".join(f"f{index}= 1" for index in range(1001))
NBEST_WITH_GAPS = "".join(f"{index * 999_999} ||| a ||| 1 ||| 1\n" for index in range(1000))
# The command, the content of the file `big`, and the expected error pattern.
VALUE_LIMIT_CASES = {
    "beam": ("translate model --beam 1001", "", "less than or equal to 1000"),
    "nbest": (
        "translate model --nbest 1001",
        "",
        "nbest = 1001: request an integer from 1 to 1,000",
    ),
    "sample": ("translate model --sample 1001", "", "less than or equal to 1000"),
    "threads": ("translate model --threads 1025", "", "less than or equal to 1024"),
    "a pair to score": ("score model --corpus big,one", "ka " * 8193, "limit of 8,192"),
    "order": ("ngram big --order 11", "a\n", "from 1 to 10"),
    "features": (f"tune big {TUNE}", f"0 ||| a ||| {SPARSE_FEATURES} ||| 0", "takes 1,000"),
    "a feature's value": (f"tune big {TUNE}", "0 ||| a ||| 1e101 ||| 0", r"1e\+100"),
    "nested XLIFF": (
        "translate model --document --format xliff --input big",
        "<xliff>" + "<group>" * 10_000,
        "200",
    ),
    "models": (f"build {BUILD} --set models.left_to_right=65", "", "or equal to 64"),
    "vocabulary": (f"build {BUILD} --set text.vocabulary=1000001", "", "or equal to 1000000"),
    "max_length": (f"build {BUILD} --set training.max_length=4097", "", "or equal to 4096"),
    "folds": (f"build {BUILD} --set reranking.folds=101", "", "or equal to 100"),
}
SKIPPED_INDEX_CASE = ("rerank big", NBEST_WITH_GAPS, "skips over 1,000,000")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_random_model(tmp_path_factory.mktemp("limits") / "model")


@pytest.fixture(autouse=True)
def working_directory(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "model")
    Path("one").write_text("ka mi\n")
    Path("one.sgm").write_text("<seg>red cat</seg>\n")


def write_gzip_bomb(command, header, repeated, megabytes):
    """Write a gzip file of `megabytes` decompressed, by concatenating copies of one member."""
    name = re.search(r"big[.\w]*", command)[0]
    member = gzip.compress((repeated * (1_000_000 // len(repeated))).encode())
    Path(name).write_bytes(gzip.compress(header.encode()) + member * megabytes)


def assert_rejected_under_rlimits(name, command, message):
    if sys.platform != "linux":
        pytest.skip("the rlimits require Linux")
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", RLIMIT_PROGRAM, *command.split()],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=environment,
    )
    assert result.returncode in (1, 2) and "Traceback" not in result.stderr, result.stderr[-1000:]
    assert re.search(message, result.stderr)
    print(f"\n{name}: {result.stdout.splitlines()[-1]}", end=" ")


@pytest.mark.slow
@pytest.mark.parametrize("name", GZIP_BOMB_CASES)
def test_gzip_bomb_is_rejected_under_rlimits(name):
    command, header, repeated, message = GZIP_BOMB_CASES[name]
    write_gzip_bomb(command, header, repeated, megabytes=2000)
    assert_rejected_under_rlimits(name, command, message)


@pytest.mark.slow
def test_two_gigabyte_line_is_rejected_under_rlimits():
    with Path("big").open("wb") as file:
        file.truncate(2_000_000_000)
    assert_rejected_under_rlimits(
        "no line break", "translate model --input big", LINE_LIMIT_MESSAGE
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [*VALUE_LIMIT_CASES, "skipped numbers"])
def test_value_over_limit_is_rejected_under_rlimits(name):
    command, text, message = VALUE_LIMIT_CASES.get(name, SKIPPED_INDEX_CASE)
    Path("big").write_text(text)
    assert_rejected_under_rlimits(name, command, message)


@pytest.mark.parametrize("name", VALUE_LIMIT_CASES)
def test_value_over_limit_is_rejected(name, antiphon):
    command, text, message = VALUE_LIMIT_CASES[name]
    Path("big").write_text(text)
    result = antiphon(*command.split())
    assert result.code in (1, 2) and re.search(message, result.err)


@pytest.mark.parametrize(
    ("name", "constant", "value"),
    [
        ("blank references", "files.reading.MAX_LINES", 1234),
        ("a JSON corpus", "corpus.formats.jsonl.MAX_CHARACTERS", 1234),
        ("an SGML segment", "corpus.formats.sgml.MAX_LINE_CHARACTERS", 1234),
        ("a PO entry", "corpus.formats.po.MAX_LINE_CHARACTERS", 1234),
        ("an XML unit", "corpus.formats.xml_stream.MAX_UNIT_BYTES", 1234),
        ("a sentence's candidates", "reranking.nbest.SENTENCE_LIMITS", (1234, 10**9)),
        ("a sentence's candidates", "reranking.nbest.SENTENCE_LIMITS", (10**9, 1234)),
        ("a list to tune on", "reranking.nbest.FILE_LIMITS", (1234, 10**9)),
        ("a list of long candidates", "reranking.nbest.FILE_LIMITS", (10**9, 1234)),
        ("weights", "reranking.moses_format.MAX_WEIGHTS_CHARACTERS", 1234),
    ],
)
def test_file_over_lowered_limit_is_rejected(name, constant, value, antiphon, monkeypatch):
    command, header, repeated, _ = GZIP_BOMB_CASES[name]
    write_gzip_bomb(command, header, repeated, megabytes=1)
    monkeypatch.setattr(f"antiphon.{constant}", value)
    result = antiphon(*command.split())
    assert result.code == 1 and re.search(r"big.*1,234", result.err)


def test_nbest_limit_applies_to_pipes(antiphon, monkeypatch):
    monkeypatch.setattr(nbest, "FILE_LIMITS", (10, 10**9))
    assert "over 10 candidates" in antiphon("tune", *TUNE.split(), stdin=CANDIDATE * 11).err


def test_skipped_indices_are_limited_in_total(antiphon, monkeypatch):
    monkeypatch.setattr(nbest, "MAX_SKIPPED", 10)
    text = "".join(f"{index} ||| a ||| 1 ||| 1\n" for index in (6, 13))
    assert "line 2: by sentence 13 the list skips over 10" in antiphon("rerank", stdin=text).err


def test_file_limit_is_inclusive():
    assert reading.read_text("one", max_characters=6) == "ka mi\n"
    assert reading.read_all_lines("one", max_characters=6) == ["ka mi"]
    for read in (reading.read_text, reading.read_all_lines):
        with pytest.raises(AntiphonError, match="one has over 5 characters"):
            read("one", max_characters=5)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([10**17], "line 2: .*1,000,000,000 n-grams"),
        ([1] * 101, "line 102: .*100 orders"),
        ([10**9] * 5, "has 2 1-grams, but the header declares 1,000,000,000"),
    ],
)
def test_arpa_header_does_not_preallocate_memory(counts, message):
    header = "".join(
        f"ngram {order}={ngram_count}\n" for order, ngram_count in enumerate(counts, 1)
    )
    Path("big").write_text(f"\\data\\\n{header}\\1-grams:\n0 <s>\n0 </s>\n\\end\\\n")
    with pytest.raises(AntiphonError, match=message):
        NgramModel.read_arpa("big")  # compiles what it needs
    tracemalloc.start()
    with pytest.raises(AntiphonError):
        NgramModel.read_arpa("big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
