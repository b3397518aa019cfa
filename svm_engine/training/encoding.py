"""Fits a table's fills and levels to the training rows. A row of weight k counts as k rows."""

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Coded, Finding, Surveyed
from svm_engine.model.columns import ColumnInfo
from svm_engine.training.identifiers import MOST_LEVELS

type Floats = NDArray[np.float64]


def fit_columns(table: Surveyed, weights: Floats) -> list[ColumnInfo]:
    def fit(finding: Finding) -> ColumnInfo:
        if finding.kind == "ignored":
            return ColumnInfo(name=finding.name, kind="ignored", treatment=f"left out: {finding.reason}")
        return (_category if finding.kind == "category" else _number)(finding, table[finding.name], weights)

    return [fit(finding) for finding in table.findings]


def _number(finding: Finding, numbers: Floats, weights: Floats) -> ColumnInfo:
    present = ~np.isnan(numbers)
    missing = len(numbers) - int(np.count_nonzero(present))
    fill = _median(numbers[present], weights[present]) if missing else _median(numbers, weights)
    what = f"the median, {fill:g}" if finding.kind == "number" else f"the commoner value, {fill:g}"
    treatment = f"a missing value becomes {what}"
    return ColumnInfo(name=finding.name, kind=finding.kind, treatment=treatment, missing=missing, fill=fill)


def _median(numbers: Floats, weights: Floats) -> float:
    """The lower of two middle values: one that occurs, so that flags stay flags."""
    if not len(numbers):  # a fold may hold none of a column's values
        return 0.0
    if (weights == weights[0]).all():
        middle = (len(numbers) - 1) // 2
        return float(np.partition(numbers, middle)[middle])
    order = np.argsort(numbers)
    below = weights[order].cumsum()
    return float(numbers[order[np.searchsorted(below, below[-1] * (0.5 - 1e-12))]])


def _category(finding: Finding, texts: Coded, weights: Floats) -> ColumnInfo:
    totals = np.bincount(texts.codes, weights)
    seen = {texts.distinct[code]: totals[code] for code in np.flatnonzero(totals)}
    levels = sorted(sorted(seen, key=lambda level: (-seen[level], level))[:MOST_LEVELS])
    missing = int(np.count_nonzero(texts.codes == texts.distinct.index(""))) if "" in seen else 0
    which = f"each of its {len(levels)}" if len(levels) == len(seen) else f"the {len(levels)} commonest"
    treatment = f"one-hot, for {which} levels" + ("; a missing value is one of them" if "" in levels else "")
    return ColumnInfo(name=finding.name, kind="category", treatment=treatment, missing=missing, levels=levels)
