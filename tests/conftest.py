import io
import logging
import sys
from dataclasses import dataclass

import pytest
import torch

from antiphon.cli.main import main
from antiphon.progress import log


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.split("\n")[:-1]


@pytest.fixture(autouse=True)
def use_one_thread():
    """Test tensors are so small that more threads only add synchronization overhead."""
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def reset_logger():
    """Undo the logging setup of `main`, which stops records from reaching `caplog`."""
    yield
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)


@pytest.fixture
def antiphon(capsys, monkeypatch):
    """Run a command in this process, as `antiphon("translate", model, stdin="Hi\\n")`."""

    def run_command(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as system_exit:
            code = system_exit.code or 0
        return Result(code, *capsys.readouterr())

    return run_command


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test IDs: gzip data has a timestamp, and xdist needs identical IDs."""
    return argname if isinstance(val, bytes) else None
