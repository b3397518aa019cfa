"""The automatic search: a wide survey on few rows, then a climb from its best setting on ever more of them.

Settings race fold by fold, and those that fall behind are dropped. All decisions rest on scores and row
counts, never on times, so the result is the same on any machine.
"""

import math
from statistics import fmean

import numpy as np

from svm_engine.control import Control
from svm_engine.training.tuning.board import Board
from svm_engine.training.tuning.lattice import Lattice
from svm_engine.training.tuning.pieces import Study
from svm_engine.training.tuning.rules import Setting

_GROWTH = 4  # from one sample to the next
_FEWEST_ROWS = 600  # in a sample
_FEWEST_OF_A_CLASS = 30
_DECISIVE_ROWS = 6000  # held-out rows that tell two settings apart well enough
_FEW_ROWS = 200  # held-out rows, on which the leader of a large field is mostly lucky
_FOLDS_ON_A_SAMPLE = 2
_WORTH_A_STEP = 0.1  # of the noise: the gain for which the climb goes on


def explore(study: Study, lattice: Lattice, control: Control) -> tuple[Setting | None, list[Board]]:
    """The best setting, and the boards from the smallest sample to all the rows."""
    best, boards = None, []
    for share in _shares(study):
        boards.append(board := Board(study, share))
        field = [best, *lattice.neighbours(best)] if best else lattice.survey()
        step = control.part(share / _GROWTH if best else 0.0, share)
        best = _climb(board, lattice, field, step.part(0.0, 0.8)) or best
        if board.was_cut_short:
            break
        if best and share == 1:
            board.run([best], range(study.fold_count), step.part(0.8, 1.0))
    return best, boards


def _shares(study: Study) -> list[float]:
    """A sample is safe if it has rows enough, of the rare classes too."""
    rows = len(study.folds) * (1 - 1 / max(2, study.fold_count))
    room = rows / _FEWEST_ROWS
    if study.examples.classes:
        counts = np.sort(np.bincount(study.examples.targets))
        room = min(room, counts[(len(counts) - 1) // 2] * rows / len(study.folds) / _FEWEST_OF_A_CLASS)
    return [float(_GROWTH) ** -step for step in range(max(0, int(math.log(room, _GROWTH))), -1, -1)]


def _climb(board: Board, lattice: Lattice, field: list[Setting], control: Control) -> Setting | None:
    race, best = _Race(board), None
    while True:
        earlier, best = best, race.run(field, control.part(0.0, 0.5))
        if best is None or board.was_cut_short:
            return best or earlier
        if best == (earlier or field[0]) and all(map(race.has_seen, lattice.neighbours(best))):
            return best
        if earlier and board.lead(best, earlier) < _WORTH_A_STEP * race.noise(best):
            return best
        field = [best, *(each for each in lattice.neighbours(best) if not race.has_seen(each))]
        control = control.part(0.5, 1.0)


class _Race:
    def __init__(self, board: Board) -> None:
        self._board, study = board, board.study
        self._rows_per_fold = _telling_rows(study) / study.fold_count
        most = study.fold_count if board.share == 1 else max(1, min(_FOLDS_ON_A_SAMPLE, study.fold_count - 1))
        self._folds = min(most, math.ceil(_DECISIVE_ROWS / self._rows_per_fold))

    def has_seen(self, setting: Setting) -> bool:
        return setting in self._board.outcomes or setting in self._board.errors

    def run(self, field: list[Setting], control: Control) -> Setting | None:
        board = self._board
        for fold in range(self._folds):
            board.run(field, [fold], control.part(fold / self._folds, (fold + 1) / self._folds))
            if board.was_cut_short:
                break
            if leader := board.best(field):
                field = self._contenders(field, leader, fold + 1)
        return board.best(field)

    def noise(self, leader: Setting, folds: int | None = None) -> float:
        """About the standard error of the difference between two good settings."""
        rows = self._rows_per_fold * (folds or self._folds)
        score = fmean(self._board.fold_scores(leader).values())
        if self._board.study.scoring == "mae":
            return score / math.sqrt(rows)
        if self._board.study.scoring == "r2":
            return 2 * (1 - score) / math.sqrt(rows)
        return math.sqrt((max(0.0, 1 - score) + 4 / rows) / rows)

    def _contenders(self, field: list[Setting], leader: Setting, folds: int) -> list[Setting]:
        """The fewer rows have been seen, the more settings go on."""
        behind = {each: self._board.lead(leader, each) for each in field if self._board.fold_scores(each)}
        seen = folds * self._rows_per_fold
        margin = self.noise(leader, folds) * (2 if seen < _FEW_ROWS else 1)
        closest = sorted(behind, key=behind.__getitem__)[: max(2, round(_DECISIVE_ROWS / seen))]
        return [each for each in field if each in closest and behind[each] <= margin]


def _telling_rows(study: Study) -> float:
    """Scores other than accuracy rest on the rare classes, so they are as noisy as those are small."""
    if not study.examples.classes or study.scoring == "accuracy":
        return len(study.folds)
    counts = np.bincount(study.examples.targets)
    return float(len(counts) ** 2 / (1 / counts).sum())
