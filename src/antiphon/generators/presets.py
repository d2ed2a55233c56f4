"""The prompts that translation models were trained on, as their publishers document them."""

import re

from antiphon.errors import AntiphonError
from antiphon.generators.prompts import Prompt
from antiphon.text.languages import Languages, get_primary_subtag

_LABELED_SOURCE = "\n{source_language}: {source}\n{target_language}:"
_ALMA_TEMPLATE = "Translate this from {source_language} to {target_language}:" + _LABELED_SOURCE

# A preset applies to a model whose name contains its key as a word. The first match is used.
PRESETS = {
    # The X-ALMA model description.
    "x-alma": Prompt(template=_ALMA_TEMPLATE),
    # github.com/fe1ixxu/ALMA
    "alma": Prompt(template=_ALMA_TEMPLATE, is_chat=False),
    # github.com/xiaomi-research/gemmax
    "gemmax": Prompt(template=_ALMA_TEMPLATE, is_chat=False),
    "milmmt": Prompt(template=_ALMA_TEMPLATE, is_chat=False, adds_special_tokens=False),
    # The model card of Unbabel/TowerInstruct-Mistral-7B-v0.2.
    "towerinstruct": Prompt(
        template="Translate the following text from {source_language} into {target_language}."
        + _LABELED_SOURCE
    ),
    # github.com/Tencent-Hunyuan/Hunyuan-MT
    "hunyuan-mt": Prompt(
        template="Translate the following segment into {target_language}, without additional "
        "explanation.\n\n{source}",
        adds_generation_prompt=False,
    ),
    # github.com/ByteDance-Seed/Seed-X-7B
    "seed-x": Prompt(
        template="Translate the following {source_language} sentence into {target_language}:\n"
        "{source} <{target_code}>",
        is_chat=False,
    ),
    # The model card of google/translategemma-4b-it. Its chat template has the instruction.
    "translategemma": Prompt(template="{source}", has_language_fields=True),
}
_HUNYUAN_CHINESE_TEMPLATE = "把下面的文本翻译成{target_language}，不要额外解释。\n\n{source}"
_DEFAULT_PROMPT = Prompt(
    template="{hints}Translate this {source_language} text into {target_language}. "
    "Reply with the translation only.\n\n{source}"
)


def find_preset_name(model_name: str) -> str | None:
    """Return the key of the preset for `model_name`, a repository, directory or served model."""
    name = model_name.rstrip("/").rpartition("/")[2].lower()
    return next((key for key in PRESETS if re.search(f"(?<![a-z]){key}(?![a-z])", name)), None)


def select_prompt(
    requested: str | None, model_name: str, languages: Languages, supports_chat: bool
) -> Prompt:
    """Return the prompt for `requested`, which is a preset's key, a template or None.

    None selects the preset for `model_name`, or else a general instruction for a chat model.
    """
    name = requested or find_preset_name(model_name)
    if name is None:
        return _DEFAULT_PROMPT
    if name == "hunyuan-mt" and "zh" in map(get_primary_subtag, languages):
        return PRESETS[name].with_updates(template=_HUNYUAN_CHINESE_TEMPLATE, locale="zh")
    if name in PRESETS:
        return PRESETS[name]
    if "{" not in name:
        raise AntiphonError(
            f"--prompt {name!r} is neither a template with {{source}} nor a preset. "
            f"The presets are {', '.join(PRESETS)}."
        )
    # Shells pass a typed `\n` as two characters.
    values = {"template": name.replace(r"\n", "\n"), "is_chat": supports_chat}
    return Prompt.parse(values, "--prompt")
