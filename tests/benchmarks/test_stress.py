"""The short forms of the checks under stress, and of the serving benchmark. Nothing here judges speed."""

import numpy as np

from benchmarks import soak
from benchmarks.datasets import curved_classes
from benchmarks.malformed import __main__ as malformed
from benchmarks.service import start_server
from benchmarks.serving import __main__ as serving


def test_malformed_requests_and_damaged_files_get_fair_answers():
    assert not malformed.main(["--cases", "1500"])


def test_no_prediction_fails_while_versions_come_and_go():
    with start_server("--workers", "1") as server:
        run = soak.Soak(server, rows=500)
        calls, releases, usage = run.run(clients=8, seconds=4)
    assert run.failures == []
    assert min(calls, releases) > 0
    early, late = soak.growth(usage)["descriptors"]
    assert late <= early + 8  # a connection for each client


def test_growth_is_measured_after_the_warm_up():
    usage = [soak.Usage(min(at, 10), at, 5) for at in range(40)]
    assert list(soak.growth(usage).values()) == [(10, 10), (14.5, 34.5), (5, 5)]


def test_the_serving_benchmark_reports_each_target_that_it_can(tmp_path, capsys):
    X, y = curved_classes(200)
    np.savez(tmp_path / "magic", X_train=X, y_train=y, X_test=X)
    absent = ["--mlserver-python", str(tmp_path / "absent")]
    serving.main(["--data", str(tmp_path), *absent, "--rounds", "1", "--seconds", "0.05"])
    printed = capsys.readouterr().out
    assert "MLServer is left out" in printed
    assert printed.count("x, met") + printed.count("x, missed") == 3
