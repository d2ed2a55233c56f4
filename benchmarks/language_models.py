"""The BLEU that a pretrained language model and a second generator add, on held-out text.

    python benchmarks/language_models.py CACHE DEV TEST --system runs/demo/system --model gpt2
    python benchmarks/language_models.py CACHE DEV TEST --generators t5-base t5-small --model smol

DEV and TEST are corpora, and the models are directories that `antiphon import` wrote. The baseline
is the system as it is, or the first generator alone. Weights are tuned on DEV only. N-best lists
and features are saved in the directory CACHE, so an interrupted run resumes. The model scores the
--keep best candidates under the other features.
"""

import argparse
import time
from dataclasses import replace
from itertools import batched
from pathlib import Path

import antiphon
from antiphon.corpus.reading import read_pairs
from antiphon.files import read_json, write_json
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap
from antiphon.reranking.candidates import Candidate, ranked
from antiphon.reranking.tuning import tune
from antiphon.runtime.config import Runtime
from antiphon.system.model_loading import load_scorers

CHUNK_SIZE = 50


def memoize_generator(generator):
    """Let the baseline and the combination share one search of each source."""
    generate, results = generator.generate, {}

    def generate_once(sources, options):
        missing = [source for source in sources if source not in results]
        results.update(zip(missing, generate(missing, options) if missing else [], strict=True))
        return [results[source] for source in sources]

    generator.generate = generate_once
    return generator


def load_systems(options):
    """Return the baseline, and the system whose candidates are reranked."""
    if options.system:
        system = antiphon.load(options.system, threads=1)
        proposed = {f"{name}-proposed": 0.0 for name in system.generators}
        return system, replace(system, weights=proposed | system.weights)
    systems = [antiphon.load(path, threads=1) for path in options.generators]
    generators = {
        f"G{index}": memoize_generator(*system.generators.values())
        for index, system in enumerate(systems, 1)
    }
    names = [name + suffix for name in generators for suffix in ("", "-mean")]
    weights = dict.fromkeys([*names, "length", "consensus"], 0.0) | {"G1-mean": 1.0}
    combination = replace(systems[0], generators=generators, scorers=generators, weights=weights)
    return systems[0], combination


def compute_cached(path, compute, items):
    """Return `compute(items)`, which is computed and saved in chunks."""
    results = []
    for index, chunk in enumerate(batched(items, CHUNK_SIZE)):
        if not (chunk_path := path / f"{index}.json").exists():
            start = time.process_time()
            values = compute(list(chunk))
            write_json(chunk_path, {"values": values, "seconds": time.process_time() - start})
        results += read_json(chunk_path)["values"]
    return results


def generate_entries(baseline, combination, sources):
    nbest_lists = combination.candidates(sources)
    if baseline.weights:  # The combination starts from the same weights.
        outputs = [nbest[0].text for nbest in nbest_lists]
    else:
        outputs = baseline.translate(sources, screening=False)
    return [
        {"source": source, "baseline": output, "nbest": [(c.text, c.features) for c in nbest]}
        for source, output, nbest in zip(sources, outputs, nbest_lists, strict=True)
    ]


def create_nbest_lists(entries):
    return [[Candidate(text, features) for text, features in entry["nbest"]] for entry in entries]


def score_nbest_lists(model, items):
    """Return the likelihoods of each item, which is a source and its n-best list."""
    pairs = [(source, candidate.text) for source, nbest in items for candidate in nbest]
    likelihoods = iter(model.compute_likelihoods(*zip(*pairs, strict=True), [None] * len(pairs)))
    return [[next(likelihoods) for _ in nbest] for _, nbest in items]


def add_model_features(directory, model, entries, weights, candidate_count):
    """Return the best `candidate_count` candidates under `weights`, with the model's features."""
    lists = [ranked(nbest, weights)[:candidate_count] for nbest in create_nbest_lists(entries)]
    items = [(entry["source"], nbest) for entry, nbest in zip(entries, lists, strict=True)]
    likelihoods = compute_cached(directory, lambda chunk: score_nbest_lists(model, chunk), items)
    return [
        [
            Candidate(item.text, item.features | {"LM": total, "LM-mean": total / token_count})
            for item, (total, token_count) in zip(nbest, row, strict=True)
        ]
        for nbest, row in zip(lists, likelihoods, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("cache", "dev", "test", "--system", "--model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--generators", nargs="+")
    parser.add_argument("--keep", type=int, default=1000, help="candidates that the model scores")
    options = parser.parse_args()
    baseline, combination = load_systems(options)
    language, entries, references = baseline.languages[1], {}, {}
    for split in ("dev", "test"):
        pairs = list(read_pairs(str(getattr(options, split)), baseline.languages))
        references[split] = [[target for _, target in pairs]]
        entries[split] = compute_cached(
            options.cache / split / "nbest",
            lambda sources: generate_entries(baseline, combination, sources),
            [source for source, _ in pairs],
        )
    baseline_outputs = [entry["baseline"] for entry in entries["test"]]
    print(f"baseline: {bleu(baseline_outputs, references['test'], language).value:.2f} BLEU")

    # Weights that were tuned on DEV would have an unfair advantage over the held-out folds.
    equal_weights = {f"{name}-mean": 0.5 for name in combination.generators}
    initial_weights = equal_weights if options.system else combination.weights

    def tune_and_report(label, dev, test, folds):
        tuning = tune(dev, references["dev"], language, initial_weights, folds)
        outputs = [ranked(nbest, tuning.weights)[0].text for nbest in test]
        score = bleu(outputs, references["test"], language).value
        p_value = paired_bootstrap(baseline_outputs, outputs, references["test"], language)
        print(f"{label}: {score:.2f} BLEU, p = {p_value:.3f}; {tuning}", flush=True)
        return tuning.weights

    weights = tune_and_report("without the model", *map(create_nbest_lists, entries.values()), 5)
    if options.model:
        model = load_scorers({"LM": [options.model]}, Runtime(threads=1))["LM"]
        name = f"{options.model.name}-{options.keep}"
        lists = [
            add_model_features(options.cache / split / name, model, items, weights, options.keep)
            for split, items in entries.items()
        ]
        tune_and_report("with the model", *lists, 0)


if __name__ == "__main__":
    main()
