"""A tiny study, and a way to compare two runs' folders."""

import json
import sys

import numpy as np
import pandas as pd

COMMAND = [sys.executable, "-c", "from evosift.cli import main; main()"]
QUICK = {"n_candidates": 3, "repeats": 1, "folds": 2, "n_jobs": 1, "rank_inputs": False}
QUICK_FLAGS = ["--target", "outcome", "--group", "subject", "--candidates", "3", "--repeats", "1"]
QUICK_FLAGS += ["--folds", "2", "--jobs", "1", "--no-rank-inputs"]


def people(n_people=42, seed=0):
    """Two rows for each person, whose outcome follows ``signal``."""
    rng = np.random.default_rng(seed)
    ill = np.repeat(np.arange(n_people) % 2, 2)
    frame = pd.DataFrame(
        {
            "subject": np.repeat([f"{number:03}" for number in range(n_people)], 2),
            "signal": (2 * ill + rng.normal(size=len(ill))).round(3),
            "noise": rng.exponential(size=len(ill)).round(3),
            "=site": rng.choice(["north", "=1+1", "007"], len(ill)),
            "outcome": np.where(ill, "patient", "control"),
        }
    )
    frame.loc[::9, "noise"] = np.nan
    return frame


def findings(folder):
    """All that a run found: its summary, less time and settings, with each file's checksum."""
    summary = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    del summary["files"]["checksums"]["results.json"]
    return {k: v for k, v in summary.items() if k not in ("seconds", "settings", "fingerprint")}


def contents(folder):
    """Every file and folder below ``folder``, with the bytes of each file."""
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}
