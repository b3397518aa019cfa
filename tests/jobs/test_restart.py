import shutil

import numpy as np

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
from tests.harness.server import is_alive, wait_until


def test_all_that_was_acknowledged_survives_a_kill(start_server):
    first, (X, y) = start_server(), blobs()
    done = train(first, "m", request_id="r")
    cancelled = cancel(first, start_slow_job(first, "m"))
    dataset_id = upload(first, [dataset(X, y)]).dataset_id
    running = start_slow_job(first, "m", time_limit=1.5)
    queued = train(first, "m", wait=False).job.id
    (worker,) = first.workers()
    first.kill()
    wait_until(lambda: not is_alive(worker))

    second = start_server(store=first.store)
    assert train(second, "m", request_id="r") == done
    assert get_job(second, cancelled.id).state == pb.JOB_STATE_CANCELLED
    assert [ended(second, job_id).version for job_id in (running, queued)] == [2, 3]
    assert train(second, "m", dataset_id).job.version == 4
    np.testing.assert_array_equal(predict(second, "m:1", X), y)


def test_a_job_that_published_just_before_a_kill_is_not_run_again(start_server):
    first = start_server()
    job = train(first, "m").job
    first.stop()
    max((first.store / "jobs").iterdir()).unlink()

    second = start_server(store=first.store)
    assert get_job(second, job.id) == job


def test_a_damaged_job_record_costs_that_job_alone(start_server):
    first = start_server()
    bad, good = train(first, "m").job, train(first, "m").job
    first.stop()
    (first.store / "jobs" / f"{bad.id}.000001.json").write_text("{")

    second = start_server(store=first.store)
    assert bad.id in refusal("DATA_LOSS", get_job, second, bad.id)
    assert get_job(second, good.id) == good
    assert len(versions(second, "m")) == 2


def test_training_data_is_kept_only_while_it_may_be_needed(start_server):
    first = start_server()
    folder = first.store / "datasets"
    used, unused = (upload(first, [dataset(*blobs())]).dataset_id for _ in range(2))
    train(first, "inline")
    wait_until(lambda: {path.name for path in folder.iterdir()} == {used, unused})
    assert [train(first, "m", used).job.version for _ in range(2)] == [1, 2]
    first.stop()
    assert [path.name for path in folder.iterdir()] == [unused]


def test_a_damaged_model_file_or_dataset_costs_that_version_or_job_alone(start_server):
    first, (X, y) = start_server(), blobs()
    bad_version, _ = train(first, "m").job, train(first, "m")
    bad_job = start_slow_job(first, "m")
    first.stop()
    for path in (
        first.store / "models" / f"{bad_version.id}.safetensors",
        *(first.store / "datasets").iterdir(),
    ):
        path.write_bytes(path.read_bytes()[:-8] + b"bit rot!")

    second = start_server(store=first.store)
    assert "m:1" in refusal("DATA_LOSS", predict, second, "m:1", X)
    assert ended(second, bad_job).error_code == "DATA_LOSS"
    np.testing.assert_array_equal(predict(second, "m:2", X), y)


def test_a_request_id_that_has_outlived_its_jobs_record_publishes_nothing_more(start_server):
    first = start_server()
    train(first, "m", request_id="r")
    first.stop()
    shutil.rmtree(first.store / "jobs")

    second = start_server(store=first.store)
    assert "used for m:1" in refusal("INVALID_ARGUMENT", train, second, "m", request_id="r")
