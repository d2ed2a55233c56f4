"""Conversion of a checkpoint of a supported family to a calibrated model."""

from collections.abc import Sequence

import torch

from antiphon.errors import AntiphonError
from antiphon.models.model import Model, create_network
from antiphon.pretrained import m2m, marian, mbart, t5
from antiphon.pretrained.calibration import calibrate_model
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.generation_config import get_search_settings
from antiphon.progress import log
from antiphon.search.options import SearchOptions

# Keyed by `model_type`. Each module defines `convert_config` and `convert_weights`.
_FAMILIES = {"marian": marian, "m2m_100": m2m, "mbart": mbart, "t5": t5, "mt5": t5}
# These families were checked on real text, so their shortlists need no sample of it.
_SHORTLIST_FAMILIES = {"t5"}


def import_model(
    name: str, languages: tuple[str, str], prefix: str | None = None, sample: Sequence[str] = ()
) -> Model:
    """Convert the checkpoint `name`, a directory or a repository on huggingface.co.

    `prefix` is text to prepend to every source, such as T5's task prompt. `sample` is real source
    text, on which to fit and validate a vocabulary shortlist.
    """
    checkpoint = Checkpoint.from_name(name)
    model_type = checkpoint.config.get("model_type")
    if model_type not in _FAMILIES:
        raise AntiphonError(
            f"{name} is a {model_type!r} model, which cannot be imported; "
            f"the supported values of model_type are {', '.join(_FAMILIES)}."
        )
    family = _FAMILIES[model_type]
    try:
        config, source, target = family.convert_config(checkpoint, languages, prefix)
        search_settings = get_search_settings(checkpoint, languages, target.eos_id)
        weights = family.convert_weights(checkpoint, checkpoint.load_weights())
    except KeyError as error:
        raise AntiphonError(
            f"{name} lacks {error}, which a {model_type} model requires."
        ) from error
    except (TypeError, ValueError, AttributeError, IndexError, ZeroDivisionError) as error:
        raise AntiphonError(
            f"{name} has a config or tokenizer file that is invalid for a {model_type} model: "
            + " ".join(str(error).split())
        ) from error
    embedding = weights["decoder.embedding"]
    architecture = config.architecture.with_updates(
        shared_embeddings=source.vocab_size == target.vocab_size
        and torch.equal(weights["encoder.embedding"], embedding),
        tied_output=torch.equal(weights["output.weight"], embedding),
    )
    network = create_network(architecture, source.vocab_size, target.vocab_size)
    network.requires_grad_(False).eval()
    for key, parameter in network.named_parameters():
        if weights[key].shape != parameter.shape:
            raise AntiphonError(
                f"{name}: the weights for {key} have shape {list(weights[key].shape)}, "
                f"but config.json implies {list(parameter.shape)}."
            )
        parameter.data = weights[key]
    search = SearchOptions.parse(search_settings, name)
    config = config.with_updates(
        architecture=architecture, search=search.model_dump(exclude_unset=True)
    )
    model = Model(config, network, source, target, name)
    log.info(f"Calibrating {name} for int8 on synthetic text.")
    calibrate_model(model, bool(sample) or model_type in _SHORTLIST_FAMILIES, sample)
    if sample and model.shortlist_predictor is None:
        log.warning(
            f"{name} gets no vocabulary shortlist: its vocabulary is small, the sample has too few "
            "sentences (use 250 or more), or a shortlist would omit probable tokens."
        )
    return model
