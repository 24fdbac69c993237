import os
from pathlib import Path

import pytest
from hypothesis import settings

import kinwatch  # noqa: F401  (turns ONNX Runtime's telemetry off before any test can import it)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The public recordings (docs/data.md), which are not part of the repository."""
    folder = os.environ.get("KINWATCH_DATA")
    if folder and Path(folder, "wearable").is_dir():
        return Path(folder).resolve()
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up("set KINWATCH_DATA to the folder of public recordings")
