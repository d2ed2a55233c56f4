"""Measure the CPU time and memory of translating a string catalog, on one thread.

Without --system the translator only adds a prefix, which leaves the cost of parsing and merging.
With --system, the catalog is compared with its values as plain lines.
"""

import argparse
import json
import random
import resource
import time
from pathlib import Path
from xml.sax.saxutils import escape

from antiphon.documents.translating import translate_text


def format_android(values):
    rows = (
        f'    <string name="{key}">{escape(text).replace("'", "\\'")}</string>\n'
        for key, text in values.items()
    )
    return f"<resources>\n{''.join(rows)}</resources>\n"


def format_xcstrings(values):
    units = {key: {"stringUnit": {"state": "new", "value": text}} for key, text in values.items()}
    strings = {key: {"localizations": {"en": unit}} for key, unit in units.items()}
    return json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2)


def create_line_formatter(template, header=""):
    return lambda values: header + "".join(template.format(*item) for item in values.items())


FORMATTERS = {
    "json": lambda values: json.dumps(values, indent=2),
    "yaml": create_line_formatter('  {}: "{}"\n', "en:\n"),
    "android": format_android,
    "strings": create_line_formatter('"{}" = "{}";\n'),
    "xcstrings": format_xcstrings,
    "properties": create_line_formatter("{}={}\n"),
    "fluent": create_line_formatter("{} = {}\n"),
    "csv": create_line_formatter('{},"{}",\n', "key,en,de\n"),
}


def create_values(path, key_count):
    """Return `key_count` values from the lines of `path`. A number makes a repeated one unique."""
    lines = dict.fromkeys(path.read_text().splitlines())
    texts = [line for line in lines if line[:1].isalpha() and not set(line) & set('"\\{}')]
    random.Random(0).shuffle(texts)
    return {
        f"key_{index}": texts[index % len(texts)] + (f" {index}" if index >= len(texts) else "")
        for index in range(key_count)
    }


def measure_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="English strings, one per line")
    parser.add_argument("--format", choices=FORMATTERS, default="json")
    parser.add_argument("--keys", type=int, default=20_000)
    parser.add_argument("--system", type=Path)
    arguments = parser.parse_args()
    name, values = arguments.format, create_values(arguments.text, arguments.keys)
    catalog = FORMATTERS[name](values)

    def translate(sentences):
        return [f"Xy {sentence}" for sentence in sentences]

    if arguments.system:
        import antiphon

        system = antiphon.load(arguments.system, threads=1)
        translate = system.find_best_candidates
        translate(["Open the file %s.", "Close"])
        print(f"lines: {measure_seconds(translate, list(values.values())):.2f} s")
    translate_text(FORMATTERS[name]({"key": "Open %s"}), name, list, ("en", "de"))  # Imports.
    seconds = measure_seconds(translate_text, catalog, name, translate, ("en", "de"))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}, {len(values):,} keys: {seconds:.2f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
