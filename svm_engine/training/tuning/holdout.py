"""One setting on every fold: its held-out scores, and the calibration of its probabilities."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from svm_engine.control import Control
from svm_engine.data import Matrix
from svm_engine.errors import InvalidInputError
from svm_engine.model.calibration import Calibration
from svm_engine.model.machines import Machines
from svm_engine.model.model import decisions_of
from svm_engine.model.report import Trial
from svm_engine.training.calibrating import calibrate
from svm_engine.training.tuning.pieces import Outcome, Piece, Study, run_piece
from svm_engine.training.tuning.rules import Setting
from svm_engine.training.tuning.scores import scores_of
from svm_engine.training.tuning.search import Findings, held_out_metrics

_ROWS_FOR_A_LEVEL = 128
_FEWEST_FOR_A_LEVEL = 8  # with fewer, the final values would leak into the held-out ones


def hold_out(study: Study, setting: Setting, control: Control) -> dict[int, Outcome]:
    """The outcome of each fold that ended in time."""
    keeps_values = bool(study.params.probability)
    pieces = [Piece(fold, (setting,), keeps_values=keeps_values) for fold in range(study.fold_count)]
    results = control.spread(run_piece, study, pieces, control)
    outcomes = {fold: result[0] for fold, result in enumerate(results) if result}
    if error := next((outcome.error for outcome in outcomes.values() if outcome.error), ""):
        raise InvalidInputError(f"{error} (This was in a fold of the cross-validation.)")
    return outcomes


def with_scores(findings: Findings, study: Study, outcomes: dict[int, Outcome]) -> Findings:
    scores, notes = [outcome.scores for outcome in outcomes.values()], list(findings.notes)
    own = [fold[study.scoring] for fold in scores if study.scoring in fold]
    trials = [Trial(params=dict(findings.best), score=fmean(own), fold_scores=own)] if own else []
    if len(outcomes) < study.fold_count:
        notes.append(f"time_limit left time for {len(outcomes)} of the {study.fold_count} folds.")
    if not outcomes and study.params.probability:
        notes.append("The probabilities were calibrated on training rows, so they are too confident.")
    metrics = findings.metrics | held_out_metrics(scores)
    return replace(findings, metrics=metrics, trials=findings.trials or trials, notes=notes)


def calibration_of(
    study: Study, outcomes: dict[int, Outcome], machines: Machines, matrix: Matrix
) -> tuple[Calibration, dict[str, float]]:
    """With the held-out scores as they are once it is applied.

    For a class that was never held out, the final `machines` give the values, from the training `matrix`.
    """
    examples = study.examples
    parts = [np.flatnonzero(study.folds == fold) for fold in outcomes]
    values = [
        _levelled(outcome.values, machines(matrix[rows[:: _stride(len(rows))]]))
        for rows, outcome in zip(parts, outcomes.values(), strict=True)
        if outcome.values is not None
    ]
    seen = np.bincount(
        examples.targets[np.isin(study.folds, list(outcomes))], minlength=len(examples.classes)
    )
    if len(unseen := np.flatnonzero(seen[examples.targets] == 0)):
        parts, values = [*parts, unseen], [*values, machines(matrix[unseen]).astype(np.float32)]
    rows = np.concatenate(parts)
    calibration = calibrate(
        np.hstack(values), examples.targets[rows], examples.weights[rows], examples, study.params
    )
    scores = []
    for rows, own in list(zip(parts, values, strict=True))[: len(outcomes)]:
        targets, weights = examples.targets[rows], examples.weights[rows]
        decisions = decisions_of(own, len(examples.classes), study.params.multiclass, calibration)
        losses = -calibration.log_probabilities(decisions)[np.arange(len(rows)), targets]
        log_loss = float(np.average(losses, weights=weights))
        scores.append(scores_of(study.scoring, targets, decisions, weights) | {"log_loss": log_loss})
    return calibration, held_out_metrics(scores)


def _levelled(values: NDArray[np.float32], final: NDArray[np.float64]) -> NDArray[np.float32]:
    """Moves a fold's values to the level of the `final` machines, where they are far from it.

    At a low C one row more of a class swings the intercept by more than all the features do, and folds
    that each rank well would pool into noise. `final` is for every few of the fold's rows.
    """
    away = (values[:, :: _stride(values.shape[1])] - final).mean(axis=1)
    is_far = (np.abs(away) > final.std(axis=1) / 2) & (final.shape[1] >= _FEWEST_FOR_A_LEVEL)
    return (values - np.where(is_far, away, 0.0)[:, None]).astype(np.float32)


def _stride(rows: int) -> int:
    return 1 + rows // _ROWS_FOR_A_LEVEL
