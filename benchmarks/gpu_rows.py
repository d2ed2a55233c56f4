"""Count the rows and graph shapes of GPU search, on a CPU. This measures no speed.

python benchmarks/gpu_rows.py MODEL_DIRECTORY SOURCE_FILE --beam 5 --lines 1000
"""

import argparse
from collections import Counter
from collections.abc import Callable, Hashable
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor

from antiphon.nn.backends import BACKENDS
from antiphon.nn.cuda.graphs import Workspace
from antiphon.runtime.config import Runtime
from antiphon.search.beam_search_cuda import CudaBeam
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions

RUNTIME = Runtime(device="cpu", precision="float32", threads=1)


def load_with_cuda_layers(model_directory: Path) -> Ensemble:
    """Load the CUDA backend's layers on the CPU, with the batch size of an 80 GiB GPU."""
    properties = SimpleNamespace(total_memory=80 << 30)
    with (
        patch.dict(BACKENDS, cpu=BACKENDS["cuda"]),
        patch.object(torch.cuda, "get_device_properties", return_value=properties),
        patch.object(torch.cuda, "Stream"),
    ):
        return Ensemble.load([model_directory], RUNTIME)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_directory", type=Path)
    parser.add_argument("source_file", type=Path)
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--verify", action="store_true", help="compare with the CPU search")
    arguments = parser.parse_args()
    sources = arguments.source_file.read_text("utf-8").splitlines()[: arguments.lines]
    options = SearchOptions(beam_size=arguments.beam, use_shortlist=False)
    counts: Counter[str] = Counter()
    graph_keys, advance = set(), CudaBeam.advance

    def run_eagerly(workspace: Workspace, step: Callable[[], None], cache_key: Hashable) -> None:
        graph_keys.add((cache_key, *workspace._allocations))
        step()

    def count_rows(beam: CudaBeam, log_probs: Tensor, model_count: int) -> tuple[Tensor, Tensor]:
        is_active = beam._scores > -torch.inf
        counts.update(steps=1, rows=len(log_probs), slots=is_active.numel())
        counts.update(active=int(is_active.sum()))
        return advance(beam, log_probs, model_count)

    with (
        patch.object(Workspace, "run_graphed", run_eagerly),
        patch.object(CudaBeam, "advance", count_rows),
    ):
        results = load_with_cuda_layers(arguments.model_directory).search(sources, options)
    print(
        f"{len(sources):,} lines, {counts['steps']} steps, {len(graph_keys)} graphs. Active: "
        f"{counts['active'] / counts['rows']:.1%} of rows, "
        f"{counts['active'] / counts['slots']:.1%} of slots."
    )
    if arguments.verify:
        expected = Ensemble.load([arguments.model_directory], RUNTIME).search(sources, options)
        equal_count = sum(
            [hypothesis.tokens for hypothesis in nbest]
            == [hypothesis.tokens for hypothesis in expected_nbest]
            for nbest, expected_nbest in zip(results, expected, strict=True)
        )
        print(f"{equal_count:,} n-best lists equal those of the CPU search.")


if __name__ == "__main__":
    main()
