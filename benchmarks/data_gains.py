"""The BLEU gains of back-translation and cleaning, on a corpus with train, dev and test prefixes.

python benchmarks/data_gains.py mono DIRECTORY en de --out runs/mono
python benchmarks/data_gains.py noise DIRECTORY en de FRENCH.txt --out runs/noise
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cleaning import inject_noise
from cyclopts import App

import antiphon
from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import write_lines
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap

app = App(help=__doc__, help_format="plaintext")
TWO_MODELS = "models={left_to_right=1, right_to_left=0, target_to_source=1}"


def build_system(directory, languages, train, output_directory, steps, *settings, **options):
    fixed = [TWO_MODELS, f"training={{preset='tiny', steps={steps}, batch_tokens=1000}}"]
    paths = {
        "train": train,
        "dev": directory / "dev",
        "test": directory / "test",
        "out": output_directory,
    }
    source, target = languages
    return antiphon.build(
        source=source, target=target, settings=[*fixed, *settings], **paths, **options
    )


@app.command(name="mono")
def measure_backtranslation(
    directory: Path, source: str, target: str, *, out: Path, pairs: int = 4000, steps: int = 900
) -> None:
    """The first pairs are the parallel corpus, and the targets of the rest are monolingual."""
    corpus = list(read_pairs(directory / "train", (source, target)))
    write_pairs(out / "parallel", (source, target), corpus[:pairs])
    write_lines(out / "mono", (line for _, line in corpus[pairs:]))
    report = build_system(
        directory, (source, target), out / "parallel", out, steps, mono=out / "mono"
    )
    without, with_mono = report["back_translation"]["steps"]
    scores = f"{without['bleu']:.2f} without, {with_mono['bleu']:.2f} with"
    print(f"BLEU {scores}; p = {with_mono['p']:.3f}")


@app.command(name="noise")
def measure_cleaning(
    directory: Path,
    source: str,
    target: str,
    third: str,
    *,
    out: Path,
    share: float = 0.3,
    steps: int = 900,
) -> None:
    """Build from a noisy corpus with and without cleaning. THIRD is in a third language."""
    languages = source, target
    corpus = list(read_pairs(directory / "train", languages))
    write_pairs(out / "noisy", languages, inject_noise(corpus, (third, third), share, seed=1)[0])
    with ProcessPoolExecutor(2) as pool:
        runs = [
            pool.submit(
                build_system,
                directory,
                languages,
                out / "noisy",
                out / flag,
                steps,
                f"data.clean={flag}",
                threads=1,
            )
            for flag in ("false", "true")
        ]
        for run in runs:
            run.result()
    sources, references = zip(*read_pairs(directory / "test", languages), strict=True)
    outputs = [antiphon.load(out / flag).translate(sources) for flag in ("false", "true")]
    without, cleaned = (bleu(lines, [references], target).value for lines in outputs)
    p_value = paired_bootstrap(*outputs, [references], target)
    print(f"BLEU {without:.2f} without cleaning, {cleaned:.2f} with; p = {p_value:.3f}")


if __name__ == "__main__":
    app()
