"""The verbs that operate a daemon, called in this process, which spares Python's start."""

import csv
import json

from typer.testing import CliRunner

from kinwatch.cli.main import app
from kinwatch.errors import InputError


def kinwatch(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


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
