"""BLEU and throughput of a distilled student, its teacher system and a single model.

python benchmarks/student.py SYSTEM SINGLE_MODEL STUDENT TEST
"""

import argparse
import time

import antiphon
from antiphon.corpus.reading import read_pairs
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("system", "single", "student", "test"):
        parser.add_argument(name)
    options, baseline = parser.parse_args(), None
    for name, beam_size in (("single", 5), ("system", None), ("student", 5), ("student", 1)):
        system = antiphon.load(getattr(options, name), threads=1)
        sources, targets = zip(*read_pairs(options.test, system.languages), strict=True)
        system.translate(sources[:2])
        start = time.process_time()
        lines = system.translate(sources, beam=beam_size)
        throughput = len(lines) / (time.process_time() - start)
        baseline, bleu_arguments = baseline or lines, ([targets], system.languages[1])
        score, p_value = (
            bleu(lines, *bleu_arguments).value,
            paired_bootstrap(baseline, lines, *bleu_arguments),
        )
        label = f"{name:8} beam {beam_size or 'default'}"
        print(f"{label}: BLEU {score:.2f}, p {p_value:.3f}, {throughput:,.0f} sentences/s")


if __name__ == "__main__":
    main()
