"""Every kind of SVM, from the SDK through a real server, against LIBSVM or a general QP solver."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from svm_client import Client, InvalidInputError
from tests.harness.engine import kernel_matrix
from tests.solvers.linear_cases import LOSSES, noisy

RANDOM = np.random.default_rng(5)
X = RANDOM.normal(0.8, size=(60, 5)) * (RANDOM.random((60, 5)) < 0.6)
NEW = RANDOM.normal(size=(20, 5))
SIGNS = np.where(X[:, 0] + 0.4 * RANDOM.normal(size=60) > 0.3, 1, -1)
VALUES = np.sin(X[:, 0]) + X[:, 1] + 0.1 * RANDOM.normal(size=60)
WEIGHTS = RANDOM.integers(0, 4, 60)
KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "gamma": 0.3, "degree": 3, "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
]
FORMS = {
    SVC: ("classify", SIGNS, {"C": 3}),
    NuSVC: ("classify", SIGNS, {"nu": 0.6}),
    SVR: ("regress", VALUES, {"C": 3, "epsilon": 0.1}),
    NuSVR: ("regress", VALUES, {"C": 3, "nu": 0.4}),
    OneClassSVM: ("one_class", np.ones(60), {"nu": 0.3}),
}


@pytest.fixture(scope="module")
def svm(server):
    with Client(server.address) as client:
        yield client


@pytest.mark.parametrize("estimator", FORMS)
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_weighted_rows_in_any_form_give_libsvms_model_of_their_copies(svm, estimator, kernel):
    task, y, options = FORMS[estimator]
    peer = estimator(tol=1e-6, max_iter=10**6, **kernel, **options)
    peer.fit(X.repeat(WEIGHTS, axis=0), y.repeat(WEIGHTS))
    wanted = peer.predict(NEW) if task == "regress" else peer.decision_function(NEW)

    options = options | {"task": task, "scale": "none", "tol": 1e-8, "sample_weight": WEIGHTS}
    for rows, new, how in (
        (X, NEW, kernel),
        (sparse.csr_array(X), sparse.csr_array(NEW), kernel),
        (kernel_matrix(X, X, **kernel), kernel_matrix(NEW, X, **kernel), {"kernel": "precomputed"}),
    ):
        info = svm.train("family", rows, None if task == "one_class" else y, **how, **options)
        assert svm.decision_function(info.ref, new) == pytest.approx(wanted, abs=2e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_solver_reaches_the_optimum_of_every_linear_loss(svm, loss):
    case = noisy(loss, count=40).but(C=2.0)
    best = case.optimum()

    options = {"kernel": "linear", "loss": loss, "C": 2, "epsilon": case.epsilon or None, "scale": "none"}
    for solver, tolerance in {"newton": 1e-4, "coordinate": 1e-4, "smo": 1e-3, "gd": 1e-2}.items():
        info = svm.train("family", case.X, case.y, solver=solver, **options)
        assert case.objective(info.coef[0], info.intercept[0]) == pytest.approx(info.objective)
        assert info.objective == pytest.approx(best, rel=1.01 * tolerance)


@pytest.mark.parametrize("loss", LOSSES)
def test_descent_with_a_kernel_ends_within_one_percent_of_smo(svm, loss):
    y, options = SIGNS if "hinge" in loss else VALUES, {"loss": loss, "C": 5, "sample_weight": WEIGHTS}
    exact = svm.train("family", X, y, tol=1e-7, **options)
    descent = svm.train("family", sparse.csr_array(X), y, solver="gd", **options)

    assert descent.converged
    assert descent.objective == pytest.approx(exact.objective, rel=1.01e-2)
    assert descent.loss_curve[0] > descent.loss_curve[-1] == pytest.approx(descent.objective, rel=1e-3)


@pytest.mark.parametrize("kernel", KERNELS[:3], ids=lambda kernel: kernel["kernel"])
@pytest.mark.parametrize("C", [math.inf, 1e9])
def test_the_hard_margin(svm, kernel, C):
    apart = X + np.outer(SIGNS, [2, 0, 0, 0, 0])
    info = svm.train("family", apart, SIGNS, C=C, scale="none", tol=1e-7, **kernel)

    wanted = SVC(C=1e6, tol=1e-6, **kernel).fit(apart, SIGNS).decision_function(NEW)
    assert svm.decision_function(info.ref, NEW) == pytest.approx(wanted, abs=2e-3)


def test_classes_that_overlap_have_no_hard_margin(svm):
    with pytest.raises(InvalidInputError, match=r"cannot be separated.*finite C"):
        svm.train("family", X[:, :2], SIGNS, kernel="linear", C=math.inf)


def test_a_linear_models_slopes_are_in_the_callers_units(svm):
    rows = X * [1, 10, 100, 0.1, 1] + 50
    info = svm.train(
        "family", rows, np.digitize(VALUES, [-0.5, 0.5]), kernel="linear", class_weight="balanced"
    )

    assert rows @ info.coef.T + info.intercept == pytest.approx(svm.decision_function(info.ref, rows))
