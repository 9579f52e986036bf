import pytest

from scanner.scan import rescan


@pytest.fixture
def no_swallowed_fault(monkeypatch):
    """A fault in taking up or storing a scan only makes it start afresh, which its result would not show."""
    faults = []

    def watched(step):
        def run(*given):
            try:
                return step(*given)
            except Exception as fault:
                faults.append(fault)
                raise

        return run

    for name in ("touched_units", "image_of"):
        monkeypatch.setattr(rescan, name, watched(getattr(rescan, name)))
    yield
    assert faults == []
