"""A few rows take a way of their own through a model, which must end where a batch does."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from svm_engine.errors import InvalidInputError
from tests.harness.engine import blobs, fit, wave


def named(X):
    return {f"x{at}": column for at, column in enumerate(X.T)}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (blobs(0), {}),
        (blobs(0), {"scale": "none", "probability": True}),
        (blobs(0), {"scale": "minmax", "kernel": "poly", "coef0": 1.0}),
        (blobs(0), {"polynomial_features": 2}),
        (blobs(0, classes=4), {"kernel": "sigmoid", "gamma": 0.05}),
        (wave(0), {}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array, named])
def test_a_few_rows_get_their_answers_in_the_batch(data, options, form):
    X, y = 5 + 3 * data[0], data[1]
    model = fit(named(X) if form is named else X, y, **options)
    predictions, decisions = model.answer(form(X))
    for rows in slice(0), slice(1), slice(1, 2), slice(2, 5):
        got = model.answer(form(X[rows]))
        np.testing.assert_allclose(got[0], predictions[rows], atol=1e-4, strict=True)
        np.testing.assert_allclose(got[1], decisions[rows], atol=1e-4, strict=True)


def test_a_small_models_values_do_not_depend_on_the_batch():
    X, y = wave(0, rows=60)
    model = fit(X, y)
    alone = [model.predict(row[None])[0] for row in X]
    np.testing.assert_allclose(alone, model.predict(X), atol=1e-12, rtol=0)


@pytest.mark.parametrize(("number", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_number_that_is_not_finite_is_named(number, word):
    X, y = blobs(0)
    rows = X[:2].copy()
    rows[1, 3] = number
    with pytest.raises(InvalidInputError, match=f"row 1, column 3 .* is {word}"):
        fit(X, y).predict(rows)


def test_an_overflow_is_refused():
    X, y = blobs(0)
    with pytest.raises(InvalidInputError, match="overflows"):
        fit(X, y, kernel="poly").predict(X[:1] * 1e200)


def test_a_caller_may_write_over_a_rows_label():
    X, y = blobs(0)
    model = fit(X, y)
    [label] = answer = model.predict(X[:1])
    answer[0] = 7
    assert model.predict(X[:1]).tolist() == [label]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_pickle_holds_nothing_that_was_laid_out_for_this_processor(kernel):
    X, y = blobs(0)
    model = fit(X, y, kernel=kernel)
    unused = pickle.dumps(model)
    expected = model.predict(X[:1]), model.predict(X)
    assert pickle.dumps(model) == unused
    np.testing.assert_equal((pickle.loads(unused).predict(X[:1]), pickle.loads(unused).predict(X)), expected)
