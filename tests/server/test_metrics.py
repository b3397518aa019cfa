import shutil
import subprocess

import pytest

from svm_server.traffic import Traffic
from tests.harness.calls import blobs, cancel, predict, refusal, start_slow_job, train
from tests.harness.server import wait_until


def test_metrics_count_what_happened(start_server):
    server, (X, _) = start_server(), blobs()
    train(server, "m")
    predict(server, "m", X)
    predict(server, "m", X[:1])
    refusal("NOT_FOUND", predict, server, "other", X)
    job_id = start_slow_job(server, "m")
    train(server, "m", wait=False)

    assert server.metric("svm_requests_total", method="Predict", code="OK") == 2
    assert server.metric("svm_request_duration_seconds_count", method="Predict", code="NOT_FOUND") == 1
    assert server.metric("svm_predicted_rows_total") == 61
    assert [server.metric("svm_jobs", state=state) for state in ("queued", "running", "succeeded")] == [
        1,
        1,
        1,
    ]
    assert server.metric("svm_queue_depth") == 1
    assert server.metric("svm_workers", state="busy") == server.metric("svm_workers") == 1
    assert server.metric("svm_training_duration_seconds_count") == 1
    assert server.metric("svm_loaded_models") == 1
    assert server.metric("svm_loaded_model_bytes") > 0

    cancel(server, job_id)
    wait_until(lambda: server.metric("svm_jobs_ended_total", state="succeeded") == 2)
    assert server.metric("svm_jobs_ended_total", state="cancelled") == 1


def test_a_bucket_counts_the_calls_up_to_its_bound():
    traffic = Traffic()
    ended = traffic.add_method("Predict")
    for seconds in 0.001, 0.002, 100:
        ended["OK"].observe(seconds)
    samples = [sample for metric in traffic.collect() for sample in metric.samples]
    buckets = {sample.labels["le"]: sample.value for sample in samples if "le" in sample.labels}
    assert [buckets[bound] for bound in ("0.0005", "0.001", "0.0025", "60.0", "+Inf")] == [0, 1, 2, 2, 3]
    assert [sample.value for sample in samples if sample.name.endswith("_sum")] == [100.003]


def test_unknown_names_add_no_series(server):
    X, _ = blobs()
    refusal("NOT_FOUND", predict, server, "unknown", X)
    lines = server.scrape().count("\n")
    for n in range(50):
        refusal("NOT_FOUND", predict, server, f"unknown-{n}", X)
    assert server.scrape().count("\n") == lines


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_promtool_finds_no_fault(server):
    train(server, "metrics-lint")
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=server.scrape(), text=True, capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
