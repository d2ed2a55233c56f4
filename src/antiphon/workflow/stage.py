"""Stages, their inputs and outputs, and their cache keys."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from antiphon.errors import AntiphonError
from antiphon.files import compute_digest
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.workflow.sharding import UNSHARDED, Shard

JobKind = Literal["data", "training", "decoding"]


@dataclass(frozen=True)
class StageContext:
    """The first argument of every stage function."""

    # Empty at the start of each attempt. Its contents become the stage's result.
    output_directory: Path
    # Kept between attempts, for checkpoints, and deleted when the stage is complete.
    scratch_directory: Path
    runtime: Runtime
    shard: Shard = UNSHARDED


@dataclass(frozen=True)
class StageResources:
    """What a stage needs from its executor."""

    # The section of the Slurm options that applies. None runs in the submitting process.
    job_kind: JobKind | None = "data"
    # Whether the stage gets its own Slurm job, instead of sharing one with others of its kind.
    exclusive: bool = False
    # For a stage that can be sharded: maps its resolved arguments to its number of blocks.
    count_blocks: Callable[[Mapping[str, Any]], int] | None = None
    # Asks the running stage to save to the scratch directory passed, before its job is stopped.
    request_checkpoint: Callable[[Path], None] | None = None

    @property
    def uses_device(self) -> bool:
        """Whether the stage runs a network, so that its cache key includes the precision."""
        return self.job_kind in ("training", "decoding")


@dataclass(frozen=True, eq=False)
class Stage:
    """A cached call of `function(context, **arguments, **unhashed_arguments)`.

    `arguments` may contain `Stage`, `StageOutput` and `ExternalInput` values at any depth. They
    are hashed by content and passed as paths. Arguments are hashed by position, so a function and
    its parameters can be renamed without invalidating any cache.
    """

    name: str
    function: Callable[..., None]
    arguments: Mapping[str, Any]
    _: KW_ONLY
    # Identifies the computation. Change it when the same arguments come to give another output,
    # when arguments are added or reordered, or when the default of an option changes.
    cache_id: str
    resources: StageResources = StageResources()
    # Passed to `function` but not hashed, such as a deadline. They may also be stage outputs.
    unhashed_arguments: Mapping[str, Any] = field(default_factory=dict)
    # Hashed but not passed to `function`, such as the budget that the deadline comes from.
    extra_key: Any = None

    def __truediv__(self, name: str) -> "StageOutput":
        return StageOutput(self, name)

    @cached_property
    def inputs(self) -> list["Stage | StageOutput"]:
        leaves = _list_leaves([self.arguments, self.unhashed_arguments])
        return [leaf for leaf in leaves if isinstance(leaf, Stage | StageOutput)]

    @cached_property
    def dependencies(self) -> list["Stage"]:
        return list(dict.fromkeys(map(get_producer, self.inputs)))

    @property
    def label(self) -> str:
        """The prefix of the stage's directory name."""
        return re.sub(r"[^A-Za-z0-9]+", "-", self.name)

    def check_external_inputs(self) -> None:
        """Raise if an external file has changed since its digest was computed."""
        for leaf in _list_leaves(self.arguments):
            if isinstance(leaf, ExternalInput) and replace(leaf).identity != leaf.identity:
                raise AntiphonError(
                    f"{leaf.value} has changed since the build started. Rerun the command."
                )

    def serialize_arguments(
        self, identify_output: "OutputIdentifier", *, exclude_defaults: bool
    ) -> list[Any]:
        """Return the arguments' values as JSON data, with files replaced by their digests."""

        def serialize_leaf(leaf: Any) -> Any:
            if isinstance(leaf, Stage | StageOutput):
                return identify_output(leaf)
            if isinstance(leaf, ExternalInput):
                return leaf.identity
            if isinstance(leaf, Options):
                return leaf.model_dump(mode="json", exclude_defaults=exclude_defaults)
            return leaf

        return _map_leaves(list(self.arguments.values()), serialize_leaf)

    def resolve_arguments(self, results: Mapping["Stage", "StageResult"]) -> dict[str, Any]:
        """Return the keyword arguments for `function`, with inputs replaced by their paths."""

        def resolve_leaf(leaf: Any) -> Any:
            if isinstance(leaf, Stage):
                return results[leaf].directory
            if isinstance(leaf, StageOutput):
                return results[leaf.stage].directory / leaf.name
            return leaf.value if isinstance(leaf, ExternalInput) else leaf

        return _map_leaves({**self.arguments, **self.unhashed_arguments}, resolve_leaf)


@dataclass(frozen=True)
class StageOutput:
    """One entry of a stage's output directory, or all with one prefix, such as a corpus."""

    stage: Stage
    name: str


@dataclass(frozen=True)
class ExternalInput:
    """A user's input: the `value` passed to the function, and the `paths` that are hashed."""

    value: Any
    paths: Sequence[Path]
    # Anything else that determines how the files are read, such as column names.
    read_options: str = ""

    @cached_property
    def identity(self) -> list[str]:
        for path in self.paths:
            if not path.is_file() and not path.is_dir():
                problem = "is a pipe, but must be read twice" if path.exists() else "does not exist"
                raise AntiphonError(f"{path} {problem}; specify a file.")
        return [self.read_options, *map(compute_digest, self.paths)]


@dataclass(frozen=True)
class StageResult:
    directory: Path
    digests: dict[str, str]  # SHA-256 by top-level entry
    seconds: float
    file_digests: dict[str, str]  # SHA-256 by relative path, for every file


# Returns the JSON data that represents another stage's output in a cache key.
OutputIdentifier = Callable[[Stage | StageOutput], Any]
# Has the signature of `compute_key`. Returns None if a stage has no such key.
KeyFunction = Callable[[Stage, OutputIdentifier, str | None], str | None]


def compute_key(stage: Stage, identify_output: OutputIdentifier, precision: str | None) -> str:
    """Return the cache key. Default option values are omitted, so new options change no key."""
    arguments = stage.serialize_arguments(identify_output, exclude_defaults=True)
    return hash_json([stage.cache_id, arguments, stage.extra_key, precision])


def hash_json(data: Any) -> str:
    """Return the first 12 hexadecimal digits of the SHA-256 of `data` as canonical JSON."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def compute_request_digests(
    targets: Sequence[Stage], key_function: KeyFunction = compute_key
) -> dict[Stage, str | None]:
    """Hash each stage with its dependencies' definitions, which requires no stage to have run."""
    digests: dict[Stage, str | None] = {}
    for stage in topological_sort(targets):
        digests[stage] = key_function(stage, lambda output: digests[get_producer(output)], None)
    return digests


def get_producer(output: Stage | StageOutput) -> Stage:
    return output if isinstance(output, Stage) else output.stage


def is_entry_in_output(entry_name: str, output: Stage | StageOutput) -> bool:
    """Return whether a top-level entry of the producer's directory belongs to `output`."""
    return isinstance(output, Stage) or output.name in (entry_name, entry_name.split(".")[0])


def get_output_digests(output: Stage | StageOutput, results: Mapping[Stage, StageResult]) -> Any:
    if isinstance(output, Stage):
        return results[output].digests
    digests = results[output.stage].digests
    return [digests[name] for name in digests if is_entry_in_output(name, output)]


def topological_sort(targets: Sequence[Stage]) -> list[Stage]:
    """Return `targets` and their transitive dependencies, each after its own dependencies."""
    ordered: dict[Stage, None] = {}

    def visit_stage(stage: Stage) -> None:
        if stage not in ordered:
            for dependency in stage.dependencies:
                visit_stage(dependency)
            ordered[stage] = None

    for target in targets:
        visit_stage(target)
    return list(ordered)


def _map_leaves(value: Any, transform: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_leaves(item, transform) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map_leaves(item, transform) for item in value)
    return transform(value)


def _list_leaves(value: Any) -> list[Any]:
    leaves: list[Any] = []
    _map_leaves(value, leaves.append)
    return leaves
