"""Runs settings on folds, and keeps the score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from svm_engine.control import Control
from svm_engine.model.report import Trial
from svm_engine.training.tuning.pieces import Outcome, Piece, Study, run_piece
from svm_engine.training.tuning.rules import Setting
from svm_engine.training.tuning.scores import merit

_TIE = 1e-12


class Board:
    """The outcomes from training on one share of each fold's rows."""

    def __init__(self, study: Study, share: float = 1.0) -> None:
        self.study, self.share = study, share
        self.outcomes: dict[Setting, dict[int, Outcome]] = {}
        """By fold."""
        self.errors: dict[Setting, str] = {}
        self.was_cut_short = False

    def run(self, settings: Iterable[Setting], folds: Iterable[int], control: Control) -> None:
        """Fold by fold, so that a time limit finds the settings on equal terms. Nothing is run twice."""
        pieces = [
            Piece(fold, path, self.share)
            for fold in folds
            for path in _paths(
                s for s in settings if fold not in self.outcomes.get(s, ()) and s not in self.errors
            )
        ]
        results = control.spread(run_piece, self.study, pieces, control) if pieces else []
        for piece, outcomes in zip(pieces, results, strict=True):
            self.was_cut_short |= len(outcomes) < len(piece.settings)
            for setting, outcome in zip(piece.settings, outcomes, strict=False):
                if outcome.error:
                    self.errors.setdefault(setting, outcome.error)
                else:
                    self.outcomes.setdefault(setting, {})[piece.fold] = outcome

    def fold_scores(self, setting: Setting) -> dict[int, float]:
        """Empty for a setting that failed on any fold."""
        outcomes, name = {} if setting in self.errors else self.outcomes.get(setting, {}), self.study.scoring
        return {fold: each.scores[name] for fold, each in sorted(outcomes.items()) if name in each.scores}

    def lead(self, setting: Setting, other: Setting) -> float:
        """By how much the first is better, on the folds that both were tried on."""
        own, theirs = self.fold_scores(setting), self.fold_scores(other)
        differences = [own[fold] - theirs[fold] for fold in own if fold in theirs]
        return merit(self.study.scoring, fmean(differences or [0.0]))

    def best(self, settings: Sequence[Setting]) -> Setting | None:
        """The first of equals; None if none has a score."""
        champion = None
        for setting in filter(self.fold_scores, settings):
            if champion is None or self.lead(setting, champion) > _TIE:
                champion = setting
        return champion

    def trials(self) -> dict[Setting, Trial]:
        return {
            setting: Trial(params=dict(setting), score=fmean(scores), fold_scores=scores)
            for setting in self.outcomes
            if (scores := list(self.fold_scores(setting).values()))
        }


def _paths(settings: Iterable[Setting]) -> list[tuple[Setting, ...]]:
    """Gathers those that differ only in C. The middle ones come first, as the best is likeliest there."""
    paths = defaultdict(list)
    for setting in sorted(settings):
        paths[tuple(pair for pair in setting if pair[0] != "C")].append(setting)
    ordered = sorted(enumerate(sorted(paths)), key=lambda each: abs(each[0] - len(paths) // 2))
    return [tuple(paths[rest]) for _, rest in ordered]
