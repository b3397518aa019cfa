"""A real server whose jobs run on a real Dask scheduler and workers, all on 127.0.0.1."""

import time
import uuid
from functools import partial

import numpy as np
import pytest

pytest.importorskip("distributed")
import distributed

from benchmarks.loopback_cluster import LoopbackCluster
from svm_api import svm_pb2 as pb
from svm_client import Client
from svm_engine.control import Control
from svm_engine.errors import CancelledError, ConflictError
from svm_engine.jobs.cluster import connect
from svm_engine.jobs.errand import Shared
from svm_engine.jobs.messages import WorkerLostError
from tests.harness import calls
from tests.harness.certificates import certificate
from tests.harness.engine import blobs, fit
from tests.harness.server import PATIENCE, Server, wait_until

GRID = {"C": [1.0, 10.0], "gamma": [0.03, 0.3]}
SLOW_SEARCH = {"tune": {"degree": [5]}, "kernel": "poly"}


@pytest.fixture(scope="module")
def cluster():
    running = LoopbackCluster()
    try:
        running.workers = running.add_workers(2)
        yield running
    finally:
        running.close()


@pytest.fixture(scope="module")
def dask(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def server(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    running = Server(folder / "store", folder / "server.log", "--workers", 1, "--dask", cluster.address)
    yield running
    running.stop()


@pytest.fixture(scope="module")
def svm(server):
    with Client(server.address) as client:
        yield client


def running_tasks(dask):
    """By worker. Cancelled ones count until they have really stopped."""
    return dask.run(lambda dask_worker: dask_worker.state.executing_count)


def tasks_run(dask):
    return sum(dask.run(lambda dask_worker: dask_worker.state.executed_count).values())


def copies_of_data(dask):
    held = dask.run(lambda dask_worker: sum(isinstance(p, Shared) for p in dask_worker.plugins.values()))
    return sum(held.values())


def assert_same_model(remote, local, X):
    np.testing.assert_array_equal(remote.decision_function(X), local.decision_function(X))
    assert remote.report.trials == local.report.trials
    assert remote.report.metrics == local.report.metrics


@pytest.mark.parametrize(("options", "tasks"), [({}, 1), ({"tune": GRID, "cv": 3, "probability": True}, 9)])
def test_the_cluster_trains_the_same_model_as_one_machine(svm, dask, options, tasks):
    (X, y), before = blobs(0, rows=300, classes=3), tasks_run(dask)
    svm.train("same", X, y, **options)
    assert tasks_run(dask) - before == tasks
    assert_same_model(svm.download("same").model, fit(X, y, **options), X)


def test_a_refusal_on_a_worker_keeps_its_kind_and_message(server):
    noise = np.zeros((40, 2)), np.arange(40) % 2
    assert "separated" in calls.refusal("INVALID_ARGUMENT", calls.train, server, "refused", noise, C=np.inf)


def test_a_running_task_reports_its_progress(cluster):
    def halfway(control):
        while not control.out_of_time():
            control.report(0.5)
            time.sleep(0.01)

    heard = []
    with pytest.raises(CancelledError), connect(cluster.address) as remote:
        remote.run(halfway, Control(cancelled=lambda: any(heard), report=heard.append))
    assert heard[-1] == 0.5


def test_cancelling_a_job_stops_its_task(server, dask):
    wait_until(lambda: not any(running_tasks(dask).values()))
    job_id = calls.start_slow_job(server, "cancelled")
    wait_until(lambda: any(running_tasks(dask).values()))
    assert calls.cancel(server, job_id).state == pb.JOB_STATE_CANCELLED
    wait_until(lambda: not any(running_tasks(dask).values()))


@pytest.mark.parametrize("options", [{}, SLOW_SEARCH], ids=["whole", "pieces"])
def test_a_time_limit_holds(server, options):
    server.stub.Train(calls.slow_request("late", wait=True, time_limit=0.5, **options), timeout=PATIENCE)
    assert {version.stop_reason for version in calls.versions(server, "late")} == {"time_limit"}


def test_a_deadline_means_the_same_on_a_worker_whose_clock_differs(cluster, dask, monkeypatch):
    real = time.monotonic
    with connect(cluster.address) as remote:
        clock = type("Clock", (), {"monotonic": staticmethod(lambda: real() + 1e6)})
        monkeypatch.setattr("svm_engine.jobs.cluster.time", clock)
        left = remote.run(lambda c: c.deadline - time.monotonic(), Control(deadline=clock.monotonic() + 1000))
    assert 900 < left < 1001


def test_shared_data_reaches_each_worker_once(cluster, dask):
    def where(shared, piece, control):
        shared.append(piece)
        return distributed.get_worker().address, len(shared)

    with connect(cluster.address) as remote:
        shared = []
        seen = [each for _ in range(3) for each in remote.spread(where, shared, range(4), Control())]
    assert len(set(seen)) == 12  # a second copy would count from 1 again
    wait_until(lambda: copies_of_data(dask) == 0)


def test_a_job_whose_own_process_dies_leaves_nothing_on_the_cluster(cluster, dask, start_server):
    server = start_server("--dask", cluster.address)
    calls.start_slow_job(server, "orphan", **SLOW_SEARCH)
    wait_until(lambda: all(running_tasks(dask).values()))
    assert copies_of_data(dask) == 2
    server.kill()
    wait_until(lambda: copies_of_data(dask) == 0 and not any(running_tasks(dask).values()))


def test_a_time_limit_does_not_wait_for_a_busy_cluster(cluster, dask):
    gate = distributed.Event(client=dask)
    others = [dask.submit(lambda: gate.wait(), workers=[address], pure=False) for address in cluster.workers]
    wait_until(lambda: all(running_tasks(dask).values()))
    with connect(cluster.address) as remote:
        control = Control(deadline=time.monotonic() + 0.1)
        assert remote.spread(lambda shared, piece, c: c.out_of_time(), None, range(2), control) == [
            True,
            True,
        ]
    gate.set()
    dask.gather(others)


def test_a_killed_worker_costs_only_its_piece(cluster, tmp_path):
    """The victim hangs in its third piece, and the other worker waits until it is dead."""
    (X, y), options = blobs(1, rows=300), {"tune": GRID, "cv": 5}
    victim, dead = next(iter(cluster.workers)), tmp_path / "dead"

    def staged(function, shared, piece, control):
        address = distributed.get_worker().address
        (tmp_path / f"{'victim' if address == victim else 'other'}-{uuid.uuid4()}.run").touch()
        while not dead.exists() and (address != victim or len(list(tmp_path.glob("victim-*"))) == 3):
            time.sleep(0.01)
        return function(shared, piece, control)

    def kill_when_two_are_in(fraction):
        if fraction >= 0.2 and len(list(tmp_path.glob("victim-*"))) == 3:
            cluster.workers[victim].kill()
            dead.touch()

    with connect(cluster.address) as remote:

        def spread(function, shared, pieces, control):
            return remote.spread(
                partial(staged, function), shared, pieces, Control(report=kill_when_two_are_in)
            )

        model = fit(X, y, control=Control(spread=spread), **options)
    assert len(list(tmp_path.glob("*.run"))) == 10 + 1
    assert_same_model(model, fit(X, y, **options), X)


def test_tls_admits_only_those_with_a_certificate(tmp_path, start_server):
    authority = certificate(tmp_path, "authority")
    member, prefix = certificate(tmp_path, "member", authority), "DASK_DISTRIBUTED__COMM__TLS__"
    env = {f"{prefix}CA_FILE": str(authority.cert)}
    for role in "SCHEDULER", "WORKER", "CLIENT":
        env |= {f"{prefix}{role}__CERT": str(member.cert), f"{prefix}{role}__KEY": str(member.key)}
    cluster = LoopbackCluster("tls", env)
    try:
        server = start_server("--dask", cluster.address, env=env)
        cluster.add_workers(1)
        assert calls.train(server, "private").job.state == pb.JOB_STATE_SUCCEEDED
        with pytest.raises(ConflictError, match="TLS settings"), connect(cluster.address):
            pass
    finally:
        cluster.close()


def test_a_lost_scheduler_counts_as_a_lost_worker_so_the_job_is_tried_again(cluster):
    """It comes last, as it ends the cluster."""

    def endless(control):
        while True:
            control.report(0.5)
            time.sleep(0.01)

    with pytest.raises(WorkerLostError, match="lost touch"), connect(cluster.address) as remote:
        remote.run(endless, Control(report=lambda fraction: fraction and cluster.scheduler.kill()))
