"""ONNX Runtime gives a model's own answers from its export."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from svm_engine.errors import InvalidInputError
from svm_engine.interchange import to_onnx
from tests.harness.engine import blobs, fit, kernel_matrix, wave


@pytest.fixture
def assert_same(run_onnx):
    def check(model, X, atol=1e-6, **options):
        onnx.checker.check_model(to_onnx(model, **options), full_check=True)
        outputs = run_onnx(model, X, **options)
        if model.report.task == "regress":
            assert_allclose(outputs["prediction"], model.predict(X), atol=atol, strict=True)
        else:
            assert_allclose(outputs["decision"], model.decision_function(X), atol=atol, strict=True)
            assert repr(outputs["prediction"].tolist()) == repr(model.predict(X).tolist())
        if model.calibration:
            assert_allclose(outputs["probabilities"], model.predict_proba(X), atol=atol, strict=True)
        return outputs

    return check


@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (5, "ovo"), (3, "ovr")])
def test_classifiers(assert_same, kernel, classes, multiclass, float32):
    X, y = blobs(1, rows=200, classes=classes)
    X = X * [1, 300, 0.01, 5] + [0, -4000, 0.1, 0]
    model = fit(X[:100], y[:100], kernel=kernel, multiclass=multiclass, tol=1e-8, solver="smo")
    assert_same(model, X[100:], atol=1e-3 if float32 else 1e-6, float32=float32)


@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {}), (2, {"threshold": 0.8}), (4, {}), (3, {"multiclass": "ovr", "class_weight": {"1": 4.0}})],
)
def test_probabilities(assert_same, classes, options, float32):
    X, y = blobs(9, rows=200, classes=classes)
    model = fit(X[:100], y[:100], probability=True, tol=1e-8, **options)
    assert "probabilities" in assert_same(model, X[100:], atol=1e-3 if float32 else 1e-6, float32=float32)


def test_tied_votes_are_broken_as_the_service_breaks_them(assert_same):
    X, y = blobs(2, rows=400, classes=6, apart=0.3)
    votes = np.sort(assert_same(fit(X[:100], y[:100], tol=1e-8), X[100:])["decision"].round(), axis=1)
    assert (votes[:, -1] == votes[:, -2]).sum() > 3


@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize("labels", [["ja", 'né, "n"', "="], [False, True], [-7, 2**40], [1.0, 2.0**30 + 1]])
def test_labels_keep_their_type(assert_same, labels, float32):
    X, codes = blobs(3, classes=len(labels))
    y = np.array(labels, object if isinstance(labels[0], str) else None)[codes]
    assert_same(fit(X, y, task="classify"), X, atol=1e-3, float32=float32)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "none", "nu": 0.5},
        {"epsilon": 1e3},
        {"kernel": "linear", "polynomial_features": 3},
        {"scale": "minmax", "polynomial_features": 2},
    ],
)
def test_regressions(assert_same, options):
    X, y = wave(4)
    assert_same(fit(X, 50 + 5 * y, tol=1e-8, **options), X + 0.1)


def test_one_class_precomputed_and_sparse_models(assert_same):
    X, y = blobs(5, width=12, classes=3)
    assert_same(fit(X, task="one_class", tol=1e-8), X + 0.1)
    gram = kernel_matrix(X, X[:60], gamma=0.1)
    assert_same(fit(gram[:60], y[:60], kernel="precomputed"), gram[60:])
    X *= abs(X) > 1.5
    for kernel in "rbf", "poly":
        assert_same(fit(sparse.csr_array(X), y, kernel=kernel, tol=1e-8), X + 0.1)


@pytest.mark.parametrize("shifted", [slice(None), slice(40)])
def test_rows_far_from_the_origin_or_from_each_other(assert_same, shifted):
    X, y = wave(6)
    X[shifted] += 1e9
    assert_same(fit(X, y, scale="none", gamma=0.5, tol=1e-8), X + 0.125)


@pytest.mark.parametrize("float32", [False, True])
@pytest.mark.parametrize("options", [{}, {"kernel": "linear", "polynomial_features": 2, "probability": True}])
def test_tables_with_categories_gaps_and_ignored_columns(assert_same, options, float32):
    X, y = blobs(10, rows=200, classes=3)
    table = {
        "size": np.where(np.arange(200) % 7, X[:, 0], np.nan),
        "id": np.array([f"row {number}" for number in range(200)], object),
        "colour": np.array(["red", "grün", "", "blue"], object)[(y + (X[:, 1] > 1)) % 4],
        "paid": X[:, 2] > 0,
    }
    model = fit({name: column[:100] for name, column in table.items()}, y[:100], tol=1e-8, **options)
    table["colour"][150:160] = "unseen"
    inputs = onnx.load_from_string(to_onnx(model)).graph.input
    assert [each.name for each in inputs] == ["size", "colour", "paid"]
    assert_same(model, table, atol=1e-3 if float32 else 1e-6, float32=float32)


def test_a_column_may_have_an_outputs_name(run_onnx):
    X, y = blobs(7, width=2)
    table = {"prediction": X[:, 0], "größe (cm)": X[:, 1]}
    model = fit(table, y)
    assert_array_equal(run_onnx(model, table)["prediction_"], model.predict(table))


def test_a_model_too_large_for_the_format_is_refused():
    X = sparse.random_array((400, 1_000_000), density=1e-5, rng=8, format="csr")
    with pytest.raises(InvalidInputError, match="2 GB"):
        to_onnx(fit(X, np.arange(400) % 2, scale="none", gamma=1.0))
