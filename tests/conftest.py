from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data beside the checkout. Tests that need it skip without it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is not here")
    return SHARED_DATA


@pytest.fixture
def plain_report(monkeypatch):
    """Skip drawing the report, in tests of what happens around it."""

    def write(result, folder):
        (folder / "report.html").write_text("<p>Report</p>")

    monkeypatch.setattr("evosift.report.study.write_report", write)
