"""The numbers that each example prints, against answers that owe nothing to the service."""

import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale
from sklearn.svm import SVC, SVR

from examples import kernels, linear_descent, margins, moons, regression
from svm_client import Client
from tests.harness.engine import kernel_matrix


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    """Gives the figures that an example printed, by model and by name."""

    def run_example(example, *arguments):
        monkeypatch.chdir(tmp_path)
        with Client(server.address) as client:
            example.main(client, *arguments)
        assert imread(f"{example.__name__.removeprefix('examples.')}.png").std() > 0
        return figures(capsys.readouterr().out)

    return run_example


def figures(output):
    found = {}
    for model, lines in re.findall(r"^(\S+): .*\n((?:  .*\n)+)", output, re.MULTILINE):
        for name, text in re.findall(r"  (.+?)  +(.*)", lines):
            found.setdefault((model, name), []).extend(map(float, re.findall(r"[-+]?\d+\.\d*", text)))
    return found


def optimum(K, y, C, *, squared=False):
    """LIBSVM's β, b and objective. Squared slack is a hard margin with a ridge on the kernel."""
    K = K + squared * np.eye(len(K)) / (2 * C)
    peer = SVC(kernel="precomputed", C=1e6 if squared else C, tol=1e-6).fit(K, y)
    beta = np.zeros(len(y))
    beta[peer.support_] = peer.dual_coef_[0]
    return beta, peer.intercept_[0], abs(beta).sum() - beta @ K @ beta / 2


def test_linear_descent(run):
    printed = run(linear_descent)

    X, signs = linear_descent.X, 2 * linear_descent.y - 1
    w, b = np.zeros(2), 0.0
    for _ in range(1000):
        pull = signs * (signs * (X @ w + b) < 1)
        w, b = w - 0.01 * (w - pull @ X), b + 0.01 * pull.sum()
    beta, intercept, _ = optimum(X @ X.T, signs, 1)
    for name, slope, offset in ("blobs-gd", w, b), ("blobs-smo", beta @ X, intercept):
        objective = slope @ slope / 2 + (1 - signs * (X @ slope + offset)).clip(0).sum()
        assert printed[name, "w and b"] == pytest.approx([*slope, offset], abs=2e-3)
        assert printed[name, "decisions"] == pytest.approx(X[:5] @ slope + offset, abs=1e-2)
        assert printed[name, "objective"] == pytest.approx([objective], rel=1e-3)


def test_kernels(run):
    printed, X, y = run(kernels), kernels.X, kernels.y

    for name, K in ("poly", (X @ X.T) ** 2), ("rbf", kernel_matrix(X, X, gamma=2)):
        beta, intercept, objective = optimum(K, y, 1)
        for solver, tolerance in ("gd", 1e-2), ("smo", 1e-3):
            assert printed[f"rings-{name}-{solver}", "objective"] == pytest.approx([objective], rel=tolerance)
            assert printed[f"rings-{name}-{solver}", "accuracy"] == [np.mean((K @ beta + intercept > 0) == y)]


def test_margins(run):
    printed, X = run(margins), margins.X

    for name, C, squared in ("iris-hard", 1e6, False), ("iris-l1", 0.1, False), ("iris-l2", 0.1, True):
        beta, b, _ = optimum(X @ X.T, margins.y, C, squared=squared)
        w = beta @ X
        assert printed[name, "w and b"] == pytest.approx([*w, b], abs=1e-3)
        assert printed[name, "width"] == pytest.approx([2 / np.linalg.norm(w)], abs=1e-3)
        for side, (slope, height) in zip((-1, 1), np.reshape(printed[name, "margin"], (2, 2)), strict=True):
            assert np.array([[0, height], [1, height + slope]]) @ w + b == pytest.approx(side, abs=2e-3)


def test_moons(run):
    printed, y = run(moons), moons.y

    products, X = scale(PolynomialFeatures(3, include_bias=False).fit_transform(moons.X)), scale(moons.X)
    for name, K, squared in (
        ("moons-features", products @ products.T, True),
        ("moons-kernel", (X @ X.T / 2 + 1) ** 3, False),
    ):
        beta, b, objective = optimum(K, y, 1, squared=squared)
        assert printed[name, "objective"] == pytest.approx([objective], rel=1e-3)
        assert printed[name, "accuracy"] == [np.mean((K @ beta + b > 0) == y)]


def peer_r2(X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=666)
    peer = make_pipeline(StandardScaler(), SVR(kernel="linear", epsilon=0.5, tol=1e-6))
    return pytest.approx([peer.fit(X_train, y_train).score(X_test, y_test)], abs=2e-3)


def test_regression_as_a_script_with_its_own_server(tmp_path):
    output = subprocess.check_output([sys.executable, regression.__file__], cwd=tmp_path, encoding="utf-8")

    assert figures(output)["linear-svr", "test R²"] == peer_r2(*load_diabetes(return_X_y=True))
    assert [path.name for path in tmp_path.iterdir()] == ["regression.png"]


def test_regression_on_a_file(run, shared_data):
    file = shared_data / "files" / "boston.csv"
    table = np.loadtxt(file, delimiter=",", skiprows=1)

    assert run(regression, file)["linear-svr", "test R²"] == peer_r2(table[:, :-1], table[:, -1])
