"""What an expert would point out about a model, a sentence or two each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.errors import quoted
from svm_engine.model.report import Report
from svm_engine.training.examples import Examples
from svm_engine.training.tuning.folds import NEVER_HELD_OUT

_REMEDIES = {
    "time_limit": "time_limit ran out. Give it more time, or a lower C",
    "max_iter": 'max_iter was reached. Raise it, or use solver="auto"',
    "stalled": "rounding stopped its progress. Scale the features, lower C or raise tol",
}
_NEARLY_ALL = 0.9
_FEWEST_TO_JUDGE = 30  # rows
_OVERFIT = 0.15  # between the training score and the held-out one
_UNEVEN = 100  # between the ranges of columns


def notes_on(report: Report, examples: Examples, predicted: NDArray[Any] | None) -> Iterator[str]:
    """`predicted` is the class that a classifier gives each training row."""
    if not report.converged:
        yield f"The model has not converged: {_REMEDIES[report.stop_reason]}."
    yield from _on_support(report)
    if predicted is not None:
        yield from _on_classes(report, examples, predicted)
    yield from _on_held_out_scores(report, examples)
    yield from _on_ranges(report, examples)


def notes_on_folds(examples: Examples, folds: NDArray[np.intp]) -> Iterator[str]:
    if examples.classes:
        held = np.bincount(examples.targets[folds != NEVER_HELD_OUT], minlength=len(examples.classes))
        if not held.all():
            yield (
                f"The held-out scores leave out {_named(examples, held == 0)}: "
                "a class that lies in one row or group cannot be held out."
            )


def _on_support(report: Report) -> Iterator[str]:
    params, share = report.params, report.n_support / report.n_rows
    if not report.n_support and report.task == "regress":
        yield "The model is a constant, as every target is within epsilon of it."
    # With nu or a squared loss, or by gradient descent, the share says nothing about the setting.
    is_telling = params.get("loss") in ("hinge", "epsilon_insensitive") and params["solver"] != "gd"
    if params["kernel"] == "linear" and len(report.classes) > 2:
        is_telling = False  # among many flat boundaries, every row is near some
    if is_telling and share >= _NEARLY_ALL and report.n_rows >= _FEWEST_TO_JUDGE:
        causes = ["epsilon is small beside the errors" if report.task == "regress" else "C is too low"]
        causes += ["gamma is too high"] * (params["kernel"] == "rbf")
        yield f"Nearly every row ({share:.0%}) is a support vector. Usually {' or '.join(causes)}."


def _on_classes(report: Report, examples: Examples, predicted: NDArray[Any]) -> Iterator[str]:
    count, targets, weights = len(examples.classes), examples.targets, examples.weights
    is_used = np.bincount(predicted, minlength=count) > 0
    fix = 'Try class_weight="balanced", or tune=True with scoring="balanced_accuracy".'
    if is_used.sum() == 1:
        yield f"One class, {_named(examples, is_used)}, is always predicted on the training rows. {fix}"
    elif not is_used.all():
        yield f"On the training rows, it never predicts {_named(examples, ~is_used)}. {fix}"
    elif not _favours_a_class(report):
        totals = np.bincount(targets, weights)
        if not (is_rare := totals < totals.max() / 3).any():
            return
        recall = np.bincount(targets, weights * (predicted == targets)) / totals
        if (is_missed := is_rare & (recall < 0.5)).any():
            yield f"Most training rows of the rare {_named(examples, is_missed)} are missed. {fix}"


def _on_held_out_scores(report: Report, examples: Examples) -> Iterator[str]:
    name = "accuracy" if examples.classes else "r2"
    held_out, trained = report.metrics.get(f"cv_{name}"), report.metrics.get(f"train_{name}")
    if held_out is None or trained is None:
        return
    if trained - held_out > _OVERFIT:
        yield f"It overfits: {name} is {trained:.3f} on training rows, but {held_out:.3f} on held-out ones."
    if not examples.classes and held_out <= 0:
        yield "On held-out rows it does no better than predicting the mean."
    if report.params["scoring"] == "accuracy" and not _favours_a_class(report):
        commonest = np.bincount(examples.targets, examples.weights).max() / examples.weights.sum()
        if held_out <= commonest + 1e-3:
            yield "On held-out rows it does no better than choosing the commonest class."


def _on_ranges(report: Report, examples: Examples) -> Iterator[str]:
    rows, params = examples.features, report.params
    if params["scale"] == "none" and params["kernel"] != "precomputed" and isinstance(rows, np.ndarray):
        ranges = np.ptp(rows[:: 1 + len(rows) // 200], axis=0)
        rising = np.sort(ranges[ranges > 0])
        if len(rising) and (ratio := rising[-1] / rising[len(rising) // 2]) > _UNEVEN:
            yield (
                f"Column {ranges.argmax()} (counted from 0) spans about {ratio:.2g} times what most do, "
                'so it drowns them. Try scale="auto".'
            )


def _favours_a_class(report: Report) -> bool:
    return "class_weight" in report.params or "threshold" in report.params


def _named(examples: Examples, chosen: NDArray[np.bool]) -> str:
    labels = [examples.classes[code] for code in np.flatnonzero(chosen)]
    return quoted(labels[0] if len(labels) == 1 else labels)
