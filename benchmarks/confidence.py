"""Confidence: its correlation with sentence chrF, and the CPU time of the checks.

python benchmarks/confidence.py MODEL CORPUS --cache FILE [--step 2] [--fit]

The model's hypotheses are stored in the cache file, so that only the first run decodes.
"""

import pickle
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cyclopts import App
from sacrebleu import CHRF

import antiphon
from antiphon.checks.base import CheckInput
from antiphon.checks.confidence import compute_confidence_features, compute_length_deficit
from antiphon.checks.registry import run_checks
from antiphon.corpus.reading import read_pairs
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.system import system as system_module

app = App(help=__doc__, help_format="plaintext")


def translate_with_cache(system, sources, cache_path):
    """Return the best candidates, the hypotheses by input, and the CPU seconds by function."""
    cache = pickle.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    seconds = {}

    def add_timer(function):
        def run_timed(*arguments):
            start = time.process_time()
            result = function(*arguments)
            elapsed = time.process_time() - start
            seconds[function.__name__] = seconds.get(function.__name__, 0) + elapsed
            return result

        return run_timed

    generate = add_timer(BaseEnsemble.generate)

    def generate_cached(ensemble, inputs, options):
        if missing := [text for text in inputs if text not in cache]:
            cache.update(zip(missing, generate(ensemble, missing, options), strict=True))
        return [cache[text] for text in inputs]

    with (
        patch.object(BaseEnsemble, "generate", generate_cached),
        patch.object(system_module, "set_confidences", add_timer(system_module.set_confidences)),
        patch.object(
            system_module, "review_candidates", add_timer(system_module.review_candidates)
        ),
    ):
        candidates = system.find_best_candidates(sources)
    cache_path.write_bytes(pickle.dumps(cache))
    return candidates, cache, seconds


def compute_ranks(values):
    """Return the rank of each value. Equal values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]


def compute_spearman(left, right):
    return np.corrcoef(compute_ranks(left), compute_ranks(right))[0, 1]


def fit_coefficients(pairs, cache, languages):
    """Fit a logistic regression to chrF / 100, on the sources that were decoded whole."""
    rows, labels = [], []
    for source, reference in pairs:
        hypotheses = {item.text: item for item in cache.get(source, ())}.values()
        if len(hypotheses) > 1:
            texts = [item.text for item in hypotheses]
            totals = [[item.log_probability] for item in hypotheses]
            pair = CheckInput(source, texts[0], languages)
            code_count = len({warning.code for warning in run_checks(pair)})
            model_features = compute_confidence_features(texts, totals, languages[1])[0]
            rows.append([1, *model_features, compute_length_deficit(pair), code_count])
            labels.append(CHRF().sentence_score(texts[0], [reference]).score / 100)
    features, weights = np.array(rows), np.zeros(len(rows[0]))
    means = features[:, 1:-2].mean(axis=0)
    features[:, 1:-2] -= means
    for _ in range(20):  # Newton's method
        predictions = 1 / (1 + np.exp(-features @ weights))
        hessian = features.T * predictions * (1 - predictions) @ features
        weights += np.linalg.solve(hessian, features.T @ (labels - predictions))
    print(f"{len(rows)} sentences; feature means {means.round(3)}")
    print(f"intercept, feature weights, length deficit, warning: {weights.round(2)}")


@app.default
def measure_confidence(model: Path, corpus: str, *, cache: Path, step: int = 1, fit: bool = False):
    """Translate every `step`-th pair of `corpus` with `model`."""
    system = antiphon.load(model, threads=1)
    pairs = list(read_pairs(corpus, system.languages))[::step]
    sources = [source for source, _ in pairs]
    candidates, hypotheses, seconds = translate_with_cache(system, sources, cache)
    if fit:
        fit_coefficients(pairs, hypotheses, system.languages)
    chrf = np.array(
        [
            CHRF().sentence_score(best.text, [pair[1]]).score
            for best, pair in zip(candidates, pairs, strict=True)
        ]
    )
    confidence = np.array([best.confidence for best in candidates])
    # A line's score is the sum of its sentences' log-probabilities per token.
    sentence_counts = [len(system.preprocessor.split_segments(text, None)) for text in sources]
    log_probability = np.array([best.score for best in candidates]) / sentence_counts
    for name, values in (("confidence", confidence), ("mean log-probability", log_probability)):
        pearson = np.corrcoef(values, chrf)[0, 1]
        print(f"{name}: Spearman {compute_spearman(values, chrf):.3f}, Pearson {pearson:.3f}")
    gains = [
        compute_spearman(confidence[rows], chrf[rows])
        - compute_spearman(log_probability[rows], chrf[rows])
        for rows in np.random.default_rng(0).integers(len(chrf), size=(500, len(chrf)))
    ]
    print(
        f"95% bootstrap interval of the Spearman gain: {np.percentile(gains, [2.5, 97.5]).round(3)}"
    )
    flagged = np.array([bool(best.warnings) for best in candidates])
    print(
        f"flagged: {flagged.mean():.1%}, chrF {chrf[flagged].mean():.1f}; "
        f"others: chrF {chrf[~flagged].mean():.1f}"
    )
    for rows in np.array_split(np.argsort(confidence), 5):
        print(f"quintile: confidence {confidence[rows].mean():.2f}, chrF {chrf[rows].mean():.1f}")
    print("CPU seconds:", {name: round(value, 2) for name, value in seconds.items()})


if __name__ == "__main__":
    app()
