"""The problem of each of a model's machines."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from svm_engine.solvers.problem import Indices, Problem
from svm_engine.training import formulations
from svm_engine.training.examples import Examples
from svm_engine.training.options import Options


class Problems:
    """They are built as they are needed, on the thread that solves them."""

    def __init__(self, examples: Examples, params: Options, unit: float) -> None:
        """The solvers see a regression target as (y − level) / unit."""
        self._examples, self._params, self._unit = examples, params, unit
        self._rows, classes = np.arange(len(examples.targets)), len(examples.classes)
        self._sides: list[tuple[list[Indices], int]] = []
        """For each classifier, its rows in parts, and its positive class."""
        self.largest = len(self._rows)
        """The most rows that one has."""
        if classes > 2 and params.multiclass != "ovr":
            members = [np.flatnonzero(examples.targets == code) for code in range(classes)]
            pairs = itertools.combinations(range(classes), 2)
            self._sides = [([members[first], members[second]], second) for first, second in pairs]
            self.largest = sum(sorted(map(len, members))[-2:])
        else:
            self._sides = [([self._rows], positive) for positive in range(classes == 2, classes)]
        self.count = len(self._sides) or 1

    def of(self, machines: Sequence[int], C: float) -> list[Problem]:
        params, rows, costs = self._params, self._rows, self._examples.costs
        if self._examples.task == "one_class":
            return [formulations.one_class(rows, costs, params.nu or 0.0)]
        if self._examples.task == "classify":
            return self._classifiers([self._sides[machine] for machine in machines], C)
        targets = (self._examples.targets - self._examples.level_and_spread[0]) / self._unit
        if params.nu:
            return [formulations.nu_regression(rows, targets, costs, C, params.nu)]
        epsilon = (params.epsilon or 0.0) / self._unit
        return [formulations.regression(rows, targets, costs, C, epsilon, squared=params.has_squared_loss)]

    def _classifiers(self, sides: list[tuple[list[Indices], int]], C: float) -> list[Problem]:
        """Side by side in the same arrays, as there can be thousands of a few rows each."""
        params, sizes = self._params, [sum(map(len, parts)) for parts, _ in sides]
        rows = np.concatenate([part for parts, _ in sides for part in parts])
        is_positive = self._examples.targets[rows] == np.repeat([positive for _, positive in sides], sizes)
        signs, costs = 2.0 * is_positive - 1, self._examples.costs[rows]
        spans = list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(sizes, initial=0))))
        if params.nu or math.inf == C:
            return [formulations.nearest_hulls(rows[s], signs[s], costs[s], params.nu) for s in spans]
        p = formulations.classification(rows, signs, costs, C, squared=params.has_squared_loss)
        return [Problem(rows[s], signs[s], p.lower[s], p.upper[s], p.ridge[s], p.start[s]) for s in spans]
