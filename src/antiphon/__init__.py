"""Antiphon: from a parallel corpus to a fast, ensembled, reranked translation system."""

import importlib
from typing import TYPE_CHECKING

from antiphon.errors import AntiphonError

__all__ = [
    "AnnotatedText",
    "AntiphonError",
    "Candidate",
    "Glossary",
    "PivotSystem",
    "System",
    "TranslationMemory",
    "build",
    "evaluate",
    "load",
    "train",
    "translate_directory",
    "translate_file",
]

# The module that defines each export. It is imported on first use, since most import torch.
_EXPORTS = {
    "Candidate": "antiphon.reranking.candidates",
    "Glossary": "antiphon.text.glossary",
    "PivotSystem": "antiphon.system.pivoting",
    "AnnotatedText": "antiphon.text.annotated_text",
    "System": "antiphon.system.system",
    "TranslationMemory": "antiphon.text.translation_memory",
    "build": "antiphon.recipes.build",
    "evaluate": "antiphon.metrics.evaluation",
    "load": "antiphon.system.serialization",
    "train": "antiphon.recipes.train",
    "translate_directory": "antiphon.documents.directories",
    "translate_file": "antiphon.documents.translating",
}

if TYPE_CHECKING:
    from antiphon.documents.directories import translate_directory
    from antiphon.documents.translating import translate_file
    from antiphon.metrics.evaluation import evaluate
    from antiphon.recipes.build import build
    from antiphon.recipes.train import train
    from antiphon.reranking.candidates import Candidate
    from antiphon.system.pivoting import PivotSystem
    from antiphon.system.serialization import load
    from antiphon.system.system import System
    from antiphon.text.annotated_text import AnnotatedText
    from antiphon.text.glossary import Glossary
    from antiphon.text.translation_memory import TranslationMemory

    __version__: str
else:
    # Hidden from type checkers, which would otherwise accept any misspelled attribute.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("antiphon")
        if name not in _EXPORTS:
            raise AttributeError(f"module 'antiphon' has no attribute {name!r}")
        return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
