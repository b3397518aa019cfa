"""Scores, against scikit-learn's and SciPy's."""

import json
import math
import pickle

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.datasets import load_diabetes

from svm_client import InvalidInputError, scores


@pytest.fixture(scope="module")
def pair(svm, iris):
    """Two classes that overlap, with many rows alike."""
    X, y = iris[0][50:, :2], iris[1][50:]
    svm.train("sdk-judged", X, y, probability=True)
    svm.train("sdk-judged", X, y, gamma=30, C=100)
    return X, y


def overall(truth, predicted):
    return {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "f1_macro": metrics.f1_score(truth, predicted, average="macro"),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(15))
def test_random_answers_score_as_in_scikit_learn(seed):
    random = np.random.default_rng(seed)
    classes, rows = random.integers(2, 6), random.integers(3, 40)
    truth, predicted = random.integers(classes, size=(2, rows))
    confusion = metrics.confusion_matrix(truth, predicted, labels=range(classes))
    assert scores.overall_scores(confusion) == pytest.approx(overall(truth, predicted))
    is_positive, tied = np.arange(rows) % 3 == 0, random.integers(5, size=rows) / 2
    assert scores.ranking_scores(is_positive, tied) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(is_positive, tied),
            "average_precision": metrics.average_precision_score(is_positive, tied),
        }
    )


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (0, 9), (7, 7), (12, 5), (50_000, 50_700)])
def test_the_sign_test_is_scipys(wins, losses):
    assert scores.sign_test(wins, losses) == pytest.approx(binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), ("versicolor", -1)])
def test_two_classes(svm, pair, positive, sign):
    X, y = pair
    predicted, decisions = svm.predict("sdk-judged:1", X), sign * svm.decision_function("sdk-judged:1", X)
    label = positive or "virginica"
    truth, found = y == label, predicted == label
    result = svm.evaluate("sdk-judged:1", X, y, positive=positive)
    assert result.positive == label
    assert dict(result) == pytest.approx(
        overall(y, predicted)
        | {
            "sensitivity": metrics.recall_score(truth, found),
            "specificity": metrics.recall_score(~truth, ~found),
            "precision": metrics.precision_score(truth, found),
            "f1": metrics.f1_score(truth, found),
            "roc_auc": metrics.roc_auc_score(truth, decisions),
            "average_precision": metrics.average_precision_score(truth, decisions),
            "log_loss": metrics.log_loss(y, svm.predict_proba("sdk-judged:1", X)),
            "rows": 100,
        }
    )
    assert json.loads(json.dumps(result)) == pickle.loads(pickle.dumps(result)) == result


def test_more_classes_with_a_missing_and_an_unknown_label(svm, iris, iris_model):
    X, y = iris[0], iris[1].astype(object)
    y[::7], y[1], y[2] = "virginica", None, "rose"
    known = np.arange(len(y)) != 1
    truth, predicted = y[known], svm.predict("sdk-iris", X[known])
    result = svm.evaluate("sdk-iris", X, y)
    assert dict(result) == pytest.approx(overall(truth, predicted) | {"rows": 149})
    assert result.labels == (*iris_model.classes, "rose")
    assert (result.confusion == metrics.confusion_matrix(truth, predicted, labels=result.labels)).all()
    recalls = metrics.recall_score(truth, predicted, labels=result.labels, average=None)
    assert [each["sensitivity"] for each in result.by_class.values()] == pytest.approx(recalls)


def test_a_score_that_the_rows_leave_undefined_is_nan(svm, pair):
    result = svm.evaluate("sdk-judged:1", pair[0][:50], pair[1][:50])
    assert math.isnan(result["sensitivity"]) and math.isnan(result["roc_auc"])
    assert result["specificity"] == result["accuracy"]


def test_two_versions_side_by_side(svm, pair):
    X, y = pair
    first, second = (svm.predict(f"sdk-judged:{version}", X) == y for version in (1, 2))
    comparison = svm.compare("sdk-judged:1", "sdk-judged:2", X, y)
    wins, losses = sum(first & ~second), sum(second & ~first)
    assert (comparison.first_better, comparison.second_better) == (wins, losses)
    assert comparison.p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert comparison.second["accuracy"] == second.mean() > first.mean()


def test_regression(svm):
    X, y = load_diabetes(return_X_y=True)
    info = svm.train("sdk-diabetes", X, y, task="regress")
    assert info.classes is info.coef is None
    both = y, svm.predict(info.ref, X)
    assert dict(svm.evaluate(info.ref, X, y)) == pytest.approx(
        {
            "r2": metrics.r2_score(*both),
            "rmse": metrics.root_mean_squared_error(*both),
            "mae": metrics.mean_absolute_error(*both),
            "max_error": metrics.max_error(*both),
            "rows": len(y),
        }
    )


def test_one_class_is_judged_on_inliers_and_outliers(svm, iris):
    X, y = iris[0][:100], np.repeat([1, -1], 50)
    svm.train("sdk-novelty", X[:50], task="one_class", nu=0.1)
    result = svm.evaluate("sdk-novelty", X, y, positive=-1)
    assert (result["sensitivity"], result["roc_auc"]) == (1, 1)


def test_labels_that_cannot_be_meant_are_refused(svm, pair):
    X, y = pair
    with pytest.raises(InvalidInputError, match=r"labels such as 0, but none of sdk-judged:2's"):
        svm.evaluate("sdk-judged", X, np.zeros(len(X), int))
    with pytest.raises(InvalidInputError, match="positive must be one of two classes, not 'rose'"):
        svm.evaluate("sdk-judged", X, y, positive="rose")
