from concurrent.futures import ThreadPoolExecutor

from svm_api import svm_pb2 as pb
from tests.harness.calls import (
    cancel,
    ended,
    get_job,
    refusal,
    slow_request,
    start_slow_job,
    train,
    versions,
)
from tests.harness.server import PATIENCE, wait_until


def test_trainings_of_one_name_at_once_get_distinct_numbers_in_numeric_order(server):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: train(server, "queue-race", C=n), range(1, 13)))
    listed = versions(server, "queue-race")
    assert [info.version for info in listed] == list(range(1, 13))
    assert {(i.version, i.params.c) for i in listed} == {
        (a.job.version, n + 1) for n, a in enumerate(answers)
    }
    assert server.stub.Describe(pb.DescribeRequest(model="queue-race")).model.version == 12


def test_a_repeated_request_id_gives_the_first_job(server):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: train(server, "queue-once", request_id="r1", C=2), range(8)))
    assert len({answer.job.id for answer in answers}) == 1
    assert len(versions(server, "queue-once")) == 1
    assert train(server, "queue-once", request_id="r2", C=2).job.version == 2


def test_a_request_id_reused_for_other_options_is_refused(server):
    train(server, "queue-reuse", request_id="r", C=1)
    assert "request_id" in refusal("INVALID_ARGUMENT", train, server, "queue-reuse", request_id="r", C=2)


def test_a_watch_follows_a_job_to_its_end(server):
    job_id = server.stub.Train(slow_request("queue-watch", time_limit=0.5)).job.id
    seen = [answer.job for answer in server.stub.WatchJob(pb.WatchJobRequest(id=job_id), timeout=PATIENCE)]
    states, progress = [job.state for job in seen], [job.progress for job in seen]
    assert states == sorted(states)
    assert states[-2:] == [pb.JOB_STATE_RUNNING, pb.JOB_STATE_SUCCEEDED]
    assert progress == sorted(progress)
    assert progress[-1] == 1
    last = seen[-1]
    assert last.create_time.ToDatetime() <= last.start_time.ToDatetime() < last.end_time.ToDatetime()
    assert versions(server, "queue-watch")[0].stop_reason == "time_limit"


def test_a_job_goes_on_when_its_caller_leaves(server):
    call = server.stub.Train.future(slow_request("queue-left", wait=True, time_limit=0.5))
    (job,) = wait_until(lambda: server.stub.ListJobs(pb.ListJobsRequest(name="queue-left")).jobs)
    call.cancel()
    assert ended(server, job.id).state == pb.JOB_STATE_SUCCEEDED


def test_cancelled_jobs_publish_nothing_whether_running_or_queued(server):
    running = [start_slow_job(server, "queue-cancel") for _ in range(2)]
    waiting = server.stub.Train.future(slow_request("queue-cancel-waiting", wait=True))
    (queued,) = wait_until(lambda: server.stub.ListJobs(pb.ListJobsRequest(name="queue-cancel-waiting")).jobs)
    assert queued.state == pb.JOB_STATE_QUEUED
    assert server.metric("svm_queue_depth") == 1
    for job_id in (queued.id, *running):
        assert cancel(server, job_id).state == pb.JOB_STATE_CANCELLED
    assert not get_job(server, queued.id).HasField("start_time")
    refusal("CANCELLED", waiting.result)
    assert train(server, "queue-cancel").job.version == 1


def test_cancelling_an_ended_job_changes_nothing(server):
    job = train(server, "queue-late").job
    assert cancel(server, job.id) == job
