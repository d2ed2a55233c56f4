"""The `antiphon` command: subcommand registry, logging and error reporting."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from antiphon.cli.signals import interrupt_on_termination
from antiphon.errors import AntiphonError, is_out_of_memory
from antiphon.progress import escape_control_characters

# Each command is `run_command` in the module of the same name, which is imported on first use.
COMMANDS = {
    "demo": "Build a small Japanese-English system from bundled data.",
    "build": "Build a translation system from a parallel corpus.",
    "status": "Show the state and disk usage of a build's stages.",
    "prune": "Delete the cached stages that a build no longer uses.",
    "translate": "Translate text with a system, a model or an ensemble.",
    "check": "Check existing translations for changed numbers, omissions and other errors.",
    "train": "Train one model.",
    "serve": "Serve an HTTP API and a web page.",
    "import": "Convert a pretrained checkpoint to a model.",
    "export": "Convert a model for transformers or CTranslate2.",
    "combine": "Combine models into a tuned system.",
    "distill": "Distill a system into one small, fast model.",
    "score": "Print the log-probability of each pair in a corpus.",
    "pool": "Combine several systems' outputs into an n-best list.",
    "rescore": "Add features to an n-best list.",
    "tune": "Tune feature weights on an n-best list.",
    "rerank": "Select the best candidate of each sentence in an n-best list.",
    "evaluate": "Score translations against references.",
    "clean": "Filter noisy pairs out of a corpus.",
    "split": "Split a corpus into train, dev and test sets.",
    "align": "Compute word alignments for a corpus.",
    "ngram": "Estimate an n-gram language model.",
    "select": "Select the lines of a pool that are closest to a domain.",
    "backtranslate": "Create a synthetic corpus from target-language text.",
    "stats": "Count the sentences, tokens and types of corpora.",
}
_NO_CACHE_MESSAGE = (
    "Cannot cache compiled kernels: neither the installation directory nor your home directory "
    "is writable. Set NUMBA_CACHE_DIR to a writable directory that you own."
)


def _print_message(message: str) -> None:
    print(escape_control_characters(message), file=sys.stderr, flush=True)


class _StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because an active progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        _print_message(record.getMessage())


def _create_app(invoked_commands: Sequence[str]) -> App:
    app = App(
        name="antiphon",
        help="From a parallel corpus to a fast, ensembled, reranked translation system.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
    )
    for index, (name, summary) in enumerate(COMMANDS.items()):
        path = f"antiphon.cli.{'import_' if name == 'import' else name}:run_command"
        # For the invoked command, show its full docstring instead of the summary.
        app.command(
            path, name=name, help=None if name in invoked_commands else summary, sort_key=index
        )
    return app


def _format_usage_error(error: CycloptsError) -> str:
    from pydantic import ValidationError

    from antiphon.options import format_validation_error

    return (
        format_validation_error(error.__cause__)
        if isinstance(error.__cause__, ValidationError)
        else str(error)
    )


def _format_os_error(error: OSError) -> str:
    if not error.strerror:
        return str(error)
    subject = f"Cannot access {error.filename}: " if error.filename else ""
    fix = " Check its owner and mode, or use another path." * isinstance(error, PermissionError)
    return f"{subject}{error.strerror}.{fix}"


def _skip_final_garbage_collection() -> None:
    # Triton, which a CUDA build of torch imports for training, reports frozen objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line `arguments`, by default `sys.argv[1:]`."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Torch and Numba create a million long-lived objects. Traversing them in every garbage
    # collection, and again at exit, would take a quarter of a short command's run time.
    gc.set_threshold(100_000)
    atexit.register(_skip_final_garbage_collection)
    log = logging.getLogger("antiphon")
    log.handlers, log.propagate = [_StderrHandler()], False
    log.setLevel(logging.INFO)
    try:
        with interrupt_on_termination():
            _create_app(arguments[:1])(arguments)
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. Avoid a second error when stdout is flushed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except CycloptsError as error:
        _print_message(f"Error: {_format_usage_error(error)}")
        sys.exit(2)
    except AntiphonError as error:
        _print_message(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        _print_message(f"Error: {_format_os_error(error)}")
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            error.__traceback__ = None  # Its frames hold the memory.
            _print_message("Error: Out of memory. Split the input, or free or allow more memory.")
            sys.exit(1)
        # Numba has no exception class for an unwritable cache, which is common in containers.
        if "no locator available" not in str(error):
            raise
        _print_message(f"Error: {_NO_CACHE_MESSAGE}")
        sys.exit(1)
