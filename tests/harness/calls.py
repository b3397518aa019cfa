"""Requests made straight on the gRPC stub, so that the server's tests do not rest on the SDK."""

import grpc
import numpy as np
import pytest

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, encode_column, encode_features, encode_options
from tests.harness.server import PATIENCE, wait_until


def blobs(rows=60, columns=2, seed=0):
    """Two classes so far apart that any model gets every row right."""
    y = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, columns)) + 10 * y[:, None], y


def dataset(X, y, **fields):
    return pb.Dataset(features=encode_features(X), targets=encode_column(np.asarray(y)), **fields)


def train_request(name, data=None, *, wait=True, request_id="", **options):
    """`data` is a pair of arrays, or an upload's id."""
    source = {"dataset_id": data} if isinstance(data, str) else {"data": dataset(*(data or blobs()))}
    return pb.TrainRequest(
        name=name, options=encode_options(options), wait=wait, request_id=request_id, **source
    )


def slow_request(name, *, wait=False, **options):
    """Noise to be fitted exactly: it takes far longer than any test, unless it has a `time_limit`."""
    random = np.random.default_rng(0)
    noise = random.normal(size=(10_000, 8)), random.integers(2, size=10_000)
    return train_request(name, noise, wait=wait, C=1e5, gamma=0.2, tol=1e-6, solver="smo", **options)


def train(server, name, data=None, **options):
    return server.stub.Train(train_request(name, data, **options), timeout=PATIENCE)


def start_slow_job(server, name, **options):
    """The job's id, once a worker has it."""
    job_id = server.stub.Train(slow_request(name, **options)).job.id
    wait_until(lambda: get_job(server, job_id).state != pb.JOB_STATE_QUEUED)
    assert get_job(server, job_id).state == pb.JOB_STATE_RUNNING
    return job_id


def get_job(server, job_id):
    return server.stub.GetJob(pb.GetJobRequest(id=job_id)).job


def cancel(server, job_id):
    return server.stub.CancelJob(pb.CancelJobRequest(id=job_id), timeout=PATIENCE).job


def ended(server, job_id):
    *_, last = server.stub.WatchJob(pb.WatchJobRequest(id=job_id), timeout=PATIENCE)
    return last.job


def predict(server, model, X):
    request = pb.PredictRequest(model=model, features=encode_features(X))
    return decode_column(server.stub.Predict(request, timeout=PATIENCE).predictions)


def upload(server, chunks):
    return server.stub.UploadDataset(pb.UploadDatasetRequest(chunk=chunk) for chunk in chunks)


def versions(server, name):
    return list(server.stub.ListModels(pb.ListModelsRequest(name=name, page_size=1000)).models)


def refusal(code, call, *arguments, **keywords):
    """The message of a call that must fail with this status."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **keywords)
    assert caught.value.code().name == code, caught.value.details()
    return caught.value.details()


def stored_files(server):
    return {str(path.relative_to(server.store)) for path in server.store.rglob("*") if path.is_file()}
