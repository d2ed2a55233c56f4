"""Independent readers of string catalogs. Each maps the segment ids of a file to their text."""

import csv
import io
import json
import re
import subprocess
import tempfile
from pathlib import Path

import javaproperties
import openstep_plist
from fluent.runtime import FluentBundle, FluentResource
from ruamel.yaml import YAML


def flatten_data(data, path=()):
    if isinstance(data, dict) and isinstance(data.get("message"), str) and len(path) == 1:
        data = data["message"]
    if isinstance(data, str):
        return {".".join(path): data}
    items = (
        data.items() if isinstance(data, dict) else enumerate(data if type(data) is list else [])
    )
    return {
        key: text
        for name, item in items
        for key, text in flatten_data(item, (*path, str(name))).items()
    }


def read_json(text, language):
    return flatten_data(json.loads(text))


def read_yaml(text, language):
    data = YAML(typ="safe", pure=True).load(text)
    return {key: item.rstrip("\n") for key, item in flatten_data(data.get(language, data)).items()}


def read_strings(text, language):
    return openstep_plist.loads(f"{{\n{text}\n}}")


def read_properties(text, language):
    return javaproperties.loads(text)


def read_xcstrings(text, language):
    return {
        key
        + re.sub(r"\.(variations|substitutions|plural|device|stringUnit|value)\b", "", path): item
        for key, entry in json.loads(text)["strings"].items()
        for path, item in flatten_data(entry.get("localizations", {}).get(language), ("",)).items()
        if path.endswith(".value")
    }


def read_csv(text, language):
    rows = list(csv.reader(io.StringIO(text, newline="")))
    index = rows[0].index(language)
    return {row[0]: row[index] for row in rows[1:] if len(row) > index}


def create_fluent_bundle(text, language):
    resource, bundle = FluentResource(text), FluentBundle([language], use_isolating=False)
    assert not [entry for entry in resource.body if type(entry).__name__ == "Junk"]
    bundle.add_resource(resource)
    return bundle, [entry.id.name for entry in resource.body if type(entry).__name__ == "Message"]


def read_fluent(text, language):
    bundle, names = create_fluent_bundle(text, language)
    return {
        name + suffix: bundle.format_pattern(pattern)[0]
        for name, message in zip(names, map(bundle.get_message, names), strict=True)
        for suffix, pattern in [("", message.value)]
        + [(f".{key}", item) for key, item in message.attributes.items()]
        if pattern
    }


def read_android(text, language):
    """Compile with AAPT2, in the mode that Gradle uses, and return the unstyled strings."""
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "values", "strings.xml")).parent.mkdir()
        path.write_text(text)
        subprocess.run(["aapt2", "compile", "--legacy", path, "-o", directory], check=True)
        command = ["aapt2", "dump", "apc", Path(directory, "values_strings.arsc.flat")]
        output = subprocess.run(command, check=True, capture_output=True).stdout.decode()
    pattern = r'resource \S+ string/(\S+)\n +\(\) "(.*?)" src=\S+\n'
    return {
        key: item.replace("\n" + " " * 8, "\n")
        for key, item in re.findall(pattern, output, re.DOTALL)
    }


READERS = {
    "json": read_json,
    "yaml": read_yaml,
    "android": read_android,
    "strings": read_strings,
    "xcstrings": read_xcstrings,
    "properties": read_properties,
    "fluent": read_fluent,
    "csv": read_csv,
}
