"""Load a system's ensembles: all together if they fit in memory, and otherwise one at a time."""

import gc
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from antiphon.models.serialization import WEIGHTS_FILE
from antiphon.progress import log
from antiphon.runtime.config import Runtime
from antiphon.runtime.memory import get_free_bytes
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.search.beam_search import Hypothesis
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions

# A loaded model's size relative to its float32 weights. In int8, embeddings stay in float32.
_SIZE_RATIOS = {"int8": 0.65, "float32": 1.0, "bfloat16": 0.5, "float16": 0.5}
# The fraction of free memory that models may take. The rest is for search and candidates.
_MODEL_MEMORY_FRACTION = 0.7

Directories = Sequence[Path]


def load_ensembles(
    directories: Mapping[str, Directories], runtime: Runtime, offload: bool | None = None
) -> dict[str, BaseEnsemble]:
    """Load each named list of model directories. By default, offload if they exceed memory."""
    if offload is None and len(directories) > 1:
        offload = _exceeds_memory(directories, runtime)
    if len(directories) < 2 or not offload:
        return {name: Ensemble.load(paths, runtime) for name, paths in directories.items()}
    slot = _EnsembleSlot(runtime)
    return {name: OffloadedEnsemble(paths, slot) for name, paths in directories.items()}


def _exceeds_memory(directories: Mapping[str, Directories], runtime: Runtime) -> bool:
    files = (path / WEIGHTS_FILE for paths in directories.values() for path in paths)
    stored_bytes = sum(file.stat().st_size for file in files if file.is_file())
    required_bytes = stored_bytes * _SIZE_RATIOS[runtime.resolve_inference_precision()]
    free_bytes = get_free_bytes(runtime.resolve_device())
    if exceeds_memory := required_bytes > free_bytes * _MODEL_MEMORY_FRACTION:
        log.warning(
            f"The models need about {required_bytes / 1e9:.1f} GB and {free_bytes / 1e9:.1f} GB is "
            "free, so one ensemble is loaded at a time. Pass thousands of sentences per call."
        )
    return exceeds_memory


class _EnsembleSlot:
    """A cache of one loaded ensemble, which one thread uses at a time."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._lock = runtime, threading.Lock()
        self._loaded: tuple[Directories, Ensemble] | None = None

    def call_with_ensemble[Result](
        self, directories: Directories, function: Callable[[Ensemble], Result]
    ) -> Result:
        with self._lock:
            if self._loaded is None or self._loaded[0] != directories:
                self._loaded = None
                gc.collect()
                self._loaded = directories, Ensemble.load(directories, self._runtime)
            return function(self._loaded[1])


class OffloadedEnsemble(BaseEnsemble):
    """An ensemble that keeps its config and tokenizers in memory, and loads networks on demand."""

    def __init__(self, directories: Directories, slot: _EnsembleSlot) -> None:
        # Absolute paths, because the working directory may change before the next load.
        self._directories, self._slot = [path.resolve() for path in directories], slot
        # Loading now also reports a corrupt model before any work starts.
        ensemble = slot.call_with_ensemble(self._directories, lambda loaded: loaded)
        super().__init__(ensemble, ensemble.has_shortlist)

    def search(self, sources: Sequence[str], options: SearchOptions) -> list[list[Hypothesis]]:
        if not sources:
            return []
        return self._slot.call_with_ensemble(
            self._directories, lambda ensemble: ensemble.search(sources, options)
        )

    def score_tokens(self, sources: Sequence[str], targets: Sequence[list[int]]) -> list[float]:
        if not sources:
            return []
        return self._slot.call_with_ensemble(
            self._directories, lambda ensemble: ensemble.score_tokens(sources, targets)
        )
