"""A reader can tell what any public class is from its name and its first line."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("daemon/kinwatch", "training/kinwatch_training", "firmware_bridge/kinwatch_bridge")


@pytest.fixture(scope="module")
def classes():
    """Each public class, with the path of its file."""
    found = [
        (str(path.relative_to(ROOT)), node)
        for package in PACKAGES
        for path in sorted((ROOT / package).rglob("*.py"))
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert all(any(path.startswith(package) for path, _ in found) for package in PACKAGES)
    return found


def test_every_public_class_has_a_docstring(classes):
    assert [f"{path}: {node.name}" for path, node in classes if not ast.get_docstring(node)] == []


def test_no_two_public_classes_share_a_name(classes):
    paths = defaultdict(list)
    for path, node in classes:
        paths[node.name].append(path)
    assert {name: each for name, each in paths.items() if len(each) > 1} == {}
