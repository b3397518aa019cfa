import resource
import threading

import numpy as np
import psutil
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
    stored_files,
    train,
    train_request,
    upload,
    versions,
)
from tests.harness.server import wait_until

X, y = blobs()
HUGE = pb.Features(dense=pb.DenseMatrix(rows=2**32 - 1, columns=2**32 - 1))


@pytest.mark.parametrize(
    ("make_request", "code", "words"),
    [
        (lambda: train_request("../x"), "INVALID_ARGUMENT", "name"),
        (lambda: train_request("Spam"), "INVALID_ARGUMENT", "lower-case"),
        (lambda: train_request(""), "INVALID_ARGUMENT", "name"),
        (lambda: train_request("é" * 100_000), "INVALID_ARGUMENT", "name"),
        (lambda: pb.TrainRequest(name="M", data=pb.Dataset(features=HUGE)), "INVALID_ARGUMENT", "lower-case"),
        (lambda: pb.TrainRequest(name="m"), "INVALID_ARGUMENT", "dataset_id"),
        (lambda: pb.TrainRequest(name="m", data=pb.Dataset(features=HUGE)), "RESOURCE_EXHAUSTED", "features"),
        (lambda: train_request("m", "../svm-store.json"), "NOT_FOUND", "dataset_id"),
        (lambda: train_request("m", C=-1), "INVALID_ARGUMENT", "C"),
        (lambda: train_request("m", kernel="é" * 100_000), "INVALID_ARGUMENT", "kernel"),
        (lambda: train_request("m", (X, y[:-1])), "INVALID_ARGUMENT", "59"),
        (lambda: train_request("m", (X * np.nan, y)), "INVALID_ARGUMENT", "row"),
    ],
)
def test_a_bad_training_request_names_its_fault_and_leaves_nothing(server, make_request, code, words):
    before = stored_files(server)
    message = refusal(code, server.stub.Train, make_request())
    assert words in message
    assert len(message) < 500
    assert stored_files(server) <= before


def test_what_does_not_exist_is_not_found(server):
    train(server, "refusals-one")
    assert "'refusals-none'" in refusal("NOT_FOUND", predict, server, "refusals-none", X)
    assert "no version 9" in refusal("NOT_FOUND", predict, server, "refusals-one:9", X)
    assert "'refusals-none'" in refusal("NOT_FOUND", versions, server, "refusals-none")
    for call in (get_job, cancel, ended):
        assert "no job '../x'" in refusal("NOT_FOUND", call, server, "../x")


def test_rows_of_the_wrong_width_are_refused(server):
    train(server, "refusals-width")
    assert "2" in refusal("INVALID_ARGUMENT", predict, server, "refusals-width", np.ones((1, 3)))


@pytest.mark.parametrize(("field", "value"), [("page_size", -1), ("page_token", "nonsense"), ("name", "A")])
def test_a_bad_list_request_names_its_field(server, field, value):
    for method, request in [
        (server.stub.ListJobs, pb.ListJobsRequest),
        (server.stub.ListModels, pb.ListModelsRequest),
    ]:
        assert refusal("INVALID_ARGUMENT", method, request(**{field: value})).startswith(field)


def test_a_bad_or_abandoned_upload_leaves_nothing(server):
    before = stored_files(server)
    assert "no rows" in refusal("INVALID_ARGUMENT", upload, server, [])
    assert "chunk 2" in refusal("INVALID_ARGUMENT", upload, server, [dataset(X, y), dataset(X[:, :1], y)])

    def ended_uploads():
        return server.metric("svm_requests_total", method="UploadDataset")

    sent, abandoned, count = threading.Event(), threading.Event(), ended_uploads()

    def stalling():
        yield pb.UploadDatasetRequest(chunk=dataset(X, y))
        sent.set()
        abandoned.wait()

    call = server.stub.UploadDataset.future(stalling())
    sent.wait()
    server.stub.ListJobs(pb.ListJobsRequest())  # gives the chunk time to arrive
    call.cancel()
    abandoned.set()
    wait_until(lambda: ended_uploads() > count)
    assert stored_files(server) <= before


def test_a_full_disk_fails_what_needs_room_and_the_rest_is_served(start_server):
    server, wide = start_server(), blobs(rows=40, columns=1000)
    train(server, "m")
    dataset_id = upload(server, [dataset(*wide)]).dataset_id
    process = psutil.Process(server.process.pid)
    unlimited = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (50_000, unlimited[1]))

    assert "full" in refusal("RESOURCE_EXHAUSTED", train, server, "m", wide)
    job = ended(server, train(server, "m", dataset_id, wait=False, C=0.01).job.id)
    assert (job.state, job.error_code) == (pb.JOB_STATE_FAILED, "RESOURCE_EXHAUSTED")
    np.testing.assert_array_equal(predict(server, "m", X), y)
    assert not any(name.startswith(".svm-drafts") for name in stored_files(server))

    process.rlimit(resource.RLIMIT_FSIZE, unlimited)
    assert train(server, "m", wide).job.version == 2
