"""The independent piece of all cross-validation: one fold, and settings that differ only in C.

What a piece gives depends on the study and the piece alone, so it can run on any thread or machine.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.control import Control
from svm_engine.data import Matrix
from svm_engine.errors import InvalidInputError
from svm_engine.model.machines import Machines
from svm_engine.model.model import decisions_of
from svm_engine.training.calibrating import calibrate
from svm_engine.training.examples import Examples
from svm_engine.training.fitting import Fitter, Solved
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform
from svm_engine.training.tuning import folds
from svm_engine.training.tuning.rules import Setting, applied
from svm_engine.training.tuning.scores import scores_of

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Study:
    """What all the pieces of a job share."""

    examples: Examples
    params: Options
    folds: NDArray[np.intp]

    @property
    def fold_count(self) -> int:
        return self.params.cv or 0

    @property
    def scoring(self) -> str:
        return self.params.scoring or ""


@dataclass(frozen=True)
class Piece:
    fold: int
    settings: tuple[Setting, ...]
    """By rising C."""
    share: float = 1.0
    """Of the fold's training rows."""
    keeps_values: bool = False


@dataclass(frozen=True)
class Outcome:
    """Of one setting on one fold."""

    scores: dict[str, float] = field(default_factory=dict)
    converged: bool = True
    error: str = ""
    """Why the setting gives no model."""
    values: NDArray[np.float32] | None = None
    """Machines by held-out rows."""


def run_piece(study: Study, piece: Piece, control: Control) -> list[Outcome]:
    """An outcome for each setting, as far as the time went."""
    if control.out_of_time():
        return []
    examples, is_held = study.examples, study.folds == piece.fold
    training = examples.take(
        folds.sample(np.flatnonzero(~is_held), examples, piece.share, study.params.seed or 0)
    )
    held, params = examples.take(np.flatnonzero(is_held)), applied(study.params, piece.settings[0])
    if params.nu and examples.classes:  # what all the rows allow can be just too much for some of them
        params = params.but(nu=min(params.nu, training.largest_nu(params.multiclass)))
    outcomes: list[Outcome] = []
    try:
        scaled = fit_transform(training.features, training.weights, params, control.threads())
        rows = scaled.transform.apply(held.features)
        fitter = Fitter(scaled, training, params, control.threads())
        for stretch in _stretches(_path(fitter, piece.settings, control), len(held.targets)):
            # As one set of machines, so that all the settings share each kernel value.
            machines = fitter.machines([each for solved in stretch for each in solved])
            values = _values(replace(machines, device=fitter.device), rows)
            for solved, own in zip(stretch, np.split(values, len(stretch)), strict=True):
                converged = all(solution.stop_reason == "converged" for _, solution in solved)
                outcome = Outcome(_scores(own, held, params), converged)
                outcomes.append(
                    replace(outcome, values=own.astype(np.float32)) if piece.keeps_values else outcome
                )
    except InvalidInputError as error:  # a higher C would fail too
        outcomes += [Outcome(error=str(error))] * (len(piece.settings) - len(outcomes))
    return outcomes


def _path(fitter: Fitter, settings: tuple[Setting, ...], control: Control) -> Iterator[Solved]:
    """Solves for each C from the solution for the one before."""
    earlier = None
    for at, setting in enumerate(settings):
        C = dict(setting).get("C", fitter.params.C)
        solved = fitter.solve(C, control.part(at / len(settings), (at + 1) / len(settings)), earlier)
        if any(solution.stop_reason == "time_limit" for _, solution in solved):
            return
        yield solved
        earlier = (C, solved) if C else None


def _stretches(path: Iterator[Solved], rows: int) -> Iterator[list[Solved]]:
    """The path, in parts whose values are few enough to hold at once. What came before a failure counts."""
    stretch: list[Solved] = []
    try:
        for solved in path:
            stretch.append(solved)
            if len(stretch) * len(solved) * rows > 4 * _VALUES_AT_ONCE:
                yield stretch
                stretch = []
    except InvalidInputError:
        if stretch:
            yield stretch
        raise
    if stretch:
        yield stretch


def _values(machines: Machines, rows: Matrix) -> NDArray[np.float64]:
    step = 64 * max(1, _VALUES_AT_ONCE // (64 * len(machines.intercepts)))
    return np.hstack([machines(rows[at : at + step]) for at in range(0, rows.shape[0], step)])


def _scores(values: NDArray[Any], held: Examples, params: Options) -> dict[str, float]:
    """A threshold moves the labels, so a setting must be judged with it."""
    calibration = calibrate(values, held.targets, held.weights, held, params) if params.threshold else None
    decisions = decisions_of(values, len(held.classes), params.multiclass, calibration)
    return scores_of(params.scoring or "", held.targets, decisions, held.weights)
