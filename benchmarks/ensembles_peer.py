"""eole's side of `ensembles.py`, in eole's own environment.

Each input line holds tab-separated sentences. Each response is the seconds and the word count.
"""

import json
import sys
import time
from pathlib import Path

from eole.config.run import PredictConfig
from eole.decoders.ensemble import EnsembleDecoder
from eole.inference_engine import InferenceEnginePY


def patch_ensemble_decoder():
    """Forward three cache methods to the members; eole 0.6.4's ensemble fails without that."""

    def initialize_caches(ensemble, embeddings, mask, enc_out):
        for member, member_embeddings, encoded in zip(
            ensemble.model_decoders, embeddings, enc_out, strict=True
        ):
            member._init_cache(member_embeddings, mask, enc_out=encoded)

    def forward_to_members(name):
        return lambda ensemble: [getattr(member, name)() for member in ensemble.model_decoders]

    EnsembleDecoder._init_cache = initialize_caches
    EnsembleDecoder._extend_cache = forward_to_members("_extend_cache")
    EnsembleDecoder._disable_cache = forward_to_members("_disable_cache")


if __name__ == "__main__":
    patch_ensemble_decoder()
    settings = json.loads(Path(sys.argv[1]).read_text())
    clock = time.perf_counter if settings["gpu_ranks"] else time.process_time
    responses, sys.stdout = sys.stdout, sys.stderr
    engine = InferenceEnginePY(PredictConfig(**settings))
    for line in sys.stdin:
        start = clock()
        *_, translations = engine.infer_list(line.rstrip("\n").split("\t"))
        word_count = sum(len(best.split()) for best, *_ in translations)
        print(clock() - start, word_count, file=responses, flush=True)
