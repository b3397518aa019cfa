"""Cross-validation and searches, against scikit-learn's."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import load_svmlight_files
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from svm_client import Client
from svm_engine.control import Control, on_threads
from svm_engine.data import Dataset
from svm_engine.errors import CancelledError, InvalidInputError
from svm_engine.training import plan
from svm_engine.training.options import Options
from svm_engine.training.tuning.scores import scores_of
from tests.harness.engine import blobs, fit, kernel_matrix, wave

GUIDE = Path(__file__).parents[3] / "shared/data/files/svmguide1"
GRID = {"C": [0.1, 0.3, 3.0, 20.0], "gamma": [0.05, 0.5]}
X, Y = blobs(0)


def folds_for(y, seed=0):
    return (KFold if y.dtype.kind == "f" else StratifiedKFold)(5, shuffle=True, random_state=seed)


def folds_of(y, groups=None, **options):
    return plan.check(Dataset(np.zeros((len(y), 1)), y, groups=groups), Options(**options)).folds


def has_note(model, words):
    return any(words in note for note in model.report.notes)


@pytest.mark.parametrize(
    ("data", "peer", "options", "grid"),
    [
        (blobs(1), SVC(), {}, GRID),
        (blobs(2, classes=4), SVC(break_ties=True), {}, GRID),
        (blobs(3, apart=9), SVC(), {}, GRID),
        (blobs(4), SVC(kernel="linear"), {"kernel": "linear"}, {"C": [0.1, 0.3, 3.0]}),
        (
            blobs(4),
            SVC(kernel="linear"),
            {"kernel": "linear", "solver": "coordinate"},
            {"C": [0.1, 0.3, 3.0]},
        ),
        (blobs(5), SVC(kernel="poly"), {"kernel": "poly"}, {"C": [1, 5], "coef0": [0, 1], "degree": [2, 3]}),
        (blobs(6), NuSVC(), {}, {"nu": [0.5, 0.7]}),
        (blobs(7), SVC(class_weight={0: 3}), {"class_weight": {"0": 3}}, GRID),
        (wave(8), SVR(), {}, {"C": [0.1, 1, 10], "epsilon": [0.0, 0.3]}),
        (wave(9), NuSVR(nu=0.4), {"nu": 0.4}, GRID),
    ],
)
def test_a_grid_scores_as_it_does_in_scikit_learn(data, peer, options, grid):
    X, y = data[0] * 10.0 ** np.arange(data[0].shape[1]), data[1]  # each fold must fit its own scaling
    pipeline = Pipeline([("scale", StandardScaler()), ("svm", peer.set_params(tol=1e-7))])
    theirs = GridSearchCV(pipeline, {f"svm__{k}": v for k, v in grid.items()}, cv=folds_for(y, 3)).fit(X, y)

    model = fit(X, y, tune=grid, scale="standard", tol=1e-7, seed=3, **options)

    expected = np.column_stack([theirs.cv_results_[f"split{fold}_test_score"] for fold in range(5)])
    np.testing.assert_allclose([trial.fold_scores for trial in model.report.trials], expected, atol=1e-4)
    assert {f"svm__{name}": model.report.params[name] for name in grid} == theirs.best_params_
    assert model.report.metrics[f"cv_{model.report.params['scoring']}"] == pytest.approx(
        theirs.best_score_, 1e-4
    )
    np.testing.assert_allclose(model.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize(
    "options", [{"loss": "squared_hinge"}, {"multiclass": "ovr"}, {"kernel": "linear", "solver": "smo"}]
)
def test_a_path_of_cs_scores_as_each_c_alone(options):
    X, y = blobs(1, classes=3, apart=3)
    options = options | {"tol": 1e-7, "scoring": "roc_auc", "sample_weight": np.linspace(0.1, 3, len(y))}
    for trial in fit(X, y, tune={"C": [0.03, 0.1, 1, 30, 100]}, **options).report.trials:
        alone = fit(X, y, cv=5, **trial.params, **options).report
        assert alone.trials[0].fold_scores == pytest.approx(trial.fold_scores, abs=1e-4)


def test_every_form_of_the_same_rows_gives_the_same_search():
    options = {"tune": {"C": [0.1, 1, 10]}, "tol": 1e-7}
    expected = fit(X, Y, gamma=0.2, scale="none", **options).report.trials
    for features in sparse.csr_array(X), {str(at): column for at, column in enumerate(X.T)}:
        assert fit(features, Y, gamma=0.2, scale="none", **options).report.trials == expected
    assert fit(kernel_matrix(X, X, gamma=0.2), Y, kernel="precomputed", **options).report.trials == expected


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_scores_are_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    y, weights = random.permutation(np.arange(60) % 7 % classes), random.random(60) + 0.1
    values = (random.normal(size=(60, classes)) + np.eye(classes)[y]).round(1)  # with ties
    values = values[:, 1] - 0.5 if classes == 2 else values
    chosen, truth = ((values > 0) * 1, y) if classes == 2 else (values.argmax(axis=1), np.eye(classes)[y])
    given = {"sample_weight": weights}
    expected = {
        "accuracy": metrics.accuracy_score(y, chosen, **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen, **given),
        "f1": metrics.f1_score(y, chosen, average="binary" if classes == 2 else "macro", **given),
        "mcc": metrics.matthews_corrcoef(y, chosen, **given),
        "roc_auc": metrics.roc_auc_score(truth, values, **given),
        "average_precision": metrics.average_precision_score(truth, values, **given),
    }
    assert {name: scores_of(name, y, values, weights)[name] for name in expected} == pytest.approx(expected)
    a, b = random.normal(size=(2, 60))
    assert scores_of("mae", a, b, weights) == pytest.approx(
        {"mae": metrics.mean_absolute_error(a, b, **given), "r2": metrics.r2_score(a, b, **given)}
    )


def test_a_table_is_encoded_afresh_in_each_fold():
    colours = np.array(["red", "green", "blue"], object)[Y + (X[:, 0] > 1)]
    colours[0] = "pink"  # which the fold that holds it out has never seen
    table = {"colour": colours, "size": np.where(np.arange(len(Y)) % 9, X[:, 1], np.nan)}
    folds, expected = folds_of(Y, cv=5), []
    for fold in range(5):
        seen, held = ({k: v[rows] for k, v in table.items()} for rows in (folds != fold, folds == fold))
        expected.append(np.mean(fit(seen, Y[folds != fold]).predict(held) == Y[folds == fold]))
    assert fit(table, Y, cv=5).report.trials[0].fold_scores == pytest.approx(expected)


def test_mae_is_minimised():
    report = fit(*wave(0), tune=GRID, scoring="mae").report
    assert report.metrics["cv_mae"] == min(trial.score for trial in report.trials) > 0


def test_groups_stay_in_one_fold():
    groups = np.array(list("abcd"), object)[np.arange(len(Y)) // 30]
    theirs = cross_val_score(SVC(gamma=0.3, tol=1e-7), X, Y, groups=groups, cv=LeaveOneGroupOut())
    report = fit(X, Y, groups=groups, cv=4, gamma=0.3, scale="none", tol=1e-7).report
    assert sorted(report.trials[0].fold_scores) == pytest.approx(sorted(theirs))


@pytest.mark.parametrize("count", [60, 5000])
def test_grouped_folds_are_even_and_stratified(count):
    groups = np.random.default_rng(0).integers(count, size=20_000)
    y = (groups % 6 == 0) * 1
    folds = folds_of(y, groups, cv=5)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    for code in 0, 1:
        np.testing.assert_allclose(np.bincount(folds[y == code]) / (y == code).sum(), 0.2, atol=0.015)


def test_a_class_with_fewer_rows_than_folds_is_tuned():
    y = np.concatenate([Y[:-3], [2, 2, 3]])
    model = fit(X + 9 * (y[:, None] == [2, 3, 2, 3]), y, tune=True)
    assert model.report.classes == [0, 1, 2, 3]
    assert has_note(model, "held-out scores leave out 3")


@pytest.mark.parametrize("options", [{"tune": True}, {"cv": 3}, {"probability": True}])
def test_a_server_takes_a_class_that_is_never_held_out(server, options):
    with Client(server.address) as client:
        info = client.train("tuning-lone-class", X, np.append(Y[:-1], 2), **options)
    assert list(info.classes) == [0, 1, 2]


def test_the_search_goes_past_the_edge_of_its_survey():
    X = np.random.default_rng(0).uniform(0, 150, size=(400, 1))
    report = fit(X, np.sin(X[:, 0]), tune=True, C=4).report
    assert report.params["gamma"] > 16
    assert report.metrics["cv_r2"] > 0.99 > 0.1 > fit(X, np.sin(X[:, 0]), cv=5).report.metrics["cv_r2"]
    assert {len(trial.fold_scores) for trial in report.trials} >= {1, 5}


@pytest.mark.parametrize(
    ("data", "options", "searched"),
    [
        (blobs(0), {"C": 3.0}, {"gamma"}),
        (blobs(0), {"kernel": "linear"}, {"C"}),
        (blobs(0), {"kernel": "poly", "coef0": 1.0}, {"C", "degree", "gamma"}),
        (blobs(0), {"nu": 0.6}, {"gamma"}),
        (wave(0), {"gamma": 0.5}, {"C", "epsilon"}),
    ],
)
def test_a_given_option_stays_fixed_and_the_params_give_the_same_model(data, options, searched):
    model = fit(*data, tune=True, **options)
    assert set(model.report.trials[0].params) == searched
    assert model.report.params.items() >= options.items()
    again = fit(*data, **model.report.params)
    np.testing.assert_array_equal(again.decision_function(data[0]), model.decision_function(data[0]))


def test_pieces_can_be_pickled_and_run_in_any_order():
    shared = []

    def elsewhere(function, study, pieces, control):
        shared.append(study)
        function, study, pieces = pickle.loads(pickle.dumps((function, study, pieces)))
        results = [function(study, piece, Control(threads=lambda: 1)) for piece in reversed(pieces)]
        return pickle.loads(pickle.dumps(results[::-1]))

    X, y = blobs(0, rows=3100, classes=3, apart=4)  # enough for a sample
    here, there = (
        fit(X, y, tune=True, probability=True, control=c) for c in (None, Control(spread=elsewhere))
    )
    assert here.report.trials == there.report.trials
    np.testing.assert_array_equal(here.predict_proba(X), there.predict_proba(X))
    assert len(set(map(id, shared))) == 1 < len(shared)


def test_at_the_time_limit_the_best_so_far_is_refitted():
    def runs_out(function, study, pieces, control):
        late = on_threads(function, study, pieces[3:], replace(control, deadline=0))
        return on_threads(function, study, pieces[:3], control) + late

    grid = {"C": [1.0], "gamma": [0.1, 100.0]}
    model = fit(X, Y, tune=grid, time_limit=1000, control=Control(spread=runs_out))
    assert sorted(len(trial.fold_scores) for trial in model.report.trials) == [1, 2]
    assert has_note(model, "best setting so far")
    np.testing.assert_array_equal(model.decision_function(X), fit(X, Y, C=1, gamma=0.1).decision_function(X))


@pytest.mark.parametrize("tune", [True, GRID])
def test_with_no_time_at_all_there_is_still_a_model(tune):
    model = fit(X, Y, tune=tune, probability=True, time_limit=1e-9)
    assert has_note(model, "before any setting had a score")
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_progress_is_reported_and_a_search_can_be_cancelled():
    heard = []
    fit(X, Y, tune=True, probability=True, threads=1, control=Control(report=heard.append))
    assert heard[-1] == pytest.approx(1)
    assert np.diff(np.maximum.accumulate([0, *heard])).max() < 0.35
    heard.clear()
    with pytest.raises(CancelledError):
        fit(X, Y, tune=True, control=Control(report=heard.append, cancelled=lambda: len(heard) > 20))


def test_a_setting_that_gives_no_model_is_left_out():
    model = fit(X, Y, kernel="linear", tune={"C": [1.0, np.inf]})
    assert [trial.params for trial in model.report.trials] == [{"C": 1.0}]
    assert has_note(model, "cannot be separated")
    with pytest.raises(InvalidInputError, match="cannot be separated"):
        fit(X, Y, kernel="linear", tune={"C": [np.inf]})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tune": {"kernel": [1]}}, "options.tune must be True, or a grid"),
        ({"tune": {"C": []}}, "options.tune must be True, or a grid"),
        ({"tune": {"C": [1, -1]}}, "options.tune: C must be a number above 0"),
        ({"tune": {"degree": [2.5]}, "kernel": "poly"}, "degree must be a whole number"),
        ({"tune": {"degree": [2]}}, "degree applies only"),
        ({"tune": {"C": [1]}, "C": 2}, "options.C is also in the grid"),
        ({"tune": {"nu": [0.1, 0.9]}, "class_weight": {"0": 9}}, "infeasible"),
        ({"tune": True, "C": 1, "gamma": 1}, "nothing is left to search"),
        ({"tune": True, "task": "one_class"}, "one-class model has no targets"),
        ({"cv": 1}, "options.cv must be"),
        ({"cv": 121}, "120 rows cannot make 121 folds"),
        ({"cv": 120, "scoring": "roc_auc"}, "needs a fold that holds two different targets"),
        ({"cv": 3, "scoring": "r2"}, "is for regression"),
        ({"cv": 3, "scoring": "auc"}, "one of accuracy, balanced_accuracy"),
        ({"scoring": "f1"}, "options.scoring applies only to cross-validation"),
        ({"groups": np.arange(120)}, "groups applies only to cross-validation"),
        ({"groups": np.arange(120) % 3, "cv": 4}, "3 groups cannot make 4 folds"),
        ({"groups": Y, "cv": 2}, "too few rows can be held out"),
        ({"groups": np.where(np.arange(120) == 7, np.nan, Y), "cv": 2}, "groups: row 7"),
        ({"probability": True, "task": "regress"}, "applies only to classification"),
        ({"threshold": 1.0}, "above 0 and below 1"),
        ({"threshold": 0.3, "probability": False}, "needs probabilities"),
    ],
)
def test_a_bad_request_is_named(given, message):
    with pytest.raises(InvalidInputError, match=message):
        fit(X, Y, **given)


@pytest.mark.skipif(not GUIDE.exists(), reason="../shared/data is absent")
def test_svmguide1_reaches_the_accuracy_of_the_practical_guide():
    X, y, X_test, y_test = load_svmlight_files([GUIDE, GUIDE.with_suffix(".t")])
    assert np.mean(fit(X, y, tune=True).predict(X_test) == y_test) >= 0.965
