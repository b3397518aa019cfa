"""Finds the best setting, and says what the search came across."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean, median_low

from svm_engine.control import Control
from svm_engine.errors import InvalidInputError
from svm_engine.model.report import Trial
from svm_engine.training.tuning.board import Board
from svm_engine.training.tuning.explore import explore
from svm_engine.training.tuning.lattice import Lattice
from svm_engine.training.tuning.pieces import Outcome, Study
from svm_engine.training.tuning.rules import Setting

_NATURAL_ENDS = {("C", float("inf")), ("degree", 1), ("epsilon", 0), ("coef0", 0), ("nu", 1)}


@dataclass(frozen=True)
class Findings:
    best: Setting = ()
    metrics: dict[str, float] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def search_grid(study: Study, grid: dict[str, list[float]], control: Control) -> Findings:
    """Every setting on every fold. Of equals, the one with the lowest values wins."""
    settings = [tuple(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    board = Board(study)
    board.run(settings, range(study.fold_count), control)
    middle = tuple((name, median_low(values)) for name, values in grid.items())
    return _findings(board.best(settings), middle, [board], grid)


def search_lattice(study: Study, lattice: Lattice, control: Control) -> Findings:
    best, boards = explore(study, lattice, control)
    return _findings(best, lattice.survey()[0], boards, {name: a.values for name, a in lattice.axes.items()})


def held_out_metrics(scores: list[dict[str, float]]) -> dict[str, float]:
    """The mean of each score over the folds that define it."""
    names = dict.fromkeys(name for fold in scores for name in fold)
    return {f"cv_{name}": fmean(fold[name] for fold in scores if name in fold) for name in names}


def _findings(
    best: Setting | None, fallback: Setting, boards: list[Board], axes: dict[str, list[float]]
) -> Findings:
    last = boards[-1]
    if best is None:
        if not last.was_cut_short:
            raise InvalidInputError(next(iter(last.errors.values())))
        note = "time_limit ended the search before any setting had a score, so a middling one was used."
        return Findings(fallback, notes=[note])
    trials = {setting: trial for board in boards for setting, trial in board.trials().items()}
    outcomes = list(last.outcomes.get(best, {}).values()) if last.share == 1 else []
    metrics = held_out_metrics([outcome.scores for outcome in outcomes])
    notes = [*_edge_notes(best, axes), *_trouble_notes(last, outcomes)]
    return Findings(best, metrics, [trials[setting] for setting in sorted(trials)], notes)


def _edge_notes(best: Setting, axes: dict[str, list[float]]) -> Iterator[str]:
    for name, value in best:
        values = axes[name]
        if len(values) > 1 and value in (values[0], values[-1]) and (name, value) not in _NATURAL_ENDS:
            side = "lower" if value == values[0] else "higher"
            yield f"The best {name}, {value:g}, is on the edge of the grid: a {side} one may do better."


def _trouble_notes(board: Board, outcomes: list[Outcome]) -> Iterator[str]:
    if board.was_cut_short:
        yield "time_limit ended the search early; this is the best setting so far."
    if board.errors:
        setting, error = min(board.errors.items())
        example = ", ".join(f"{name}={value:g}" for name, value in setting)
        yield f"{len(board.errors)} of the settings gave no model, such as {example}: {error}"
    if not all(outcome.converged for outcome in outcomes):
        yield "Some folds did not converge, so the held-out scores are approximate."
