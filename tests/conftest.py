from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mistakes import PERSON, N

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


@pytest.fixture
def people():
    """Twenty people with six rows and one outcome each, and no column that says who is who."""
    rng = np.random.default_rng(0)
    outcome = rng.permutation(20)[PERSON] % 2
    return pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "y": outcome})


@pytest.fixture
def rows(people):
    return people.assign(y=np.random.default_rng(1).integers(2, size=N))
