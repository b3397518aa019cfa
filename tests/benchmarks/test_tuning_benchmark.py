"""Both sides of the tuning benchmark do the same search. Nothing here depends on how fast anything is."""

import json
import sys

import numpy as np
import pytest

from benchmarks import peers, tuning
from tests.harness.engine import blobs


def test_the_service_and_grid_search_get_the_same_scores(monkeypatch, tmp_path, capsys):
    X, y = blobs(0, rows=400, apart=3)
    np.savez(tmp_path / "blobs", X_train=X[:200], y_train=y[:200], X_test=X[200:], y_test=y[200:])
    flags = ["--data", tmp_path, "--peer-python", sys.executable, "--json", tmp_path / "figures.json"]
    monkeypatch.setattr(sys, "argv", ["tuning", "blobs:200", *map(str, flags)])
    monkeypatch.setattr(
        peers, "PEERS", {"scikit-learn": ("sklearn.svm", "float64")}
    )  # this Python has no other
    monkeypatch.setattr(peers, "peer_versions", lambda python: {})

    tuning.main()

    [result] = json.loads((tmp_path / "figures.json").read_text())["results"]
    assert result["scores"] == pytest.approx(result["peer"]["scores"], abs=0.006)
    assert result["probability"]["test_score"] == pytest.approx(result["peer"]["log_loss"], abs=0.03)
    assert capsys.readouterr().out.count("| blobs:200 |") == 2
