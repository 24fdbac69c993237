"""The commands, called in this process, which spares Python's start."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from kinwatch.__main__ import main
from kinwatch.cli.main import app
from kinwatch.errors import InputError


def kinwatch(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def as_typed(*arguments):
    """Through the entry point, which turns a refusal into a line and an exit status."""
    line = ["kinwatch", *map(str, arguments)]
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with (
        patch.object(sys, "argv", line),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return CompletedProcess(line, ended.value.code, *(each.buffer.getvalue().decode() for each in streams))


def call(daemon, *arguments):
    return kinwatch(*arguments, "--config", daemon.config)


def done(result):
    """The output of a call that must succeed."""
    assert result.exit_code == 0, (result.exception, result.output)
    return result.output


def listed(daemon, *arguments):
    return json.loads(call(daemon, *arguments, "--json").stdout)


def assert_refused(result, words):
    assert isinstance(result.exception, InputError), (result.exception, result.output)
    assert words in str(result.exception)


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
