"""Three small studies, each run and saved once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from awkward_names import CLASSES, INPUTS, TARGET

import evosift

QUICK = {"n_candidates": 6, "repeats": 1, "folds": 3, "n_jobs": 1}


@pytest.fixture(scope="session")
def awkward():
    """Three classes, with markup, mathematics and Chinese in every kind of name."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(180, len(INPUTS)))
    frame = pd.DataFrame(values, columns=INPUTS)
    frame[INPUTS[1]] = np.where(values[:, 1] > 0, "<b>$a$", "北京")
    frame[TARGET] = np.array(CLASSES)[(values[:, :3] + values[:, 3:6] / 2).argmax(axis=1)]
    frame["subject"] = [f"<u>{row // 6}" for row in range(len(frame))]
    return evosift.study(frame, TARGET, group="subject", **QUICK)


@pytest.fixture(scope="session")
def patients():
    """Two classes, one for each subject, told apart by C3_alpha."""
    rng = np.random.default_rng(1)
    names = [f"{site}_{band}" for site in ("C3", "C4", "Fz", "Oz") for band in ("alpha", "beta")]
    frame = pd.DataFrame(rng.normal(size=(120, len(names))), columns=names)
    frame["subject"] = np.arange(120) // 2
    frame["diagnosis"] = np.where(frame["subject"] % 3 == 0, "patient", "control")
    frame["C3_alpha"] += 2.5 * (frame["diagnosis"] == "patient")
    return evosift.study(frame, "diagnosis", group="subject", positive="patient", **QUICK)


@pytest.fixture(scope="session")
def noise():
    """A regression on three inputs that say nothing."""
    values = np.random.default_rng(2).normal(size=(60, 4))
    return evosift.study(pd.DataFrame(values, columns=[*"abc", "y"]), "y", **QUICK)


@pytest.fixture(scope="session")
def huge(noise):
    """The same regression, blown up to 20,000 inputs and 100,000 held-out rows."""
    rng, names = np.random.default_rng(3), [f"gene_{number}" for number in range(20_000)]

    def stretched(name, count=20_000):
        return noise.tables[name].sample(count, replace=True, random_state=0, ignore_index=True)

    importance = stretched("importance").assign(input=names, consensus_rank=range(1, 20_001))
    for column in importance.columns[importance.columns.str.endswith("_rank")].drop(
        "consensus_rank"
    ):
        importance[column] = rng.permutation(20_000) + 1.0
    tables = {
        "importance": importance.assign(selected=True),
        "columns": stretched("columns").assign(column=names),
        "allele_frequencies": stretched("allele_frequencies").assign(input=names),
        "held_out": stretched("held_out", 100_000).assign(prediction=rng.normal(size=100_000)),
    }
    kept = {
        name: table for name, table in noise.tables.items() if name not in ("effects", "clusters")
    }
    data = {**noise.summary["data"], "inputs": 20_000, "rows": 100_000}
    summary = {**noise.summary, "data": data, "selected": names}
    return replace(noise, summary=summary, tables=kept | tables)


@pytest.fixture(scope="session")
def saved(request, tmp_path_factory):
    """Return the folder that one of the studies above is saved in, given its name."""
    root = tmp_path_factory.mktemp("reports")

    def folder(name):
        if not (root / name).exists():
            request.getfixturevalue(name).save(root / name)
        return root / name

    return folder
