"""The `score` column of `clean` on ParaCrawl's human evaluations, and a sentence encoder's speed.

python benchmarks/neural_cleaning.py judged SCORER PARACRAWL/v3 PARACRAWL/v6 --cache cosines.json
python benchmarks/neural_cleaning.py speed SCORER sentence-transformers/LaBSE PARACRAWL/v3
"""

import json
import random
import time
from functools import partial
from pathlib import Path

import numpy as np
from cyclopts import App

from antiphon.corpus.cleaning.cleaner import assess
from antiphon.corpus.cleaning.neural_score import CorpusScorer
from antiphon.corpus.cleaning.quality import compute_quality_scores
from antiphon.corpus.reading import read_pairs
from antiphon.files import read_all_lines
from antiphon.runtime.config import Runtime
from antiphon.scorers.neural.loading import load_neural_scorer

LANGUAGES = "en", "de"
GOOD_SAMPLE_SIZE = 360
app = App(help=__doc__, help_format="plaintext")


def compute_auc(good: np.ndarray, bad: np.ndarray) -> float:
    return float((good[:, None] > bad).mean() + (good[:, None] == bad).mean() / 2)


@app.command(name="judged")
def measure_ranking(scorer: Path, *prefixes: str, cache: Path, dev: bool = False) -> None:
    """The AUC of good (V, F) against bad (A, L) pairs. Each prefix is cleaned as one corpus.

    All bad pairs and a fixed sample of good ones are used. Those whose index is a multiple of 3
    are the dev part, on which the weights were chosen. The others are the test part.
    """
    model = load_neural_scorer(scorer, Runtime(threads=1), "SCORER")
    normalize_scores = CorpusScorer(model.score, model.score_range).normalize_scores
    cosines = json.loads(cache.read_text()) if cache.exists() else {}
    for prefix in prefixes:
        pairs, labels = list(read_pairs(prefix, LANGUAGES)), read_all_lines(f"{prefix}.label")
        good, bad = (
            np.flatnonzero(np.isin(labels, list(kinds))).tolist() for kinds in ("VF", "AL")
        )
        good, bad = (
            [index for index in indices if (index % 3 == 0) == dev]
            for indices in (random.Random(0).sample(good, GOOD_SAMPLE_SIZE), bad)
        )
        keys = ["\t".join(pair) for pair in pairs]
        if missing := [index for index in good + bad if keys[index] not in cosines]:
            values = model.score(*zip(*(pairs[index] for index in missing), strict=True))
            cosines.update(zip((keys[index] for index in missing), values, strict=True))
            cache.write_text(json.dumps(cosines))
        similarity = normalize_scores(np.array([cosines.get(key, np.nan) for key in keys]))
        assessment = assess(lambda pairs=pairs: pairs, LANGUAGES)
        inputs = pairs, assessment.measures, assessment.alignment
        columns = {
            "score, with the scorer": compute_quality_scores(*inputs, similarity),
            "score, without it": compute_quality_scores(*inputs, None),
            "the scorer alone": similarity,
            "Bicleaner": np.loadtxt(f"{prefix}.bicleaner"),
        }
        print(f"{Path(prefix).name}: {len(good)} good, {len(bad)} bad")
        for name, scores in columns.items():
            rng = np.random.default_rng(0)
            resampled = [
                compute_auc(*(rng.choice(scores[rows], len(rows)) for rows in (good, bad)))
                for _ in range(200)
            ]
            auc = compute_auc(scores[good], scores[bad])
            print(f"  {name:<24}{auc:.3f}, standard error {np.std(resampled):.3f}")


@app.command(name="speed")
def measure_speed(scorer: Path, checkpoint: str, corpus: str, pair_count: int = 64) -> None:
    """Pairs per CPU second on one thread, against transformers with length-sorted batches."""
    import torch
    import transformers

    model = load_neural_scorer(scorer, Runtime(threads=1, device="cpu"), "SCORER")
    network = transformers.AutoModel.from_pretrained(checkpoint).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    pairs = random.Random(0).sample(list(read_pairs(corpus, LANGUAGES)), pair_count)

    @torch.inference_mode()
    def score_with_transformers(pairs, batch_size):
        """LaBSE's pooler has the same weights as its dense module."""
        texts = {text for pair in pairs for text in pair}
        texts, embeddings = sorted(texts, key=lambda text: len(tokenizer.encode(text))), {}
        for start in range(0, len(texts), batch_size):
            batch = texts[start : start + batch_size]
            inputs = tokenizer(
                batch, padding=True, truncation=True, max_length=256, return_tensors="pt"
            )
            embeddings.update(zip(batch, network(**inputs).pooler_output, strict=True))
        return [float(torch.cosine_similarity(*map(embeddings.get, pair), 0)) for pair in pairs]

    methods = {
        f"Antiphon, {model.precision}": lambda pairs: model.score(*zip(*pairs, strict=True)),
        **{
            f"transformers, batches of {size}": partial(score_with_transformers, batch_size=size)
            for size in (2, 4, 8)
        },
    }
    results = []
    for name, score_pairs in methods.items():
        score_pairs(pairs[:2])  # Load the weights and kernels.
        start = time.process_time()
        results.append(np.array(score_pairs(pairs)))
        throughput = pair_count / (time.process_time() - start)
        errors = np.abs(results[-1] - results[0])
        print(
            f"{name:<30}{throughput:6.1f} pairs/s; cosines differ from the first row's by "
            f"{errors.mean():.4f} on average and {errors.max():.4f} at most",
            flush=True,
        )


if __name__ == "__main__":
    app()
