"""The BLEU gain of each reranking feature and beam size, on held-out folds of a dev set.

    python benchmarks/features.py runs/demo/system TRAIN DEV --beams 6 10

The system must have the ensembles L2R, R2L and T2S. Each figure is the mean over several splits.
"""

import argparse
import time
from dataclasses import replace
from statistics import mean

import antiphon
from antiphon.corpus.alignment.aligner import Aligner
from antiphon.corpus.ngrams import NgramModel
from antiphon.corpus.reading import read_pairs
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.phrase_cooccurrence import PhraseCooccurrence
from antiphon.reranking.tuning import tune
from antiphon.scorers.coverage import CoverageScorer
from antiphon.scorers.lexical import LexicalScorer
from antiphon.scorers.ngram import NgramScorer
from antiphon.text.units import units

MODELS = ["L2R-mean", "R2L-mean", "L2R", "R2L", "T2S", "length"]
EXTRAS = ["consensus", "ngram", "lexical", "coverage", "spliced"]
COMBINATIONS = [
    ["ngram", "coverage"],
    ["ngram", "spliced"],
    ["ngram", "coverage", "spliced"],
    EXTRAS,
]
INITIAL_WEIGHTS = {"L2R-mean": 0.5, "R2L-mean": 0.5}
SPLIT_COUNT = 8


def compute_held_out_bleu(lists, features, references, language):
    kept = [
        [
            Candidate(candidate.text, {name: candidate.features[name] for name in features})
            for candidate in candidates
            if "spliced" in features or not candidate.features["spliced"]
        ]
        for candidates in lists
    ]
    tunings = (
        tune(kept, [references], language, INITIAL_WEIGHTS, seed=seed)
        for seed in range(SPLIT_COUNT)
    )
    return mean(tuning.held_out_bleu for tuning in tunings)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("system", "train", "dev"):
        parser.add_argument(name)
    parser.add_argument("--beams", type=int, nargs="+", default=[6, 10])
    options = parser.parse_args()
    system = antiphon.load(options.system, threads=1)
    pairs = list(read_pairs(options.train, system.languages))
    train, phrases = (
        [tuple(map(units, pair)) for pair in pairs],
        PhraseCooccurrence.from_pairs(pairs),
    )
    ngrams, aligner = NgramModel.estimate((pair[1] for pair in train), 4), Aligner.train(train)
    scorers = {
        **system.scorers,
        "ngram": NgramScorer(ngrams),
        "lexical": LexicalScorer(aligner),
        "coverage": CoverageScorer(phrases),
    }
    system = replace(
        system, scorers=scorers, weights=dict.fromkeys(MODELS + EXTRAS, 0.0) | INITIAL_WEIGHTS
    )
    sources, references = zip(*read_pairs(options.dev, system.languages), strict=True)
    for beam_size in options.beams:
        start = time.process_time()
        lists = system.candidates(sources, beam=beam_size)
        throughput = len(sources) / (time.process_time() - start)
        print(f"beam {beam_size}: {throughput:.0f} sentences/s")
        for extras in ([], *([extra] for extra in EXTRAS), *COMBINATIONS):
            bleu = compute_held_out_bleu(lists, MODELS + extras, references, system.languages[1])
            print(f"  {bleu:.2f}  {' + '.join(['models', *extras])}", flush=True)


if __name__ == "__main__":
    main()
