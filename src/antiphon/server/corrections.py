"""The corrections of one language pair, layered over its translation memory."""

import unicodedata

from antiphon.text.translation_memory import TranslationMemory


class CorrectedMemory(TranslationMemory):
    """Looks up a source in the corrections, and then in `base`. Thread-safe."""

    def __init__(self, base: TranslationMemory | None) -> None:
        super().__init__()
        self._base = base or TranslationMemory()
        self._corrections: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._base) + len(self._corrections)

    def get(self, source: str, context: str | None = None) -> str | None:
        return self.get_correction(source) or self._base.get(source, context)

    def get_correction(self, source: str) -> str | None:
        """Return the correction of `source`, with the whitespace that surrounds `source`."""
        target = self._corrections.get(_normalize_source(source)) if self._corrections else None
        return target and source.replace(source.strip(), target, 1)

    def add_correction(self, source: str, target: str) -> None:
        self._corrections[_normalize_source(source)] = target.strip()


def _normalize_source(source: str) -> str:
    lines = unicodedata.normalize("NFC", source).strip().split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)
