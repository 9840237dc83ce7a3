import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from runs import QUICK

import evosift
from evosift import EvosiftError
from evosift.search.net_evaluator import NetEvaluator
from evosift.tables import limits, memory
from evosift.tables.read import read_table

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="these caps are Linux's")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "8000000000", "job/step/memory.max": "max"}),
        ("0::/", {"memory.max": "8000000000"}),
        ("4:memory:/not/mounted\n3:cpu:/", {"memory/memory.limit_in_bytes": "8000000000"}),
    ],
)
def test_the_cap_of_a_container_or_a_job_is_found(tmp_path, monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "membership")
    assert list(memory._cgroup_caps()) == [8_000_000_000]
    assert memory.free_memory() < 8e9


@linux_only
def test_a_ulimit_counts_against_what_is_already_taken():
    script = """
import resource, psutil
from evosift.tables.memory import free_memory
cap = psutil.Process().memory_info().vms + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(free_memory())"""
    assert 9e7 < float(subprocess.check_output([sys.executable, "-c", script])) <= 1e8


@linux_only
def test_every_core_means_those_that_the_process_may_use():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from evosift.workers import Workers
print(Workers(-1).count)"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 1


def test_a_file_that_cannot_fit_is_refused_unread(tmp_path, monkeypatch):
    pd.DataFrame(np.zeros((300_000, 4), np.int8), columns=[*"abcd"]).to_parquet(tmp_path / "a.pq")
    monkeypatch.setattr(limits, "free_memory", lambda: 2e6)
    with pytest.raises(EvosiftError, match=r"300,000 × 4 cells need at least 10 MB.*may take 2 MB"):
        read_table(tmp_path / "a.pq")


def test_levels_count_towards_memory_before_anything_is_trained(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(60, size=(5000, 10))).add_prefix("c").astype("category")
    monkeypatch.setattr(limits, "free_memory", lambda: limits._WORKING_BYTES + 5e6)
    monkeypatch.delattr(NetEvaluator, "train")
    with pytest.raises(EvosiftError, match=r"10 inputs \(600 with their levels\) need at least"):
        evosift.study(frame.assign(y=rng.normal(size=5000)), "y", out=tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()
