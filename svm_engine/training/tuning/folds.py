"""Deals the rows into folds.

Without groups they are the folds of scikit-learn's StratifiedKFold, or KFold for a regression, with
shuffle=True and the seed as random_state, so that a score can be checked there.
"""

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Column
from svm_engine.errors import InvalidInputError
from svm_engine.training.examples import Examples
from svm_engine.training.options import Options
from svm_engine.training.tuning import scores

type Indices = NDArray[np.intp]

NEVER_HELD_OUT = -1
_FOLDS = 5
_PLACED_WITH_CARE = 2000  # of the largest groups; the rest are so many that dealing evens them out
_FEWEST_SAMPLED = 10  # rows of each class


def deal(examples: Examples, groups: Column | None, params: Options) -> Indices:
    """Each row's fold, from 0. Every fold trains on every class."""
    count, random = len(examples.targets), np.random.RandomState(params.seed)
    strata = examples.targets if examples.classes else np.zeros(count, np.intp)
    if groups is None:
        usual = int(np.bincount(strata).max()) if examples.classes else count // 2
        units, wanted = np.arange(count), _how_many(params.cv, usual, count, "rows")
        folds = _stratified(strata, wanted, random) if examples.classes else _plain(count, wanted, random)
    else:
        units = _numbered(groups, examples.origin)
        distinct = int(units.max()) + 1
        wanted = _how_many(params.cv, distinct, distinct, "groups")
        folds = _grouped(units, strata, wanted, random)[units]
    folds = _keeping_every_class(folds, strata, units)
    _check_scores(folds, examples, params.scoring or "")
    return folds


def sample(rows: Indices, examples: Examples, share: float, seed: int) -> Indices:
    """About this share of the rows of each class. A larger share holds the smaller one."""
    if share >= 1:
        return rows
    mixed = np.random.default_rng(seed).permutation(rows)
    classes = _members(examples.targets[mixed]) if examples.classes else [np.arange(len(rows))]
    firsts = [members[: max(_FEWEST_SAMPLED, round(share * len(members)))] for members in classes]
    return np.sort(mixed.take(np.concatenate(firsts)))


def _how_many(given: int | None, usual: int, most: int, what: str) -> int:
    wanted = given or max(2, min(_FOLDS, usual))
    if wanted > most:
        fix = f"Give at most {most}." if most > 1 else f"Cross-validation needs 2 {what} or more."
        raise InvalidInputError(f"options.cv: {most} {what} cannot make {wanted} folds. {fix}")
    return wanted


def _members(strata: Indices) -> list[Indices]:
    return np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1])


def _plain(count: int, wanted: int, random: np.random.RandomState) -> Indices:
    folds = np.empty(count, np.intp)
    folds[random.permutation(count)] = np.sort(np.arange(count) % wanted)
    return folds


def _stratified(strata: Indices, wanted: int, random: np.random.RandomState) -> Indices:
    folds, dealt = np.empty(len(strata), np.intp), 0
    for rows in sorted(_members(strata), key=lambda rows: rows[0]):
        folds[rows] = random.permutation(np.sort((dealt + np.arange(len(rows))) % wanted))
        dealt += len(rows)
    return folds


def _numbered(groups: Column, rows: Indices) -> Indices:
    groups = groups[rows]
    if (missing := groups == "" if groups.dtype.kind in "OUT" else np.isnan(groups)).any():
        raise InvalidInputError(
            f"groups: row {rows[missing.argmax()]} (counted from 0) has none. Give each row a group."
        )
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()])


def _grouped(units: Indices, strata: Indices, wanted: int, random: np.random.RandomState) -> Indices:
    """Each group's fold. Largest first, each goes where its classes are scarcest."""
    totals, members = np.bincount(strata), _members(units)
    mixed = random.permutation(len(members))
    order = mixed[np.argsort(-np.bincount(units)[mixed], kind="stable")]
    folds, filled = np.empty(len(members), np.intp), np.zeros((wanted, len(totals)))
    for group in order[:_PLACED_WITH_CARE]:
        shares = np.bincount(strata[members[group]], minlength=len(totals)) / totals
        folds[group] = (filled @ (shares + 1e-9)).argmin()  # a tie goes to the emptier fold
        filled[folds[group]] += shares
    rest, a_class = order[_PLACED_WITH_CARE:], np.empty(len(members), np.intp)
    a_class[units] = strata
    folds[rest[np.argsort(a_class[rest], kind="stable")]] = np.arange(len(rest))[::-1] % wanted
    return folds


def _keeping_every_class(folds: Indices, strata: Indices, units: Indices) -> Indices:
    """A class that lies in one fold alone is never held out, nor are the groups that it is in."""
    is_lone = np.array([np.ptp(folds[rows]) == 0 for rows in _members(strata)])
    if not is_lone.any():
        return folds
    held = ~np.isin(units, units[is_lone[strata]])
    if not held.any() or np.ptp(folds[held]) == 0:
        raise InvalidInputError(
            "options.cv: too few rows can be held out without losing their class. "
            "Cross-validation needs classes that are in two rows, and two groups, or more."
        )
    kept = np.full(len(folds), NEVER_HELD_OUT)
    kept[held] = np.unique(folds[held], return_inverse=True)[1]
    return kept


def _check_scores(folds: Indices, examples: Examples, scoring: str) -> None:
    held_out = (examples.targets[folds == fold] for fold in range(folds.max() + 1))
    if not any(scores.is_defined(scoring, targets) for targets in held_out):
        raise InvalidInputError(
            f'options.scoring: "{scoring}" needs a fold that holds two different targets, and none does. '
            f'Give a lower cv, or scoring="{"accuracy" if examples.classes else "mae"}".'
        )
