"""Two servers on one bucket of a real S3 server."""

import http.server
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from svm_api import svm_pb2 as pb
from tests.harness.calls import (
    blobs,
    cancel,
    dataset,
    ended,
    get_job,
    predict,
    refusal,
    start_slow_job,
    train,
    upload,
    versions,
)
from tests.harness.s3 import Link, s3_settings
from tests.harness.server import PATIENCE, Server, command, environment, wait_until


@pytest.fixture(scope="module")
def start_replica(seaweed, tmp_path_factory):
    store, started = seaweed.new_store(), []

    def start():
        folder, link = tmp_path_factory.mktemp("replica"), Link(seaweed.port)
        settings = s3_settings(link.port) | {"TMPDIR": str(folder)}
        started.append(Server(store, folder / "server.log", "--workers", 1, env=settings))
        started[-1].link = link
        return started[-1]

    yield start
    for replica in started:
        replica.stop()
        replica.link.shutdown()
        replica.link.server_close()


@pytest.fixture(scope="module")
def pair(start_replica):
    return start_replica(), start_replica()


def set_alias(server, name, **move):
    return server.stub.SetAlias(pb.SetAliasRequest(name=name, alias="live", **move)).version


def version_of(server, reference):
    return server.stub.Describe(pb.DescribeRequest(model=reference)).model.version


def test_fifty_trainings_of_one_name_on_two_servers_give_versions_1_to_50(pair):
    with ThreadPoolExecutor(50) as pool:
        jobs = list(pool.map(lambda n: train(pair[n % 2], "race", C=n).job, range(1, 51)))
    assert sorted(job.version for job in jobs) == list(range(1, 51))
    for replica in pair:
        listed = {info.version: (info.job_id, info.params.c) for info in versions(replica, "race")}
        assert listed == {job.version: (job.id, n) for n, job in enumerate(jobs, 1)}


def test_one_request_sent_to_both_is_one_job(pair):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: train(pair[n % 2], "once", request_id="r"), range(4)))
    assert len({answer.job.id for answer in answers}) == len(versions(pair[0], "once")) == 1


def test_a_release_made_on_one_reaches_the_other(pair):
    one, other = pair
    for number in 1, 2:
        train(one, "release")
        assert version_of(other, f"release:{number}") == number
    set_alias(one, "release", version=1)
    assert version_of(other, "release@live") == 1
    set_alias(one, "release", version=2)
    wait_until(lambda: version_of(other, "release@live") == 2)
    assert set_alias(other, "release", rollback=True) == 1
    refusal("FAILED_PRECONDITION", one.stub.DeleteModel, pb.DeleteModelRequest(model="release:1"))


def test_either_answers_for_any_job_and_upload(pair):
    (one, other), (X, y) = pair, blobs(rows=2000, columns=400)  # large enough to be sent in parts
    dataset_id = upload(one, [dataset(X[:900], y[:900]), dataset(X[900:], y[900:])]).dataset_id
    job = train(other, "anywhere", dataset_id, kernel="linear", wait=False).job
    assert ended(one, job.id).version == 1
    np.testing.assert_array_equal(predict(one, "anywhere", X[:50]), y[:50])

    slow = start_slow_job(one, "anywhere")
    assert get_job(other, slow).state == pb.JOB_STATE_RUNNING
    assert cancel(other, slow).state == get_job(one, slow).state == pb.JOB_STATE_CANCELLED
    listed = other.stub.ListJobs(pb.ListJobsRequest(name="anywhere")).jobs
    assert [each.id for each in listed] == [slow, job.id]


def test_with_the_store_down_loaded_models_serve_and_a_running_job_waits(pair):
    (one, other), (X, y) = pair, blobs()
    train(one, "outage")
    set_alias(one, "outage", version=1)
    predict(other, "outage@live", X)
    job_id = start_slow_job(one, "outage", time_limit=1)
    one.link.cut = other.link.cut = True
    try:
        wait_until(lambda: one.metric("svm_workers", state="idle"))
        for replica in pair:
            assert "127.0.0.1" not in refusal("UNAVAILABLE", train, replica, "outage")
            np.testing.assert_array_equal(predict(replica, "outage@live", X), y)
    finally:
        one.link.cut = other.link.cut = False
    assert ended(other, job_id).version == 2


def test_the_jobs_of_a_dead_replica_and_of_one_cut_off_are_taken_over_and_published_once(pair, start_replica):
    (survivor, cut_off), doomed = pair, start_replica()
    jobs = []
    for replica, silence in (
        (doomed, doomed.kill),
        (cut_off, lambda: setattr(cut_off.link, "cut", True)),
    ):
        jobs.append(start_slow_job(replica, "takeover", time_limit=1))
        jobs.append(train(replica, "takeover", wait=False).job.id)
        silence()
    numbers = [ended(survivor, job_id).version for job_id in jobs]
    cut_off.link.cut = False  # it has trained a model of its own for its first job
    assert [ended(cut_off, job_id).version for job_id in jobs] == numbers
    assert train(cut_off, "takeover").job.version == 5
    assert sorted(numbers) == [1, 2, 3, 4]


def refused_start(store, port, tmp_path):
    settings = environment(s3_settings(port) | {"TMPDIR": str(tmp_path)})
    result = subprocess.run(command(store), env=settings, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_a_store_that_ignores_conditional_writes_is_refused(tmp_path):
    class Careless(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("ETag", '"1"')
            self.end_headers()

        def do_POST(self):
            self.do_PUT()
            self.wfile.write(b"<DeleteResult><Deleted><Key>probe</Key></Deleted></DeleteResult>")

    with http.server.HTTPServer(("127.0.0.1", 0), Careless) as careless:
        threading.Thread(target=careless.serve_forever, daemon=True).start()
        assert "ignores conditional writes" in refused_start("s3://svm/x", careless.server_port, tmp_path)
        careless.shutdown()


def test_a_store_that_does_not_answer_is_refused(seaweed, tmp_path):
    with Link(seaweed.port) as link:
        link.cut = True
        assert "Cannot use s3://svm/x" in refused_start("s3://svm/x", link.port, tmp_path)
        link.shutdown()
