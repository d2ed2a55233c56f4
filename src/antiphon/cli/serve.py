"""`antiphon serve`."""

import os
from collections.abc import Sized
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding
from antiphon.cli.runtime_arguments import RuntimeArguments
from antiphon.errors import AntiphonError, import_extra
from antiphon.runtime.config import Runtime
from antiphon.server.settings import ServerSettings

# The batch size for a GPU is that of this many CPU cores.
_GPU_CORE_EQUIVALENT = 10


def run_command(
    systems: list[Path],
    /,
    *,
    glossary: list[Path] | None = None,
    protect: list[str] | None = None,
    memory: list[str] | None = None,
    encoding: Encoding = "utf-8",
    server: Annotated[ServerSettings | None, Parameter(name="*", group="Server")] = None,
    runtime: RuntimeArguments = None,
) -> None:
    """Serve the LibreTranslate HTTP API and a web page.

    Parameters
    ----------
    systems
        One system or model directory per language pair.
    glossary
        A CSV or TSV file of source and target terms. Provide one per system, in the same order.
    protect
        A regular expression whose matches are copied like placeholders. Repeatable.
    memory
        A translation memory, such as a TMX or PO file, whose matches are reused. Provide
        one per system, in the same order. A single system accepts any number.
    """
    settings, runtime = server or ServerSettings.parse({}), runtime or Runtime.parse({})
    if settings.api_key is None and "ANTIPHON_API_KEY" in os.environ:
        settings = settings.with_updates(api_key=os.environ["ANTIPHON_API_KEY"])
    _check_one_per_system("glossary", glossary, systems)
    if len(systems) > 1:
        _check_one_per_system("memory", memory, systems)
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "server")
    from antiphon.server.language_pairs import LanguagePair
    from antiphon.server.launcher import create_listener, run_server

    with create_listener(settings) as listener:
        from antiphon.corpus.glossaries import read_glossary
        from antiphon.corpus.memories import read_memory
        from antiphon.system.serialization import load

        pairs = []
        for index, directory in enumerate(systems):
            # Offloaded ensembles would be reloaded for every request.
            system = load(directory, swap=False, protect=protect or (), **runtime.to_keywords())
            system_glossary = glossary and read_glossary(
                glossary[index], system.languages, encoding
            )
            corpora = (memory or [])[index :: len(systems)]
            translation_memory = read_memory(corpora, system.languages, encoding)
            pairs.append(LanguagePair(system, system_glossary or None, translation_memory))
        is_cpu = runtime.resolve_device() == "cpu"
        run_server(
            pairs, settings, listener, runtime.thread_count if is_cpu else _GPU_CORE_EQUIVALENT
        )


def _check_one_per_system(option: str, values: Sized | None, systems: Sized) -> None:
    if values and len(values) != len(systems):
        raise AntiphonError(
            f"Provide one --{option} for each system, in the same order: "
            f"expected {len(systems)}, got {len(values)}."
        )
