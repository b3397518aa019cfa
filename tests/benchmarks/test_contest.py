"""The linear and sparse benchmarks report what they measured, however fast that is."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_diabetes, load_digits

from benchmarks import contest, linear, peers, sparse
from benchmarks.service import Training
from svm_client import Client


def test_a_peer_that_was_stopped_is_credited_with_its_time():
    stopped = contest.Result("a", Training(2.0, 2.5, 1), 1e-5, True, 0.9, {"peer": peers.Stopped(16.0)})
    race = {"peer": peers.Finished(1.0, 0.1, 0.8)}
    finished = contest.Result("b", Training(2.0, 2.5, 1), 0.2, False, 0.9, race)

    assert (contest.row(stopped)["Ratio"], contest.row(finished)["Ratio"]) == ("> 8.0x", "0.5x")
    assert contest.row(finished)["Gap"] == "2e-01, not converged"
    assert "| geometric mean |  |  |  |  | 2.0x |" in contest.markdown([stopped, finished], {})


def test_further_peers_have_their_own_ratio_and_may_sit_a_case_out():
    def result(case, **others):
        return contest.Result(
            case, Training(1.0, 2, 1), 1e-5, True, 0.9, {"peer": peers.Stopped(8.0)}, others
        )

    fast, slow = peers.Finished(2.0, 0.1, 0.8), peers.Stopped(9.0)
    table = contest.markdown([result("a", slow=slow), result("b", fast=fast, slow=slow)], {})

    assert "| peer | Ratio | fast | slow | Ratio to all |" in table
    assert "| > 8.00 | > 8.0x |  | > 9.00 | > 8.0x |" in table
    assert "| > 8.00 | > 8.0x | 2.00 (0.8000) | > 9.00 | 2.0x |" in table


def test_the_service_and_the_peer_solve_the_same_problems(server, tmp_path, monkeypatch):
    X, y = load_diabetes(return_X_y=True)
    np.savez(tmp_path / "contest-dense", X_train=X[::2], y_train=y[::2], X_test=X[1::2], y_test=y[1::2])
    X, y = load_digits(n_class=4, return_X_y=True)
    parts = {
        f"{key}_{part}": getattr(scipy.sparse.csr_array(rows / 16), part)
        for key, rows in {"X_train": X[::2], "X_test": X[1::2]}.items()
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "contest-sparse", y_train=y[::2], y_test=y[1::2], **parts)
    monkeypatch.setattr(peers, "PEERS", {"scikit-learn": ("sklearn.svm", "float64")})
    monkeypatch.setattr(sparse, "GRACE_SECONDS", 40)
    monkeypatch.setattr(linear, "PEER_SECONDS", 40)
    monkeypatch.setattr(linear, "OTHERS", {})

    with Client(server.address) as client, peers.start_peers(Path(sys.executable), 0) as running:
        for measure, case in (
            (linear.measure, "contest-dense:squared:1"),
            (linear.measure, "contest-sparse:plain:1"),
            (sparse.measure, "contest-sparse:10"),
        ):
            result = measure(case, tmp_path, client, running)
            assert result.converged
            assert result.score == pytest.approx(result.peers["scikit-learn"].score, abs=0.01)
