"""What a finished fit has to say about itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Matrix, shape_of
from svm_engine.model.machines import Machines
from svm_engine.model.model import Model, choose_classes, decisions_of
from svm_engine.model.report import Report
from svm_engine.model.transform import Transform
from svm_engine.solvers.problem import Solution
from svm_engine.training.examples import Examples
from svm_engine.training.fitting import Solved, target_unit
from svm_engine.training.options import Options

_WORST_FIRST = "time_limit", "max_iter", "stalled", "converged"


def report_of(
    solved: Solved, machines: Machines, transform: Transform, examples: Examples, params: Options
) -> Report:
    solutions = [solution for _, solution in solved]
    stop_reason = min((solution.stop_reason for solution in solutions), key=_WORST_FIRST.index)
    intercepts, margins = machines.intercepts, np.empty(0)
    if machines.slopes is not None:
        intercepts = transform.unscale(machines.slopes, intercepts)[1]
        if examples.classes:
            with np.errstate(divide="ignore"):
                margins = 2 / np.linalg.norm(machines.slopes, axis=1)
    has_gap = not (machines.kernel.is_indefinite or examples.is_indefinite)
    return Report(
        task=examples.task,
        classes=examples.classes,
        params=params.given(),
        n_rows=len(examples.targets),
        n_features=shape_of(examples.features)[1],
        columns=transform.columns,
        n_support=len(machines.support),
        converged=stop_reason == "converged",
        stop_reason=stop_reason,
        duality_gap=max(solution.gap for solution in solutions) if has_gap else None,
        objective=sum(solution.primal for solution in solutions) if has_gap else None,
        metrics=_tube_width(solved, examples, params),
        intercept=intercepts.tolist(),
        margin=margins.tolist(),
        loss_curve=_summed_curve(solutions),
        rows_without_target=examples.rows_without_target,
    )


def training_scores(solved: Solved, predicted: NDArray[Any] | None, examples: Examples) -> dict[str, float]:
    """From the values that the solvers left behind, as far as those go."""
    targets = examples.targets
    if predicted is not None:
        return {"train_accuracy": examples.mean(predicted == targets)}
    problem, solution = solved[0]
    values = _values(solution)[: len(targets)]
    if examples.task == "one_class":
        return {"train_outlier_share": examples.mean(values <= 0)}
    wanted = problem.targets[: len(targets)]  # centred, and in the solver's units
    total = examples.mean(wanted**2)
    return {"train_r2": 1 - examples.mean((wanted - values) ** 2) / total} if total else {}


def _tube_width(solved: Solved, examples: Examples, params: Options) -> dict[str, float]:
    """ν-regression finds its own epsilon."""
    if examples.task != "regress" or not params.nu:
        return {}
    below, above = solved[0][1].offsets
    return {"epsilon": target_unit(examples, params) * max(0.0, float(above - below) / 2)}


def _values(solution: Solution) -> NDArray[np.float64]:
    return solution.fitted + solution.intercept


def predicted_classes(model: Model, solved: Solved, matrix: Matrix, examples: Examples) -> NDArray[Any]:
    """Of the training rows."""
    count = len(examples.targets)
    if len(solved[0][0].rows) == count:
        values = np.empty((len(solved), count))
        for line, (problem, solution) in zip(values, solved, strict=True):
            line[problem.rows] = _values(solution)
        return choose_classes(decisions_of(values, len(examples.classes), "ovr", model.calibration))
    # One against one: a row that wins all of its own class's pairs has the most votes.
    unsure = np.arange(count) if model.calibration else _losers(solved, model.machines.intercepts)
    predicted = examples.targets.copy()
    for at in range(0, len(unsure), 512):
        predicted[unsure[at : at + 512]] = choose_classes(model.decide(matrix[unsure[at : at + 512]]))
    return predicted


def _losers(solved: Solved, intercepts: NDArray[np.float64]) -> NDArray[np.intp]:
    """The rows that some machine puts on the wrong side."""
    rows = np.concatenate([problem.rows for problem, _ in solved])
    is_positive = np.concatenate([problem.upper for problem, _ in solved]) > 0
    values = np.concatenate([solution.fitted for _, solution in solved])
    values += intercepts.repeat([len(problem.rows) for problem, _ in solved])
    return np.flatnonzero(np.bincount(rows[(values > 0) != is_positive]))


def _summed_curve(solutions: list[Solution]) -> list[float]:
    """A machine that ended early counts with its last value."""
    length = max(len(solution.loss_curve) for solution in solutions)
    if not length:
        return []
    curves = [np.pad(s.loss_curve, (0, length - len(s.loss_curve)), mode="edge") for s in solutions]
    return [float(total) for total in np.sum(curves, axis=0)]
