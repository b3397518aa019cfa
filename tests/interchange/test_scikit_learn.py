"""Fitted scikit-learn models give the same answers once they are imported."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from svm_engine.errors import InvalidInputError
from svm_engine.interchange import from_scikit_learn
from svm_engine.model import file
from tests.harness.engine import blobs, kernel_matrix, wave

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def imported(estimator):
    return file.loads(file.dumps(from_scikit_learn(estimator)))


def assert_same_answers(estimator, X):
    model = imported(estimator)
    if model.report.task == "regress":
        assert_allclose(model.predict(X), estimator.predict(X), atol=1e-9)
    else:
        assert_allclose(model.decision_function(X), estimator.decision_function(X), atol=1e-9)
        assert_array_equal(model.predict(X), estimator.predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    ("kind", "classes"), [(SVC, 2), (SVC, 4), (NuSVC, 2), (NuSVC, 3), (SVR, 5), (NuSVR, 5), (OneClassSVM, 2)]
)
def test_kernel_models(kind, classes, kernel, form):
    X, y = blobs(1, rows=160, width=6, classes=classes)
    X = form(X * (abs(X) > 1))
    ties = {"break_ties": True} if kind in (SVC, NuSVC) else {}
    estimator = kind(kernel=kernel, coef0=0.3, **ties).fit(X[:80], y[:80])
    assert_same_answers(estimator, X[80:])


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (LinearSVC(), 2),
        (LinearSVC(loss="hinge", intercept_scaling=5), 4),
        (LinearSVC(penalty="l1", fit_intercept=False), 3),
        (LinearSVC(multi_class="crammer_singer"), 2),
        (LinearSVC(multi_class="crammer_singer"), 3),
        (LinearSVR(), 5),
        (LinearSVR(fit_intercept=False), 5),
    ],
)
def test_linear_models(estimator, classes):
    X, y = blobs(2, classes=classes)
    assert_same_answers(estimator.fit(sparse.csr_array(X), y), X)


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [StandardScaler()],
        [StandardScaler(with_mean=False), "passthrough"],
        [StandardScaler(with_std=False)],
        [MinMaxScaler((-2, 3))],
        [RobustScaler(), make_pipeline(MaxAbsScaler(), MinMaxScaler())],
        [PolynomialFeatures(3, include_bias=False), StandardScaler()],
        [PolynomialFeatures(2), MinMaxScaler((2, 3))],
        [PolynomialFeatures(2)],
    ],
)
@pytest.mark.parametrize(
    "last", [SVC(), SVR(kernel="poly", degree=2), OneClassSVM(kernel="linear"), LinearSVC()]
)
def test_pipelines(steps, last):
    X, y = blobs(3, rows=100, width=3)
    X = X * [1, 0.5, 0.01] + [0, -1, 1]
    assert_same_answers(make_pipeline(*steps, last).fit(X[:50], y[:50]), X[50:])


def test_a_search_and_a_scaled_target():
    X, y = wave(4)
    regressor = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
    )
    search = GridSearchCV(regressor, {"regressor__svr__C": [0.01, 3]}, cv=2).fit(X, 300 + 50 * y)
    assert_same_answers(search, X)
    assert imported(search).report.params["C"] == 3


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_svcs_own_probabilities():
    X, y = blobs(10, rows=300, classes=3)
    estimator = SVC(probability=True, random_state=0).fit(X, y > 0)
    # scikit-learn finds them by an iteration that stops this close.
    assert_allclose(imported(estimator).predict_proba(X), estimator.predict_proba(X), atol=6e-3)
    assert_array_equal(imported(estimator).predict(X), estimator.predict(X))
    assert "left out" in imported(estimator.fit(X, y)).report.notes[-1]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_calibrated_classifier(frozen):
    X, y = blobs(11, rows=300, classes=3)
    inner = make_pipeline(StandardScaler(), SVC()).fit(X, y > 0)
    estimator = CalibratedClassifierCV(FrozenEstimator(inner) if frozen else inner, ensemble=False)
    model = imported(estimator.fit(X, y > 0))
    assert_allclose(model.predict_proba(X), estimator.predict_proba(X), atol=1e-9)
    assert_array_equal(model.predict(X), estimator.predict(X))


def test_a_precomputed_kernel():
    X, y = blobs(5, classes=3)
    gram = kernel_matrix(X, X[:60], gamma=0.2)
    assert_same_answers(SVC(kernel="precomputed", break_ties=True).fit(gram[:60], y[:60]), gram[60:])


@pytest.mark.parametrize("labels", [["b", "a", "c"], [True, False], [-1.0, 4.0], [9, -9]])
def test_labels_keep_their_type(labels):
    X, codes = blobs(6, classes=len(labels))
    estimator = SVC(break_ties=True).fit(X, np.array(labels)[codes])
    assert_same_answers(estimator, X)
    assert type(imported(estimator).predict(X).item(0)) is type(labels[0])


def test_a_data_frames_columns_are_matched_by_name():
    X, y = blobs(7, width=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    estimator = make_pipeline(StandardScaler(), SVC()).fit(frame, y)
    table = {name: frame[name].to_numpy() for name in "cab"}
    assert_allclose(imported(estimator).decision_function(table), estimator.decision_function(frame))


def test_the_report_has_the_settings_and_no_certificate():
    X, y = blobs(8)
    estimator = make_pipeline(StandardScaler(), SVC(kernel="linear", C=2)).fit(X * 7, y)
    model = imported(estimator)
    report = model.report
    assert (report.converged, report.stop_reason, report.duality_gap) == (False, "imported", None)
    assert (report.params["C"], report.n_rows, report.n_support) == (2, 120, len(estimator[-1].support_))
    assert_allclose(X @ model.coef[0] + model.intercept, estimator.decision_function(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(), "LogisticRegression cannot be imported"),
        (CalibratedClassifierCV(SVC()), "ensemble=False"),
        (SVC(gamma=0.0), "gamma above 0"),
        (make_pipeline(PCA(2), SVC()), "step PCA"),
        (make_pipeline(MinMaxScaler(clip=True), SVC()), "clip=True"),
        (make_pipeline(StandardScaler(), PolynomialFeatures(), SVC()), "step PolynomialFeatures"),
        (make_pipeline(PolynomialFeatures(interaction_only=True), SVC()), "plain degree"),
        (SVC(kernel=lambda a, b: a @ b.T), "is a function"),
        (TransformedTargetRegressor(SVR(), func=np.exp, inverse_func=np.log), "step FunctionTransformer"),
    ],
)
def test_what_cannot_be_held_is_refused(estimator, message):
    with pytest.raises(InvalidInputError, match=message):
        from_scikit_learn(estimator.fit(*blobs(9)))


def test_a_model_that_lost_a_class_to_zero_weights_is_refused():
    X, y = blobs(12, classes=3)
    estimator = SVC().fit(X, y, sample_weight=1.0 * (y != 1))
    assert 1 in estimator.predict(X)
    with pytest.raises(InvalidInputError, match="A class had no weight"):
        from_scikit_learn(estimator)


@pytest.mark.parametrize(("given", "message"), [(SVC(), "not fitted"), ("model.pkl", "not a scikit-learn")])
def test_what_is_no_model_is_refused(given, message):
    with pytest.raises(InvalidInputError, match=message):
        from_scikit_learn(given)
