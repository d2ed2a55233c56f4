"""Prompt templates, and how a segment and its hints fill them."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import field_validator

from antiphon.options import Options
from antiphon.search.generator import Hints
from antiphon.text.languages import Languages, get_primary_subtag, get_script_code

_FIELD = re.compile(r"\{(\w+)\}")
_FIELD_NAMES = ("source", "source_language", "target_language", "target_code", "hints")

Message = dict[str, Any]


class Prompt(Options):
    template: str
    """Text with fields in braces. Hints go at `{hints}`, or at the start if it has none."""
    is_chat: bool = True
    """Whether the text is a user's chat message. If not, the model continues the text."""
    adds_generation_prompt: bool = True
    """The chat template's `add_generation_prompt`."""
    adds_special_tokens: bool = True
    """Whether the tokenizer adds its start token to text that is not a chat."""
    has_language_fields: bool = False
    """Whether the message is an object with language codes, which has no room for hints."""
    locale: str = "en"
    """The language in which the template names languages."""

    @field_validator("template")
    @classmethod
    def _check_fields(cls, template: str) -> str:
        names = _FIELD.findall(template)
        if "source" not in names or not set(names) <= set(_FIELD_NAMES):
            fields = ", ".join(f"{{{name}}}" for name in _FIELD_NAMES)
            raise ValueError(
                f"a template must contain {{source}}, and its only fields are {fields}"
            )
        return template

    def render_text(
        self, source: str, hints: Hints, languages: Languages, escape: Callable[[str], str] = str
    ) -> str:
        """Fill the template in one pass, so that braces in `source` or `hints` stay text.

        `escape` is applied to each field's value.
        """
        values = {
            "source": source,
            "source_language": get_language_name(languages[0], self.locale),
            "target_language": get_language_name(languages[1], self.locale),
            "target_code": get_primary_subtag(languages[1]),
            "hints": "" if self.has_language_fields else _format_hints(hints, languages),
        }
        template = self.template if "{hints}" in self.template else "{hints}" + self.template
        return _FIELD.sub(lambda match: escape(values[match[1]]), template)

    def create_messages(self, text: str, languages: Languages) -> list[Message]:
        """Return the chat that consists of `text`, a result of `render_text`."""
        if not self.has_language_fields:
            return [{"role": "user", "content": text}]
        codes = dict(zip(("source_lang_code", "target_lang_code"), languages, strict=True))
        return [{"role": "user", "content": [{"type": "text", "text": text, **codes}]}]


def get_language_name(code: str, locale: str = "en") -> str:
    """Return CLDR's name of `code` in `locale`, such as `Brazilian Portuguese`, or else `code`."""
    from babel import Locale

    names, language = Locale.parse(locale).languages, get_primary_subtag(code)
    keys = [code.replace("-", "_"), language]
    # Chinese without a qualifier means the simplified script.
    if language == "zh" and get_script_code(code) == "Hant":
        keys.insert(0, "zh_Hant")
    return str(next((names[key] for key in keys if key in names), code))


def _format_hints(hints: Hints, languages: Languages) -> str:
    source_name, target_name = map(get_language_name, languages)
    lines = [f"Context (do not translate): {hints.context}"] if hints.context else []
    if hints.examples:
        lines.append("Approved translations of similar sentences:")
    for source, target in hints.examples:
        lines += [f"{source_name}: {source}", f"{target_name}: {target}"]
    if hints.terms:
        lines.append("Translate these terms as shown:")
        lines += [f'"{source}" -> "{target}"' for source, target in hints.terms]
    if hints.placeholders:
        lines.append(f"Copy these placeholders unchanged: {', '.join(hints.placeholders)}")
    return "\n".join(lines) + "\n\n" if lines else ""
