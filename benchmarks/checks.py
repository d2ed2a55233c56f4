"""Checks: detection of planted errors in human translations, and false positives.

python benchmarks/checks.py CORPUS en de [--examples 5]
"""

import random
import re
from collections import Counter

from cyclopts import App

from antiphon.checks.base import CheckInput
from antiphon.checks.registry import run_checks
from antiphon.corpus.reading import read_pairs

app = App(help=__doc__, help_format="plaintext")


def change_number(source, translation, rng):
    """Change one digit of a digit string that both sides have. Return None if there is none."""
    source_values = {int(digits) for digits in re.findall(r"\d+", source)}
    matches = [
        match for match in re.finditer(r"\d+", translation) if int(match[0]) in source_values
    ]
    if not matches:
        return None
    index = rng.randrange(*rng.choice(matches).span())
    digit = rng.choice([digit for digit in range(1, 10) if digit != int(translation[index])])
    return f"{translation[:index]}{digit}{translation[index + 1 :]}"


def copy_source(source, translation, rng):
    return source if source != translation else None


def keep_first_third(source, translation, rng):
    """Keep the first third of the words or, in a script without spaces, of the characters."""
    is_unspaced = len(re.findall("[\u3040-\u9fff]", translation)) > translation.count(" ")
    parts, separator = (translation, "") if is_unspaced else (translation.split(), " ")
    return separator.join(parts[: max(1, round(len(parts) / 3))]) if len(parts) >= 3 else None


def keep_first_third_and_period(source, translation, rng):
    """Keep the final punctuation too, as a model does that stops early."""
    third = keep_first_third(source, translation, rng)
    return third and third.rstrip(",，、") + re.search(r"\W*$", translation)[0]


ERRORS = {
    "changed number": change_number,
    "copied source": copy_source,
    "first third": keep_first_third,
    "first third with punctuation": keep_first_third_and_period,
}


def measure_direction(pairs, languages, example_count):
    """Print one table row: flagged unchanged pairs, then flagged pairs for each kind of error."""
    code_counts, flagged_count, rng = Counter(), 0, random.Random(0)
    for source, translation in pairs:
        warnings = run_checks(CheckInput(source, translation, languages))
        flagged_count += bool(warnings)
        for code, message in {item.code: item.message for item in warnings}.items():
            code_counts[code] += 1
            if code_counts[code] <= example_count:
                print(f"  {message}\n    {source}\n    {translation}")
    cells = [" to ".join(languages), f"{len(pairs):,}", f"{flagged_count / len(pairs):.1%}"]
    for plant_error in ERRORS.values():
        corrupted = [(source, plant_error(source, target, rng)) for source, target in pairs]
        results = [bool(run_checks(CheckInput(*pair, languages))) for pair in corrupted if pair[1]]
        cells.append(f"{sum(results) / max(len(results), 1):.1%} of {len(results):,}")
    print("|", " | ".join(cells), "|", dict(code_counts.most_common()))


@app.default
def measure_corpus(corpus: str, source: str, target: str, *, examples: int = 0):
    """Measure both directions of `corpus`, and print `examples` false positives for each code."""
    pairs = list(read_pairs(corpus, (source, target)))
    print("| Direction | Pairs | unchanged |", " | ".join(ERRORS), "|")
    measure_direction(pairs, (source, target), examples)
    measure_direction([pair[::-1] for pair in pairs], (target, source), examples)


if __name__ == "__main__":
    app()
