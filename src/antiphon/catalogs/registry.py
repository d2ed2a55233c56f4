"""The formats that have one catalog file per language. A parser is imported when it is used."""

import importlib

from antiphon.catalogs.tree import Catalog
from antiphon.text.source_text import SourceText

_CLASS_PATHS = {
    "json": "json_catalog:JsonCatalog",
    "yaml": "yaml_catalog:YamlCatalog",
    "android": "android:AndroidCatalog",
    "strings": "apple_strings:AppleStringsCatalog",
    "properties": "properties:PropertiesCatalog",
    "fluent": "fluent:FluentCatalog",
}
FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".json", ".arb"), "json"),
    **dict.fromkeys((".yml", ".yaml"), "yaml"),
    ".xml": "android",
    ".strings": "strings",
    ".properties": "properties",
    ".ftl": "fluent",
}


def parse_catalog(source: SourceText, format_name: str) -> Catalog:
    module_name, _, class_name = _CLASS_PATHS[format_name].partition(":")
    return getattr(importlib.import_module(f".{module_name}", __package__), class_name)(source)
