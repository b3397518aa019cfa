"""Calibrated probabilities, and the labels that go with them."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from svm_engine.errors import InvalidInputError
from tests.harness.engine import blobs, fit

KINDS = [(2, {}), (4, {}), (4, {"multiclass": "ovr"}), (3, {"kernel": "linear"}), (3, {"nu": 0.6})]


def peer(X, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return CalibratedClassifierCV(SVC(gamma=0.2, tol=1e-6), cv=folds, ensemble=False).fit(X, y)


def test_two_classes_get_scikit_learns_probabilities():
    X, y = blobs(0, rows=300)
    model = fit(X, y, probability=True, gamma=0.2, scale="none", tol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), peer(X, y).predict_proba(X), atol=1e-3)
    np.testing.assert_allclose(expit(model.decision_function(X)), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(("seed", "classes"), [(0, 3), (1, 5), (2, 8)])
def test_more_classes_lose_no_more_than_in_scikit_learn(seed, classes):
    X, y = blobs(seed, rows=2400, classes=classes, apart=3)
    ours = fit(X[:400], y[:400], probability=True, gamma=0.2, scale="none")
    loss, theirs = (log_loss(y[400:], m.predict_proba(X[400:])) for m in (ours, peer(X[:400], y[:400])))
    assert loss <= theirs
    assert ours.report.metrics["cv_log_loss"] == pytest.approx(loss, abs=0.15)


@pytest.mark.parametrize(("classes", "options"), KINDS)
def test_the_label_is_the_most_probable_class(classes, options):
    X, y = blobs(1, classes=classes)
    model = fit(X, y, probability=True, **options)
    rows = np.vstack([X, 1e4 * X])
    probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities[: len(X)].argmax(axis=1), model.predict(X))
    assert model.report.metrics["train_accuracy"] == pytest.approx(np.mean(model.predict(X) == y))
    assert model.predict_proba(X[:0]).shape == (0, classes)


def test_class_weights_shift_the_decisions_and_not_the_probabilities():
    X, y = blobs(2, rows=900, classes=3)
    model = fit(X, y, probability=True, class_weight={"1": 6})
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.mean(axis=0), 1 / 3, atol=0.02)
    np.testing.assert_allclose(model.decision_function(X), np.log(probabilities * [1, 6, 1]))
    np.testing.assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))


def test_sample_weights_count_in_the_probabilities():
    X, y = blobs(3, rows=900)
    weights = np.where(y == 1, 3e-4, 1e-4)
    chances = fit(X, y, weights, C=1e4, probability=True).predict_proba(X)[:, 1]
    assert np.average(chances, weights=weights) == pytest.approx(0.75, abs=0.02)


def test_a_threshold_moves_the_labels_and_their_scores():
    X, y = blobs(4, rows=300)
    plain, eager = fit(X, y, probability=True), fit(X, y, threshold=0.1)
    chances = eager.predict_proba(X)[:, 1]
    np.testing.assert_allclose(chances, plain.predict_proba(X)[:, 1])
    np.testing.assert_array_equal(eager.predict(X), chances > 0.1)
    np.testing.assert_allclose(eager.decision_function(X), logit(chances) - logit(0.1), atol=1e-9)
    assert eager.report.metrics["cv_accuracy"] < plain.report.metrics["cv_accuracy"]
    with pytest.raises(InvalidInputError, match="only to two classes"):
        fit(*blobs(0, classes=3), threshold=0.3)


@pytest.mark.parametrize(
    "sizes", [(2, 2), (3, 3), (40, 1), (2, 40), (3, 40), (2, 2, 2), (30, 30, 1), (30, 2, 30)]
)
@pytest.mark.parametrize("seed", range(3))
def test_tiny_classes_are_not_inverted(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 3)) + 8 * np.eye(3)[y]
    probabilities = fit(X, y, probability=True).predict_proba(X)
    for code in range(len(sizes)):
        assert probabilities[y == code, code].min() > probabilities[y != code, code].max()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_tiny_c_that_ranks_well_is_calibrated_well(classes):
    y = np.arange(classes * 251) % classes  # 51 of each are seen, so folds differ in their largest class
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 3 * np.eye(3)[y]
    seen, new = slice(classes * 51), slice(classes * 51, None)
    tiny, usual = (fit(X[seen], y[seen], C=C, probability=True) for C in (1e-4, 1))
    assert log_loss(y[new], tiny.predict_proba(X[new])) < log_loss(y[new], usual.predict_proba(X[new])) + 0.15


def test_a_model_without_them_says_how_to_get_them():
    X, y = blobs(0)
    with pytest.raises(InvalidInputError, match="Train it with probability=True"):
        fit(X, y).predict_proba(X)
