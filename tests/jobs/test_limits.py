import resource
import sys

import numpy as np
import psutil
import pytest

from svm_api import svm_pb2 as pb
from tests.harness.calls import (
    cancel,
    ended,
    refusal,
    slow_request,
    start_slow_job,
    train,
    train_request,
    versions,
)
from tests.harness.server import PATIENCE, wait_until


def test_a_full_queue_refuses_new_jobs_but_answers_a_retry(start_server):
    server = start_server("--max-queue", 2)
    running = start_slow_job(server, "m")
    waiting = [train(server, "m", wait=False, request_id=text).job.id for text in "ab"]
    assert "limit of 2 waiting jobs" in refusal("RESOURCE_EXHAUSTED", train, server, "m")
    assert train(server, "m", wait=False, request_id="a").job.id == waiting[0]
    cancel(server, running)
    assert [ended(server, job_id).version for job_id in waiting] == [1, 2]
    assert train(server, "m").job.version == 3


def test_a_job_past_the_servers_time_fails_and_publishes_nothing(start_server):
    server = start_server("--max-job-seconds", 2)
    slow = server.stub.Train(slow_request("m")).job.id
    behind = train(server, "m", wait=False).job.id  # its wait in the queue does not count
    job = ended(server, slow)
    assert (job.state, job.error_code) == (pb.JOB_STATE_FAILED, "RESOURCE_EXHAUSTED")
    assert "limit of 2 seconds" in job.error
    assert ended(server, behind).version == 1
    assert [info.job_id for info in versions(server, "m")] == [behind]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's private memory")
def test_a_job_past_the_servers_memory_fails_at_once_and_the_next_one_runs(start_server):
    server = start_server("--max-job-memory-mb", 40)
    random = np.random.default_rng(0)
    noise = random.normal(size=(10_000, 64)), random.integers(2, size=10_000)
    greedy = train_request("m", noise, wait=True, C=1e5)  # 5 MB of rows; it is the solver's cache that grows
    assert "more than 40 MB" in refusal("RESOURCE_EXHAUSTED", server.stub.Train, greedy, timeout=PATIENCE)
    assert train(server, "m").job.version == 1
    assert server.metric("svm_worker_restarts_total") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets another process's limits")
def test_with_no_room_at_all_jobs_still_end_and_are_recorded_once_there_is(start_server):
    server = start_server()
    running, queued = start_slow_job(server, "m"), train(server, "m", wait=False).job.id
    process = psutil.Process(server.process.pid)
    unlimited = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
    assert cancel(server, running).state == pb.JOB_STATE_CANCELLED
    assert ended(server, queued).error_code == "RESOURCE_EXHAUSTED"
    process.rlimit(resource.RLIMIT_FSIZE, unlimited)
    wait_until(lambda: sum("failed" in path.read_text() for path in (server.store / "jobs").iterdir()) == 2)
