"""A real scheduler and two worker processes, on loopback."""

import os
import socket
from collections import Counter

import psutil
import pytest
from runs import QUICK, findings, people

import evosift
from evosift import EvosiftError, cluster
from evosift.results.folder import WORK
from evosift.search.net_evaluator import NetEvaluator
from evosift.studies.listener import Listener

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("plain_report")


def run(out, **options):
    options = QUICK | {"rank_inputs": True, "permutations": 2} | options
    evosift.study(people(), "outcome", group="subject", out=out, **options)
    return findings(out)


def start(**options):
    return distributed.LocalCluster(
        host="127.0.0.1", dashboard_address=None, threads_per_worker=1, silence_logs=50, **options
    )


@pytest.fixture(scope="module")
def client():
    with start(n_workers=2) as local, distributed.Client(local, set_as_default=False) as client:
        yield client


class Midway(Listener):
    def __init__(self, act):
        self.act = act

    def progress(self, share, stage):
        if share > 0.1 and self.act:
            act, self.act = self.act, None
            act()


def test_a_cluster_trains_for_the_same_result_and_gets_its_data_once(client, tmp_path, monkeypatch):
    local, sent, send = run(tmp_path / "local"), Counter(), cluster.Cluster._send

    def counting(self, shared, token, workers):
        before = client.run(lambda: [token for _, token in cluster._held], workers=workers)
        sent.update((token, worker) for worker in workers if token not in before[worker])
        sent.update(("again", worker) for worker in workers if token in before[worker])
        send(self, shared, token, workers)

    monkeypatch.setattr(cluster.Cluster, "_send", counting)
    monkeypatch.delattr(NetEvaluator, "train")  # here, but not in the workers
    assert run(tmp_path / "remote", client=client.scheduler.address) == local
    assert set(sent.values()) == {1} and "again" not in {token for token, _ in sent}
    assert len({worker for _, worker in sent}) == 2
    assert not any(client.run(lambda: len(cluster._held)).values())


def test_workers_with_other_versions_are_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("evosift.versions.version", lambda name: "0.0")
    with pytest.raises(EvosiftError, match=r"has evosift .*, not 0\.0.*same environment"):
        run(tmp_path, client=client)


def test_the_result_survives_a_killed_worker(client, tmp_path):
    victim = psutil.Process(next(iter(client.run(os.getpid).values())))
    listener = Midway(victim.kill)
    assert run(tmp_path / "remote", client=client, listener=listener) == run(tmp_path / "local")
    assert not victim.is_running()
    assert client.status == "running"


def test_a_run_that_loses_its_scheduler_can_be_finished_without_it(client, tmp_path):
    second = distributed.Client(client.scheduler.address, set_as_default=False)
    with pytest.raises(EvosiftError, match=r"scheduler was lost.*--resume"):
        run(tmp_path / "lost", client=second, listener=Midway(second.close))
    assert list((tmp_path / "lost" / WORK).glob("*.log"))
    assert run(tmp_path / "lost", resume=True) == run(tmp_path / "local")


def test_an_address_without_a_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(EvosiftError, match="No Dask scheduler answers"):
            run(tmp_path / "run", client=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert not (tmp_path / "run").exists()
