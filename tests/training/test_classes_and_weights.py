import numpy as np
import pytest
from sklearn import svm

from tests.harness.engine import blobs, fit, wave

MODELS = [
    {},
    {"scale": "none"},
    {"scale": "minmax", "kernel": "poly"},
    {"kernel": "linear", "loss": "squared_hinge", "class_weight": "balanced"},
    {"nu": 0.6},
    {"task": "one_class"},
    {"task": "regress"},
    {"task": "regress", "nu": 0.5, "kernel": "linear"},
]


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_weight_k_is_k_copies(options):
    X, y = wave(0) if options.get("task") == "regress" else blobs(0, classes=3, apart=3)
    copies = np.random.default_rng(0).integers(0, 4, len(y))
    X[np.argmin(copies)] = 50  # a row of weight 0 must not reach the scaling
    weighted = fit(X, y, copies.astype(float), tol=1e-11, **options)
    repeated = fit(X.repeat(copies, axis=0), y.repeat(copies), tol=1e-11, **options)
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-5)
    assert copies[weighted.support].all()


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0, 2: 0.3}])
def test_class_weights_are_scikit_learns(class_weight):
    X, y = blobs(1, classes=4)
    y = y.clip(max=2)
    spelled = class_weight if class_weight == "balanced" else {str(k): v for k, v in class_weight.items()}
    ours = fit(X, y, class_weight=spelled, scale="none", tol=1e-8)
    theirs = svm.SVC(class_weight=class_weight, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_a_class_without_weight_is_never_predicted_and_shifts_no_label():
    X, y = blobs(2, classes=4, apart=8)
    for model in fit(X, y, (y != 1).astype(float)), fit(X, y, class_weight={"1": 0}):
        assert 1 not in model.predict(X)
        assert (model.predict(X) == y)[y != 1].mean() > 0.95


@pytest.mark.parametrize(
    "labels", [["no", "=yes", "Ünknown"], [True, False], [-7, 2**60, 3], [-1.0, 1.0]], ids=str
)
def test_labels_come_back_as_they_went_in(labels):
    X, codes = blobs(3, classes=len(labels), apart=20)
    y = np.array(labels, dtype=object if isinstance(labels[0], str) else None)[codes]
    predicted = fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).all()


def test_tied_votes_are_broken_by_the_values():
    X, y = blobs(4, rows=200, classes=6, apart=0.3)
    model = fit(X, y, C=10)
    labels, scores = model.answer(np.random.default_rng(0).normal(size=(3000, 4)))
    votes = np.sort(scores.round(), axis=1)
    assert (votes[:, -1] == votes[:, -2]).any()
    assert (labels == scores.argmax(axis=1)).all()


def test_one_against_the_rest_is_one_machine_for_each_class():
    X, y = blobs(5, classes=3)
    together = fit(X, y, multiclass="ovr", tol=1e-8).decision_function(X)
    apart = np.transpose([fit(X, y == label, tol=1e-8).decision_function(X) for label in range(3)])
    np.testing.assert_allclose(together, apart, atol=1e-6)
