import pytest


@pytest.fixture
def may_fork():
    """Here each daemon starts Python afresh, as it does under systemd."""
    return False
