"""Conversion of a checkpoint's generation config to Antiphon's search options."""

from typing import Any

from antiphon.errors import AntiphonError
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.progress import log
from antiphon.text.languages import get_primary_subtag

# Settings that search does not implement, each with the value that disables it. `max_length` is
# ignored without a warning, since search derives the maximum length from the source length.
_UNSUPPORTED_SETTINGS: dict[str, Any] = {
    "do_sample": False,
    "min_length": 0,
    "min_new_tokens": 0,
    "no_repeat_ngram_size": 0,
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1,
    "exponential_decay_length_penalty": None,
    "num_beam_groups": 1,
    "penalty_alpha": 0,
    "guidance_scale": 1,
    "force_words_ids": [],
    "forced_decoder_ids": [],
    "stop_strings": [],
    "repetition_penalty": 1,
    "begin_suppress_tokens": [],
    "sequence_bias": [],
}


def get_search_settings(
    checkpoint: Checkpoint, languages: tuple[str, str], eos_id: int
) -> dict[str, Any]:
    """Return the checkpoint's beam size and length penalty, and warn of unsupported settings.

    Both values have the same meaning in transformers and in Antiphon.
    """
    settings = checkpoint.generation_config | get_task_settings(checkpoint, languages)
    eos_ids = settings.get("eos_token_id", eos_id)
    eos_ids = eos_ids if isinstance(eos_ids, list) else [eos_ids]
    if eos_id not in eos_ids:
        raise AntiphonError(
            f"{checkpoint.name} sets eos_token_id = {settings['eos_token_id']}, but its tokenizer "
            f"has </s> at {eos_id}. Use the tokenizer files that were saved with this model."
        )
    if settings.get("begin_suppress_tokens") == [eos_id]:  # search never starts with EOS
        del settings["begin_suppress_tokens"]
    ignored = [
        name
        for name, disabled_value in _UNSUPPORTED_SETTINGS.items()
        if settings.get(name) not in (None, disabled_value)
    ]
    if any(len(ids) > 1 for ids in settings.get("bad_words_ids") or []):
        ignored.append("multi-token bad_words_ids")
    if len(eos_ids) > 1:
        ignored.append("more than one eos_token_id")
    if ignored:
        log.warning(f"{checkpoint.name} sets {', '.join(ignored)}, which Antiphon does not apply.")
    # transformers writes its default, num_beams = 1, into many configs, so it counts as unset.
    beam_size = settings.get("num_beams") or 1
    options = {
        "beam": beam_size if beam_size > 1 else None,
        "length_penalty": settings.get("length_penalty"),
    }
    return {name: value for name, value in options.items() if value is not None}


def get_task_settings(checkpoint: Checkpoint, languages: tuple[str, str]) -> dict[str, Any]:
    """Return the `task_specific_params` entry for `languages`, which T5 checkpoints have."""
    tasks = checkpoint.config.get("task_specific_params") or {}
    return tasks.get("translation_{}_to_{}".format(*map(get_primary_subtag, languages)), {})


def get_decoder_prefix(checkpoint: Checkpoint) -> tuple[int, ...]:
    """Return the decoder's start id, followed by `forced_bos_token_id` if that is set."""
    settings = checkpoint.generation_config
    start_id = settings["decoder_start_token_id"]
    forced_id = settings.get("forced_bos_token_id")
    prefix = (start_id,) if forced_id is None else (start_id, forced_id)
    vocab_size = max(settings.get("decoder_vocab_size", 0), settings["vocab_size"])
    if not all(token_id in range(vocab_size) for token_id in prefix):
        raise AntiphonError(
            f"{checkpoint.name}: decoder_start_token_id = {start_id} and forced_bos_token_id = "
            f"{forced_id} must be ids below vocab_size = {vocab_size}."
        )
    return prefix


def get_suppressed_ids(checkpoint: Checkpoint) -> list[int]:
    """Return the ids of the single tokens that the generation config forbids."""
    settings = checkpoint.generation_config
    bad_word_ids = [ids[0] for ids in settings.get("bad_words_ids") or [] if len(ids) == 1]
    return [*bad_word_ids, *(settings.get("suppress_tokens") or [])]
