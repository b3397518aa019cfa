import os
import resource
import signal

import numpy as np
import psutil

from svm_api import svm_pb2 as pb
from svm_engine.jobs.pool import Pool
from tests.harness.calls import (
    blobs,
    cancel,
    ended,
    get_job,
    predict,
    refusal,
    start_slow_job,
    train,
    versions,
)
from tests.harness.server import is_alive, wait_until


def test_a_job_survives_one_lost_worker_but_not_two(start_server):
    server, (X, y) = start_server(), blobs()
    train(server, "served")
    job_id = start_slow_job(server, "doomed")
    first_start = get_job(server, job_id).start_time
    server.workers()[0].kill()
    np.testing.assert_array_equal(predict(server, "served", X), y)
    wait_until(lambda: get_job(server, job_id).start_time != first_start)
    bystander = train(server, "bystander", wait=False).job
    server.workers()[0].send_signal(signal.SIGUSR1)

    job = ended(server, job_id)
    assert (job.state, job.error_code) == (pb.JOB_STATE_FAILED, "ABORTED")
    assert "twice" in job.error
    assert signal.strsignal(signal.SIGUSR1) in job.error
    assert ended(server, bystander.id).state == pb.JOB_STATE_SUCCEEDED
    assert server.metric("svm_worker_restarts_total") == 2


def test_a_signal_to_the_whole_service_is_for_the_server_to_act_on(start_server):
    server = start_server()
    wait_until(lambda: server.metric("svm_workers", state="idle"))
    (worker,) = server.workers()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        worker.send_signal(number)
    assert train(server, "m").job.version == 1
    assert server.workers() == [worker]


def test_a_job_that_runs_out_of_memory_fails_with_that_cause_and_the_next_one_runs(start_server):
    server = start_server()
    train(server, "m")
    (worker,) = server.workers()
    worker.rlimit(resource.RLIMIT_AS, (worker.memory_info().vms + (4 << 20), resource.RLIM_INFINITY))
    assert "ran out of memory" in refusal("ABORTED", train, server, "m", blobs(rows=10_000, columns=100))
    worker.kill()
    assert train(server, "m").job.version == 2


def test_a_worker_that_does_not_obey_a_cancel_is_killed_and_replaced(start_server):
    server = start_server()
    job_id = start_slow_job(server, "m")
    (worker,) = server.workers()
    worker.suspend()
    assert cancel(server, job_id).state == pb.JOB_STATE_CANCELLED
    wait_until(lambda: not is_alive(worker))
    train(server, "m")
    assert len(versions(server, "m")) == 1


def test_a_worker_that_cannot_start_fails_its_jobs_instead_of_hanging_them(start_server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif 'svm_engine.jobs.child' in sys.orig_argv:\n    os._exit(7)\n"
    )
    server = start_server(
        env={"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", ".")])}
    )
    job = ended(server, train(server, "m", wait=False).job.id)
    assert job.state == pb.JOB_STATE_FAILED
    assert "could not be started" in job.error
    assert "exited with status 7" in server.log()


def test_every_thread_of_a_worker_gives_way_to_serving(server):
    train(server, "workers-nice")
    serving = psutil.Process(server.process.pid).nice()
    wait_until(lambda: server.metric("svm_workers", state="idle") == 2)
    threads = [thread.id for worker in server.workers() for thread in worker.threads()]
    assert {os.getpriority(os.PRIO_PROCESS, thread) for thread in threads} == {min(serving + 10, 19)}


def test_busy_workers_share_the_cores_out_exactly():
    class Busy:
        busy = True

        def share(self, threads):
            self.threads = threads

    def shares(cores, jobs):
        pool = Pool(jobs, cores)
        pool.workers = [Busy() for _ in range(jobs)]
        pool._share_cores()
        return [worker.threads for worker in pool.workers]

    assert shares(8, 1) == [8]
    assert shares(8, 3) == [2, 3, 3]
    assert shares(2, 3) == [1, 1, 1]


def test_the_log_says_when_a_worker_compiles_and_not_when_it_loads_from_the_cache(
    start_server, server, tmp_path
):
    cold = start_server(env={"NUMBA_CACHE_DIR": str(tmp_path)})
    wait_until(lambda: "is compiling" in cold.log())
    cold.kill()
    train(server, "workers-warm")  # which fills the usual cache
    warm = start_server()
    train(warm, "m")
    assert "is compiling" not in warm.log()
