"""Compare a directory of small files with the same sentences as lines, and scale it tenfold."""

import argparse
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from processes import ANTIPHON, measure_process

TEMPLATES = {
    "txt": "{}\n",
    "md": "{}\n",
    "html": "<p>{}</p>\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:04.000\n{}\n",
    "po": 'msgid "{}"\nmsgstr ""\n',
}
IDENTITY_SCRIPT = (
    "import sys, antiphon; antiphon.translate_directory(*sys.argv[1:], list, ('en', 'de'))"
)


def write_directory(directory: Path, sentences: list[str]) -> Path:
    """Write one file per sentence, with 100 files in each subdirectory."""
    for index, (sentence, suffix) in enumerate(zip(sentences, cycle(TEMPLATES))):
        path = directory / str(index // 100) / f"{index}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(TEMPLATES[suffix].format(sentence), "utf-8")
    return directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system")
    parser.add_argument("sentences", type=Path, help="a text file with one sentence per line")
    parser.add_argument("--files", type=int, default=1000)
    arguments = parser.parse_args()
    lines = dict.fromkeys(arguments.sentences.read_text("utf-8").splitlines())
    sentences = [line for line in lines if not set(line) & set('"\\<&')][: arguments.files]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "lines.txt").write_text("".join(f"{line}\n" for line in sentences), "utf-8")
        small = write_directory(root / "small", sentences)
        numbered = [f"{copy} {sentence}" for copy in range(10) for sentence in sentences]
        large = write_directory(root / "large", numbered)
        translate = *ANTIPHON, "translate", arguments.system, "--threads", 1, "--input"
        identity = sys.executable, "-c", IDENTITY_SCRIPT
        commands = {
            "lines": (*translate, root / "lines.txt"),
            "directory": (*translate, small, "--output", root / "output"),
            "rerun": (*translate, small, "--output", root / "output"),
            "no model": (*identity, small, root / "small-output"),
            "no model, ten times the files": (*identity, large, root / "large-output"),
        }
        for label, command in commands.items():
            usage = measure_process(*command)
            print(f"{label}: {usage.seconds:.1f} CPU s, {usage.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
