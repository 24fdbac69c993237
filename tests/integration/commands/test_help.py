"""`kinwatch --help` stays quick on a Pi."""

import subprocess
import sys


def test_the_command_line_loads_no_large_library_until_a_command_needs_it():
    code = "import sys, kinwatch.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    large = {
        "apprise",
        "flask",
        "numpy",
        "kinwatch_bridge",
        "kinwatch_training",
        "onnxruntime",
        "paho",
        "requests",
    }
    assert large.isdisjoint(loaded.split())
