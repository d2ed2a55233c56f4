"""The resources of each kind of stage. Stages that declare none run in a Slurm `data` job."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from antiphon.recipes.stages.data import count_lines
from antiphon.recipes.stages.reranking import NBEST_BLOCK_SIZE
from antiphon.system.backtranslation import TRANSLATION_CHUNK_SIZE
from antiphon.training.trainer import request_checkpoint
from antiphon.workflow.stage import StageResources


def _count_blocks(argument_name: str, block_size: int, arguments: Mapping[str, Any]) -> int:
    return math.ceil(count_lines(arguments[argument_name]) / block_size)


def _create_sharded_resources(argument_name: str, block_size: int) -> StageResources:
    count_blocks = partial(_count_blocks, argument_name, block_size)
    return StageResources("decoding", exclusive=True, count_blocks=count_blocks)


# For stages that process only dev, test or finished models, in less time than queueing takes.
LOCAL = StageResources(None)
# A plan depends on the training hardware, so it is computed on that hardware.
PLANNING = StageResources("training")
TRAINING = StageResources("training", exclusive=True, request_checkpoint=request_checkpoint)
DECODING = StageResources("decoding")
BACKTRANSLATION = _create_sharded_resources("text_path", TRANSLATION_CHUNK_SIZE)
DISTILLATION = _create_sharded_resources("corpus", TRANSLATION_CHUNK_SIZE)
NBEST_GENERATION = _create_sharded_resources("corpus", NBEST_BLOCK_SIZE)
