"""Each remark is made when it is due, and a sound model gets none."""

import numpy as np
import pytest

from tests.harness.engine import blobs, fit, wave

X, Y = blobs(0, rows=200, apart=3)
NOISE = np.random.default_rng(0).random(200)


@pytest.mark.parametrize("data", [(X, Y), blobs(1, classes=3, apart=3), wave(0, rows=200)])
@pytest.mark.parametrize("options", [{}, {"tune": True}, {"cv": 3}])
def test_a_sound_model_has_no_notes(data, options):
    assert fit(*data, **options).report.notes == []


@pytest.mark.parametrize(
    ("features", "targets", "options", "words"),
    [
        (X, Y, {"solver": "gd", "max_iter": 1, "tol": 1e-9}, "not converged: max_iter"),
        (X, Y, {"gamma": 100}, "Nearly every row (100%) is a support vector"),
        (X, Y, {"gamma": 100, "cv": 3}, "It overfits"),
        (X, NOISE < 0.1, {"C": 0.01}, "One class, False, is always predicted"),
        (X, NOISE < 0.1, {"C": 0.01, "cv": 3}, "no better than choosing the commonest class"),
        (X, np.where(NOISE < 0.05, 2, Y), {}, "never predicts 2"),
        (X, (NOISE < 0.1) | (X[:, 0] > np.quantile(X[:, 0], 0.94)), {}, "rows of the rare True are missed"),
        (X, NOISE, {"cv": 3}, "no better than predicting the mean"),
        (X, NOISE, {"epsilon": 5}, "is a constant"),
        (X * [1, 1e4, 1, 1], Y, {"scale": "none"}, "Column 1 (counted from 0) spans"),
        (
            *wave(0),
            {"tune": {"C": [1e-3, 1e-2, 0.1]}},
            "The best C, 0.1, is on the edge of the grid: a higher",
        ),
    ],
)
def test_a_flaw_is_pointed_out(features, targets, options, words):
    assert words in "\n".join(fit(features, targets, **options).report.notes)


def test_rows_without_a_target_are_counted():
    report = fit({"a": X[:, 0], "b": X[:, 1]}, np.where(np.arange(200) < 7, np.nan, Y), cv=3).report
    assert (report.rows_without_target, report.n_rows) == (7, 193)
