import pytest

from scanner.scan import rescan


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    """Or projects as small as these would be analysed afresh after each edit."""
    monkeypatch.setattr(rescan, "LEAST_GROUP_FILES", 1)
