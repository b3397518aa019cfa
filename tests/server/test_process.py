import os
import subprocess
import tempfile
import threading

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from svm_api import svm_pb2 as pb
from svm_server.settings import read_settings
from tests.harness.calls import blobs, dataset, ended, predict, refusal, start_slow_job, train
from tests.harness.server import PATIENCE, Server, command, environment, is_alive, wait_until

HEALTH = health_pb2.HealthCheckResponse


def run(store, *flags):
    return subprocess.run(
        command(store, "--exit-with-stdin", *flags),
        input="",
        capture_output=True,
        text=True,
        env=environment(),
        timeout=PATIENCE,
    )


def wait_until_ready(server):
    wait_until(lambda: "Ready." in server.log())


def assert_refused(result, words):
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_a_second_server_on_the_same_port_or_store_refuses_to_start(server, tmp_path):
    assert_refused(run(tmp_path, "--listen", server.address), f"Cannot listen on {server.address}")
    assert_refused(run(tmp_path, "--metrics", server.metrics_address), "Cannot serve metrics")
    assert_refused(run(server.store), "in use by another server")
    assert train(server, "process-first").model.converged


def test_a_store_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert_refused(run(tmp_path / "file"), str(tmp_path / "file"))


def test_a_private_server_keeps_its_socket_and_ends_with_its_parent(start_server, tmp_path):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths can be too long for a socket
        address = f"unix:{folder}/socket"
        server = start_server("--listen", address, "--metrics", "off")
        assert (server.address, server.metrics_address) == (address, None)
        assert_refused(run(tmp_path, "--listen", address), "Cannot listen")
        wait_until_ready(server)
        assert run(tmp_path, "--listen", address, "--check-health").returncode == 0

        (worker,) = wait_until(server.workers)
        server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0
        assert server.process.stdout.read() == ""
        assert not is_alive(worker)
        assert_refused(run(tmp_path, "--listen", address, "--check-health"), "nothing is serving")


def test_sigterm_reports_not_serving_finishes_calls_and_queues_running_jobs_again(start_server):
    server, stopping = start_server("--drain-seconds", 60), threading.Event()
    wait_until_ready(server)
    job_id = start_slow_job(server, "m", time_limit=1.5)

    def chunks():
        yield pb.UploadDatasetRequest(chunk=dataset(*blobs()))
        stopping.wait(PATIENCE)
        yield pb.UploadDatasetRequest(chunk=dataset(*blobs()))

    in_flight = server.stub.UploadDataset.future(chunks())
    watch = server.stub.WatchJob(pb.WatchJobRequest(id=job_id))
    health = health_pb2_grpc.HealthStub(server.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(watch).job.state == pb.JOB_STATE_RUNNING
    assert next(health).status == HEALTH.SERVING

    server.process.terminate()
    assert next(health).status == HEALTH.NOT_SERVING
    health.cancel()
    assert job_id in refusal("UNAVAILABLE", list, watch)
    stopping.set()
    assert in_flight.result().rows == 120
    assert server.process.wait(PATIENCE) == 0
    assert ended(start_server(store=server.store), job_id).state == pb.JOB_STATE_SUCCEEDED


def test_the_health_of_the_service_can_be_asked_by_name(server):
    wait_until_ready(server)
    check = health_pb2_grpc.HealthStub(server.channel).Check
    assert check(health_pb2.HealthCheckRequest(service="svm.v1.SvmService")).status == HEALTH.SERVING


def test_a_caller_that_pings_through_a_long_silence_is_not_dropped(server):
    """By default, gRPC would hang up at the third ping."""
    pinging = {
        "grpc.keepalive_time_ms": 5000,
        "grpc.http2.max_pings_without_data": 0,
        "grpc.enable_http_proxy": 0,
    }
    with grpc.insecure_channel(server.address, list(pinging.items())) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), timeout=22)
        refusal("DEADLINE_EXCEEDED", list, watch)


def test_the_serving_process_loads_neither_torch_nor_scikit_learn(server):
    train(server, "process-lean")
    predict(server, "process-lean", blobs()[0])
    libraries = " ".join(area.path for area in psutil.Process(server.process.pid).memory_maps())
    assert "/numpy/" in libraries
    assert "/torch/" not in libraries
    assert "/sklearn/" not in libraries


def test_workers_keep_all_of_numpys_instructions(server):
    for worker in wait_until(server.workers):
        assert "NPY_DISABLE_CPU_FEATURES" not in worker.environ()


def test_workers_follow_the_cores_that_the_process_may_use(tmp_path):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        server = Server(tmp_path / "store", tmp_path / "log")
    finally:
        os.sched_setaffinity(0, cores)
    server.stop()
    assert "workers: 1, cores: 1" in server.log()


def test_a_flag_beats_a_variable_which_beats_the_default(monkeypatch):
    monkeypatch.setattr(os, "environ", {"SVM_WORKERS": "3", "SVM_MAX_MESSAGE_MB": "7", "SVM_METRICS": "off"})
    settings = read_settings(["--workers", "5"])
    assert (settings.workers, settings.limits.message_mb, settings.metrics) == (5, 7, None)
    assert settings.listen == "127.0.0.1:50051"


@pytest.mark.parametrize("flags", [["--workers", "0"], ["--listen", "50051"], ["--metrics", "host:99999"]])
def test_a_bad_setting_is_named(flags, capsys):
    with pytest.raises(SystemExit):
        read_settings(flags)
    assert f"argument {flags[0]}: '{flags[1]}' is not" in capsys.readouterr().err
