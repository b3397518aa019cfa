import numpy as np
import pytest
from scipy import sparse

from svm_engine.errors import InvalidInputError
from tests.harness.engine import blobs, fit

X, Y = blobs(0, rows=30)


def spoiled(array, where, value):
    array = array.astype(float)
    array[where] = value
    return array


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X, np.ones(30, int)), "needs two classes"),
        ((X[:0], Y[:0]), "no rows"),
        ((X, None), "targets: give one"),
        ((X, Y[:-1]), "29 for 30 rows"),
        ((spoiled(X, (7, 2), np.nan), Y), "row 7, column 2 .* NaN"),
        ((sparse.csr_array(spoiled(X, (7, 2), -np.inf)), Y), "row 7, column 2 .* infinite"),
        ((X, spoiled(Y, 4, np.nan)), "targets: row 4 .* NaN"),
        ((X, np.arange(30)), 'task="classify" or task="regress"'),
        ((X, Y, spoiled(Y, 3, -1)), "sample_weight: row 3"),
        ((X, Y, spoiled(Y, 5, 1.7e308)), "sample_weight: row 5 .* over"),
        ((X, Y, np.zeros(30)), "sample_weight above 0"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(InvalidInputError, match=message):
        fit(*data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "options.C must be a number above 0"),
        ({"C": np.nan}, "options.C must be"),
        ({"gamma": "big"}, 'options.gamma must be a number above 0, "scale"'),
        ({"kernel": "x" * 10_000}, r"options.kernel must be one of rbf, linear.{,120}$"),
        ({"colour": 1}, "no option 'colour'"),
        ({"degree": 2}, 'options.degree applies only to kernel="poly"'),
        ({"kernel": "linear", "gamma": 1.0}, "options.gamma applies only"),
        ({"task": "classify", "epsilon": 1.0}, "options.epsilon applies only"),
        ({"learning_rate": 0.1, "solver": "smo"}, 'solver="gd"'),
        ({"solver": "newton"}, 'is for kernel="linear"'),
        ({"nu": 0.5, "C": 2}, "options.C applies only"),
        ({"nu": 0.9, "class_weight": {"0": 9}}, "infeasible, as class 1 .* at most 0.2"),
        ({"task": "regress", "loss": "hinge"}, "options.loss must be epsilon_insensitive"),
        ({"kernel": "sigmoid", "C": np.inf}, "indefinite"),
        ({"kernel": "precomputed"}, "must be square"),
        ({"class_weight": {"7": 1}}, "'7' is not among the labels"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InvalidInputError, match=message):
        fit(X, Y, **options)


def test_bad_rows_are_refused_at_prediction():
    model = fit(X, Y)
    with pytest.raises(InvalidInputError, match="takes 4 columns, not 3"):
        model.predict(X[:, :3])
    with pytest.raises(InvalidInputError, match="row 80000, column 1"):
        model.predict(spoiled(np.zeros((90_000, 4)), (80_000, 1), np.nan))
