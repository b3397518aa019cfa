"""Past a limit comes a refusal that names its flag, and the server goes on."""

import queue
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import sparse

from svm_api import svm_pb2 as pb
from svm_api.codec import encode_features
from svm_engine.data import Dataset
from svm_engine.errors import LimitError
from svm_engine.limits import MB, Limits, flag_of
from svm_engine.model import file
from svm_engine.training.options import Options
from tests.harness.calls import (
    blobs,
    cancel,
    dataset,
    predict,
    refusal,
    slow_request,
    start_slow_job,
    train,
    upload,
)
from tests.harness.server import PATIENCE, Server, wait_until

X, y = blobs()
TIGHT = {"message_mb": 2, "answer_mb": 1, "upload_mb": 1, "model_mb": 1, "rows": 100_000, "features": 100_000}
TIGHT |= {"classes": 60, "expanded_features": 50, "grid": 4, "queue": 1, "calls": 3, "job_seconds": 3}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tight")
    flags = [f"{flag_of(name)}={value}" for name, value in TIGHT.items()]
    server = Server(folder / "store", folder / "log", "--workers", 1, *flags)
    train(server, "m", (X, np.array(["a", "b" * 1000], object)[y]))
    yield server
    server.stop()


def empty_rows(rows, columns):
    return sparse.csr_array((rows, columns))


def classes(count):
    return np.arange(2.0 * count)[:, None], np.arange(2 * count) // 2


def import_file(server, *parts):
    return server.stub.ImportModel(pb.ImportModelRequest(name="limits-import", data=part) for part in parts)


@pytest.mark.parametrize(
    ("limit", "call"),
    [
        ("answer_mb", lambda s: predict(s, "m", np.zeros((2000, 2)))),
        ("upload_mb", lambda s: upload(s, [dataset(*blobs(1000, 50))] * 3)),
        ("model_mb", lambda s: import_file(s, bytes(MB), b"x")),
        ("model_mb", lambda s: train(s, "m", classes(60))),
        ("model_mb", lambda s: train(s, "m", (empty_rows(6, 100_000), np.arange(6) % 3), kernel="linear")),
        ("rows", lambda s: predict(s, "m", empty_rows(100_001, 2))),
        ("rows", lambda s: predict(s, "m", empty_rows(1_000_000, 2))),
        ("rows", lambda s: upload(s, [pb.Dataset(features=encode_features(empty_rows(60_000, 2)))] * 2)),
        ("features", lambda s: train(s, "m", (empty_rows(60, 100_001), y))),
        ("classes", lambda s: train(s, "m", classes(61))),
        ("expanded_features", lambda s: train(s, "m", polynomial_features=9)),
        ("grid", lambda s: train(s, "m", tune={"C": [1, 2, 3], "gamma": [1, 2]})),
    ],
)
def test_a_request_past_a_limit_is_refused_by_name(tight, limit, call):
    assert flag_of(limit) in refusal("RESOURCE_EXHAUSTED", call, tight)


def test_a_request_at_a_limit_is_served(tight):
    assert train(tight, "at", polynomial_features=8).model.converged
    assert len(train(tight, "at", tune={"C": [1, 2], "gamma": [1, 2]}).model.trials) == 4
    assert len(predict(tight, "at", empty_rows(100_000, 2))) == 100_000


@pytest.mark.parametrize("option", [{"probability": True}, {"cv": 2}, {"tune": True}])
def test_held_out_values_that_cannot_fit_in_a_jobs_memory_are_refused(option):
    limits, rows = Limits(job_memory_mb=50), np.arange(3000)
    data = Dataset(rows[:, None] / 2, rows // 10)
    limits.check_training(data, Options.parse({"multiclass": "ovo"}))
    limits.check_training(data, Options.parse({"multiclass": "ovr", **option}))
    with pytest.raises(LimitError, match=r"44,850 machines.*ovr.*--max-job-memory-mb"):
        limits.check_training(data, Options.parse({"multiclass": "ovo", **option}))


def test_a_matrix_too_large_for_a_job_is_refused_before_its_values_are_read():
    data = Dataset(np.full((2000, 100), np.inf), np.arange(2000) % 2)
    with pytest.raises(LimitError, match="--max-job-memory-mb"):
        Limits(job_memory_mb=1).check_training(data, Options.parse({}))


def test_a_message_past_the_limit_is_refused(tight):
    assert str(2 * MB) in refusal("RESOURCE_EXHAUSTED", predict, tight, "m", np.zeros((3, 100_000)))


def test_the_queue_and_a_jobs_time_are_bounded(tight):
    running = start_slow_job(tight, "slow")
    waiting = tight.stub.Train(slow_request("slow")).job.id
    assert "1" in refusal("RESOURCE_EXHAUSTED", train, tight, "slow")
    cancel(tight, waiting)
    *_, last = tight.stub.WatchJob(pb.WatchJobRequest(id=running), timeout=PATIENCE)
    assert (last.job.state, last.job.error_code) == (pb.JOB_STATE_FAILED, "RESOURCE_EXHAUSTED")


def test_calls_in_flight_are_bounded_and_come_free(tight):
    ends = queue.SimpleQueue()
    streams = [tight.stub.PredictStream(iter(ends.get, None)) for _ in range(3)]
    wait_until(lambda: tight.metric("svm_calls_in_flight") == 3)
    assert "--max-calls" in refusal("RESOURCE_EXHAUSTED", predict, tight, "m", X)
    for stream in streams:
        stream.cancel()
        ends.put(None)
    wait_until(lambda: tight.metric("svm_calls_in_flight") == 0)
    assert len(predict(tight, "m", X)) == len(X)


def test_a_small_request_that_declares_a_huge_shape_costs_no_memory(server):
    train(server, "limits-huge", scale="none")
    exported = b"".join(
        part.data for part in server.stub.ExportModel(pb.ExportModelRequest(model="limits-huge"))
    )
    model, width = file.loads(exported), 2**31 - 1
    wide = replace(
        model,
        report=model.report.model_copy(update={"n_features": width}),
        transform=replace(model.transform, width=width),
        machines=replace(model.machines, vectors=empty_rows(len(model.support), width)),
    )
    process = psutil.Process(server.process.pid)
    before = process.memory_info().rss
    for call, *arguments in [
        (train, "limits-huge", (empty_rows(60, width), y)),
        (predict, "limits-huge", empty_rows(1, width)),
        (upload, [dataset(empty_rows(60, width), y)]),
        (import_file, file.dumps(wide)),
    ]:
        assert "--max-features" in refusal("RESOURCE_EXHAUSTED", call, server, *arguments)
    assert "polynomial" in refusal(
        "RESOURCE_EXHAUSTED", train, server, "m", blobs(4, 3000), polynomial_features=2
    )
    assert process.memory_info().rss - before < 100 * MB


def test_a_deadline_stops_a_long_prediction(server):
    noise = np.random.default_rng(0)
    train(server, "limits-long", (noise.normal(size=(5000, 2)), noise.integers(2, size=5000)))
    request = pb.PredictRequest(model="limits-long", features=encode_features(empty_rows(30_000_000, 2)))
    rows = server.metric("svm_predicted_rows_total")
    gone = server.metric("svm_requests_total", method="Predict", code="CANCELLED")

    refusal("DEADLINE_EXCEEDED", server.stub.Predict, request, timeout=2)
    wait_until(lambda: server.metric("svm_requests_total", method="Predict", code="CANCELLED") > gone)
    assert server.metric("svm_predicted_rows_total") == rows


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    for limit in fields(Limits):
        default = "80%" if limit.name == "job_memory_mb" else f"{limit.default:,} |"
        assert f"| `{flag_of(limit.name)}` | {default}" in manual
