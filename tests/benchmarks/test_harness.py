"""The harness reports what it measured. Nothing here depends on how fast anything is."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_diabetes, load_wine

from benchmarks import datasets, kernel, peers
from benchmarks.service import Training


def save(path, X, y):
    np.savez(path, X_train=X[::2], y_train=y[::2], X_test=X[1::2], y_test=y[1::2])


@pytest.fixture
def two_peers(monkeypatch):
    """This Python has no scikit-learn-intelex, so scikit-learn runs in both lanes."""
    monkeypatch.setattr(
        peers, "PEERS", {"first": ("sklearn.svm", "float32"), "second": ("sklearn.svm", "float64")}
    )


def test_a_sparse_set_loads_as_its_dense_twin(tmp_path):
    X, y = load_wine(return_X_y=True)
    save(tmp_path / "dense", X, y)
    parts = {
        f"{key}_{part}": getattr(scipy.sparse.csr_array(rows), part)
        for key, rows in {"X_train": X[::2], "X_test": X[1::2]}.items()
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "sparse", y_train=y[::2], y_test=y[1::2], **parts)

    np.testing.assert_equal(datasets.load(tmp_path, "sparse"), datasets.load(tmp_path, "dense"))


def test_each_ratio_is_to_the_peer_that_is_fastest_at_that_work():
    race = {"a": peers.Finished(6.0, 0.2, 0.8), "b": peers.Finished(4.0, 0.3, 0.9), "c": peers.Stopped(5.5)}
    result = kernel.Result("set:1", Training(1.0, 1.5, megabytes=2), 0.1, 0.4, 0.9, race)

    training, prediction = kernel.training_row(result), kernel.prediction_row(result)

    assert (training["Ratio"], training["Peer's score"], training["c"]) == ("4.0x", "0.9000", "> 5.50")
    assert (training["Overhead"], training["Allowed"]) == ("500 ms", "70 ms")
    assert (prediction["Ratio"], prediction["c"]) == ("2.0x", "-")


def test_a_peer_is_stopped_at_its_limit_and_can_race_again(two_peers, monkeypatch):
    monkeypatch.setattr(peers, "GRACE_SECONDS", 1e-6)
    X, y = load_diabetes(return_X_y=True)
    with peers.start_peers(Path(sys.executable), patience=1e-6) as running:
        races = [running.race("SVR", {}, datasets.Split(X, y, X, y)) for _ in range(2)]

    assert [list(peers.finishers(race)) for race in races] == [["first"], ["first"]]


def test_the_service_and_the_peers_solve_the_same_problems(two_peers, monkeypatch, tmp_path, capsys):
    save(tmp_path / "wine", *load_wine(return_X_y=True))
    save(tmp_path / "diabetes", *load_diabetes(return_X_y=True))
    flags = ["--data", tmp_path, "--peer-python", sys.executable, "--json", tmp_path / "figures.json"]
    monkeypatch.setattr(sys, "argv", ["kernel", "wine:10", "diabetes:1", "--patience=0", *map(str, flags)])
    monkeypatch.setattr(kernel, "peer_versions", lambda python: {})

    kernel.main()

    results = json.loads((tmp_path / "figures.json").read_text())["results"]
    assert [result["case"] for result in results] == ["wine:10", "diabetes:1"]
    for result in results:
        assert result["score"] == pytest.approx(result["peers"]["second"]["score"], abs=2e-3)
    assert capsys.readouterr().out.count("| geometric mean |") == 2
