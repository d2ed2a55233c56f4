"""Errors that are shown to users without a traceback."""

import importlib.util
import shlex
import sys
from types import ModuleType


class AntiphonError(Exception):
    """An error that the user can fix. The message names the file, line or value, and the fix."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import the optional dependency `module`, or raise with the command that installs `extra`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise AntiphonError(
            f"The optional dependency {error.name} is not installed. "
            f"Run: {_get_install_command()} 'antiphon[{extra}]'"
        ) from error


def _get_install_command() -> str:
    """Return the install command for this environment. uv environments have no pip."""
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install"
    return f"uv pip install --python {python}"


def is_out_of_memory(error: BaseException) -> bool:
    """Check for a failed allocation in main memory, which torch reports as a `RuntimeError`."""
    is_torch_error = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return is_torch_error or isinstance(error, MemoryError)
