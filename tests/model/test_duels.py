import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from svm_engine.model import model as prediction
from svm_engine.model import products
from svm_engine.model.duels import Duels
from tests.harness.engine import blobs, fit


@pytest.mark.parametrize("seed", range(8))
def test_labels_are_those_of_the_whole_vote_even_where_it_is_tied(seed):
    classes, form = 3 + seed, [np.asarray, sparse.csr_array][seed % 2]
    X, y = blobs(seed, rows=3000, width=6, classes=classes)
    X, options = X * (X > 0), {"C": 3, "tol": 1e-5} | ({} if seed % 3 else {"kernel": "poly", "coef0": 1})
    model = fit(form(X[:600]), y[:600], scale="none", **options)
    scores = SVC(**options).fit(X[:600], y[:600]).decision_function(X)
    assert (scores.max(axis=1) < classes - 1.5).any()  # rows that no class wins outright

    for rows in X, sparse.csr_array(X):
        labels = Duels(model.machines, classes)(rows).argmax(axis=1)
        np.testing.assert_array_equal(labels, model.decision_function(rows).argmax(axis=1))
        assert np.mean(labels == scores.argmax(axis=1)) > 0.998


def test_a_large_batch_of_labels_skips_machines_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(prediction, "usable_cores", lambda: 2)
    X, y = blobs(0, rows=6000, width=3, classes=12, apart=4)
    X = X @ np.random.default_rng(0).normal(size=(3, 500))
    model = fit(X[:2000], 10 * y[:2000], C=10)
    rows = np.tile(X, (2, 1))

    labels, rough = model.answer(rows, labels_only=True)

    scores = model.decision_function(rows)
    assert np.mean(rough.max(axis=1) == 1) > 0.9
    np.testing.assert_array_equal(labels, 10 * scores.argmax(axis=1))


def test_full_rows_go_to_a_sparse_model_in_pieces_that_it_can_expand(monkeypatch):
    monkeypatch.setattr(products, "MOST_VALUES", 2**22)
    X, y = blobs(0, rows=2400, width=3, classes=12, apart=4)
    X = sparse.hstack([X, sparse.random_array((2400, 100), density=0.15, rng=0) / 10], format="csr")
    model, rows = fit(sparse.csr_array(X), y, polynomial_features=2, scale="none"), X.toarray() + 1e-3

    labels = model.predict(np.tile(rows, (5, 1)))

    np.testing.assert_array_equal(labels[:2400], model.decision_function(rows).argmax(axis=1))


def test_a_model_that_was_stopped_with_no_support_vectors_labels_a_large_batch():
    X, y = blobs(0, rows=300, classes=3)
    model, rows = fit(X, y, time_limit=1e-9), np.tile(X, (1000, 1))
    assert len(model.support) == 0
    np.testing.assert_array_equal(model.predict(rows), model.decision_function(rows).argmax(axis=1))
