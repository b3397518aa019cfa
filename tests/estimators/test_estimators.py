"""SVMClassifier and SVMRegressor among scikit-learn's tools."""

import functools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from svm_client import Client, InvalidInputError, Options
from svm_client.estimators import SVMClassifier, SVMRegressor
from tests.harness.engine import blobs, kernel_matrix, wave
from tests.harness.server import environment, is_alive, wait_until

_SPLITS = "it sets cv to a list of splits, where ours is a number of folds; weights are tested below"
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": _SPLITS,
    "check_sample_weight_equivalence_on_sparse_data": _SPLITS,
}


@pytest.fixture(autouse=True)
def use_the_shared_server(server, monkeypatch):
    monkeypatch.setenv("SVM_SERVER", server.address)


@pytest.fixture
def client(server):
    with Client(server.address) as opened:
        yield opened


@parametrize_with_checks(
    [SVMClassifier(), SVMRegressor()], expected_failed_checks=lambda _: EXCEPTIONS, xfail_strict=True
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [SVMClassifier, SVMRegressor])
def test_column_names_are_checked_as_scikit_learn_checks_them(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_the_parameters_keep_in_step_with_the_options():
    parameters = SVMClassifier().get_params().keys() | SVMRegressor().get_params().keys()
    assert parameters - {"server", "name"} == Options.__optional_keys__ - {
        "task",
        "learning_rate",
        "max_iter",
    }


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kind", "method"), [(SVMClassifier, "decision_function"), (SVMRegressor, "predict")]
)
def test_a_weight_counts_as_that_many_rows(kind, method, form):
    X, y = blobs(1, classes=3)
    weights = np.arange(len(y)) % 4
    weighted = kind(tol=1e-10).fit(form(X), y, sample_weight=weights)
    repeated = kind(tol=1e-10).fit(form(X.repeat(weights, axis=0)), y.repeat(weights))
    assert_allclose(getattr(weighted, method)(X), getattr(repeated, method)(X), atol=1e-7)


def test_in_a_pipeline_and_a_search_it_chooses_as_svc_does():
    X, y = blobs(2, rows=150, classes=3)

    def search(last):
        grid = {f"{type(last).__name__.lower()}__C": [0.05, 1, 30]}
        return GridSearchCV(make_pipeline(StandardScaler(), last), grid, cv=3).fit(X, y)

    ours, theirs = search(SVMClassifier(scale="none", tol=1e-8)), search(SVC(tol=1e-8, break_ties=True))
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_cross_validation_of_a_precomputed_kernel():
    X, y = wave(3)
    gram, options = kernel_matrix(X, X, gamma=0.3), {"kernel": "precomputed", "epsilon": 0.1, "tol": 1e-8}
    ours, theirs = (cross_val_score(kind(**options), gram, y, cv=3) for kind in (SVMRegressor, SVR))
    assert_allclose(ours, theirs, atol=1e-5)


def test_linear_slopes_serve_feature_selection():
    X, y = wave(4, width=5)
    assert RFE(SVMRegressor(kernel="linear"), n_features_to_select=2).fit(X, y).support_[[0, -1]].all()
    assert not hasattr(SVMRegressor().fit(X, y), "coef_")


def test_a_pickle_predicts_with_no_server(monkeypatch):
    X, y = blobs(5)
    fitted = SVMClassifier(probability=True).fit(X, np.array(["no", "yes"])[y])
    expected = fitted.predict_proba(X)
    monkeypatch.delenv("SVM_SERVER")
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), expected)
    assert not hasattr(clone(fitted), "model_") and not hasattr(SVMClassifier(), "predict_proba")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_may_hold_text_and_gaps(frame):
    random = np.random.default_rng(6)
    colour, size = random.choice(["red", "green", "blue"], 90), random.normal(size=90)
    size[::9] = np.nan
    X = frame({"colour": colour.tolist(), "size": size})
    assert cross_val_score(SVMClassifier(), X, colour == "red", cv=2).min() > 0.95


def test_only_a_named_fit_is_stored(client, server):
    X, y = blobs(7)
    before = {model.name for model in client.models()}
    SVMClassifier().fit(X, y)
    with pytest.raises(InvalidInputError, match="gamma applies only"):
        SVMClassifier(kernel="linear", gamma=1).fit(X, y)
    named = SVMClassifier(name="fitted", server=functools.partial(Client, server.address)).fit(X, y)
    assert {model.name for model in client.models()} - before == {"fitted"}
    assert_array_equal(client.predict(named.info_.ref, X), named.predict(X))
    assert_array_equal(client.predict(client.upload("fitted", named).ref, X), named.predict(X))
    client.delete("fitted")


def test_a_name_needs_a_server_to_keep_it(monkeypatch, client):
    monkeypatch.delenv("SVM_SERVER")
    with pytest.raises(InvalidInputError, match="give server"):
        SVMClassifier(name="lost").fit(*blobs(8))
    with pytest.raises(InvalidInputError, match=r"client\.address"):
        SVMClassifier(server=client).fit(*blobs(8))


def test_the_token_is_not_sent_in_the_clear_when_tls_is_asked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("SVM_TOKEN", "secret")
    monkeypatch.setenv("SVM_TLS_CA", str(tmp_path / "absent.pem"))
    with pytest.raises(InvalidInputError, match="tls_ca"):
        SVMClassifier().fit(*blobs(9))


WITHOUT_A_SERVER = """
import psutil
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from svm_client.estimators import SVMClassifier

def servers():
    return [each for each in psutil.Process().children(recursive=True) if "svm_server" in each.cmdline()]

X, y = load_iris(return_X_y=True)
SVMClassifier().fit(X, y)
[first] = servers()
alone = cross_val_score(SVMClassifier(), X, y)
assert servers() == [first] and alone.mean() > 0.9

first.kill()
psutil.wait_procs([first])
assert SVMClassifier().fit(X, y).score(X, y) > 0.9

assert (cross_val_score(SVMClassifier(), X, y, n_jobs=2) == alone).all()
assert len(servers()) <= 3
print(*(each.pid for each in servers()))
"""


def test_without_a_server_each_process_starts_one_and_leaves_nothing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")
    env = environment({"TMPDIR": str(folder)})
    pids = subprocess.check_output([sys.executable, "-c", WITHOUT_A_SERVER], env=env, timeout=400).split()
    assert pids
    wait_until(
        lambda: not any(psutil.pid_exists(int(pid)) and is_alive(psutil.Process(int(pid))) for pid in pids)
    )
    assert not list(folder.glob("svm-*"))
