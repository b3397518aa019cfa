"""A dataset once it is checked: what is to be learned, from which rows, and how much each counts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Column, Dataset, Features, shape_of, spelled, take_rows
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.model.report import Task
from svm_engine.training.options import Options

type Floats = NDArray[np.float64]

_HEAVIEST = 1e100  # so that sums of weighted squares cannot overflow
_SURELY_CLASSES = 10  # distinct whole numbers


@dataclass(frozen=True)
class Examples:
    task: Task
    features: Features
    targets: NDArray[Any]
    """Positions in `classes`, or target values."""
    weights: Floats
    """All above 0."""
    origin: NDArray[np.intp]
    """Each row's number in the dataset."""
    classes: list[Any]
    class_weights: Floats
    rows_without_target: int = 0
    is_indefinite: bool = False
    """Whether the features are a precomputed kernel with negative eigenvalues."""

    @cached_property
    def costs(self) -> Floats:
        """What each row's loss is multiplied by, beside C."""
        is_even = (self.class_weights == 1).all()
        return self.weights if is_even else self.weights * self.class_weights[self.targets]

    @cached_property
    def level_and_spread(self) -> tuple[float, float]:
        """The mean and standard deviation of a regression's targets."""
        if self.task != "regress":
            return 0.0, 1.0
        about_first = self.targets - self.targets[0]
        mean = self.mean(about_first)
        spread = math.sqrt(self.mean((about_first - mean) ** 2))
        if not math.isfinite(spread):
            raise InvalidInputError("targets: some are so large that their squares overflow. Rescale them.")
        return float(self.targets[0] + mean), spread or 1.0

    def mean(self, values: NDArray[Any]) -> float:
        """Of one value for each row, by their weights."""
        return float((values * self.weights).sum() / self.weights.sum())

    def largest_nu(self, multiclass: str | None) -> float:
        """Each side of a machine must hold ν / 2 of the weight of both."""
        totals = np.bincount(self.targets, self.costs)
        return float(
            2 * totals.min() / (totals.sum() if multiclass == "ovr" else totals.min() + totals.max())
        )

    def take(self, rows: NDArray[np.intp]) -> Self:
        features, targets = take_rows(self.features, rows), self.targets[rows]
        return replace(
            self, features=features, targets=targets, weights=self.weights[rows], origin=self.origin[rows]
        )


def examples_of(dataset: Dataset, options: Options) -> Examples:
    """The features are already in one of the engine's own forms."""
    features = dataset.features
    count, width = shape_of(features)
    if not count or not width:
        raise InvalidInputError(f"features: there are no {'columns' if count else 'rows'} to train on.")
    for name in "targets", "sample_weight", "groups":
        if (column := getattr(dataset, name)) is not None and len(column) != count:
            raise InvalidInputError(
                f"{name}: there are {len(column)} for {count} rows. Give one for each row."
            )
    weights = _weights(dataset.sample_weight, count)
    task = options.task or _infer_task(dataset.targets, options)
    if task == "one_class":
        targets, known = np.zeros(count), np.ones(count, bool)
    elif dataset.targets is None:
        raise InvalidInputError('targets: give one for each row, or ask for task="one_class".')
    else:
        targets, known = _known_targets(dataset.targets, task, may_be_missing=isinstance(features, dict))
    without_target = count - int(np.count_nonzero(known))
    weights = weights * known if without_target else weights
    if not weights.any():
        raise InvalidInputError("targets: no row has both a target and a sample_weight above 0.")
    examples = Examples(task, features, targets, weights, np.arange(count), [], np.empty(0), without_target)
    if task == "classify":
        return _with_classes(examples, options)
    return examples if weights.all() else examples.take(np.flatnonzero(weights))


def _weights(given: Floats | None, count: int) -> Floats:
    if given is None:
        return np.ones(count)
    if len(bad := np.flatnonzero(~(np.isfinite(given) & (given >= 0)))):
        raise InvalidInputError(
            f"sample_weight: row {bad[0]} (counted from 0) is {spelled(given[bad[0]])}. "
            "Give finite weights, 0 or more."
        )
    if given.max() > _HEAVIEST:
        raise InvalidInputError(
            f"sample_weight: row {given.argmax()} (counted from 0) is over {_HEAVIEST:g}. Rescale them."
        )
    return given.astype(np.float64)


def _infer_task(targets: Column | None, options: Options) -> Task:
    if options.epsilon is not None or "epsilon" in (options.loss or ""):
        return "regress"
    if targets is None or targets.dtype.kind not in "iuf" or options.loss or options.class_weight:
        return "classify"
    if targets.dtype.kind == "f":
        targets = targets[np.isfinite(targets)]
        if (targets != targets.round()).any():
            return "regress"
    counts = np.bincount(_number_labels(targets)[1])
    if len(counts) > _SURELY_CLASSES and counts.min() == 1:
        raise InvalidInputError(
            f"options.task: the targets are {len(counts)} different whole numbers, which may be classes or "
            'amounts. Say task="classify" or task="regress".'
        )
    return "classify"


def _known_targets(targets: Column, task: Task, *, may_be_missing: bool) -> tuple[Column, NDArray[np.bool]]:
    """The targets, and which are there. Only a table may leave some out."""
    if targets.dtype.kind in "OUT":
        if task == "regress":
            raise InvalidInputError(
                f"targets: regression needs numbers, not text such as {quoted(targets[0])}."
            )
        missing = targets == ""
        bad = missing & (not may_be_missing)
    else:
        targets = targets.astype(np.float64) if task == "regress" else targets
        missing = np.isnan(targets)
        bad = np.isinf(targets) | (missing & (not may_be_missing))
    if bad.any():
        row = bad.argmax()
        value = "empty" if targets.dtype.kind in "OUT" else spelled(targets[row])
        raise InvalidInputError(
            f"targets: row {row} (counted from 0) is {value}. Give it a value or leave it out."
        )
    return targets, ~missing


def _with_classes(examples: Examples, options: Options) -> Examples:
    """Numbers the classes. One without weight is left out, exactly as its rows are."""
    labels, codes = _number_labels(examples.targets)
    totals = np.bincount(codes, examples.weights)
    if options.class_weight == "balanced":
        class_weights = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
    else:
        class_weights = np.ones(len(labels))
        for text, weight in (options.class_weight or {}).items():
            class_weights[_find_label(labels, text)] = weight
    present = totals * class_weights > 0
    classes = [label for label, is_present in zip(labels, present, strict=True) if is_present]
    if len(classes) < 2:
        raise InvalidInputError(
            f"targets: classification needs two classes with weight, but there is only {quoted(classes)}. "
            'To find outliers among one class, ask for task="one_class".'
        )
    kept = examples.weights > 0
    if len(classes) < len(labels):
        codes, kept = (present.cumsum() - 1)[codes], kept & present[codes]
    examples = replace(examples, targets=codes, classes=classes, class_weights=class_weights[present])
    return examples if kept.all() else examples.take(np.flatnonzero(kept))


def _number_labels(column: Column) -> tuple[list[Any], NDArray[np.intp]]:
    if column.dtype.kind in "biu" and len(column) and column.min() >= 0 and column.max() <= len(column):
        small = column.astype(np.intp, copy=False)  # the usual labels, which need no sorting
        is_used = np.bincount(small) > 0
        return np.flatnonzero(is_used).astype(column.dtype).tolist(), (is_used.cumsum() - 1).take(small)
    if column.dtype.kind not in "OUT":
        distinct = np.unique(column)  # which takes all NaNs for one
        return distinct.tolist(), np.searchsorted(distinct, column)
    texts = column.tolist()
    labels = sorted(set(texts))  # far quicker than sorting them all
    positions = {label: at for at, label in enumerate(labels)}
    return labels, np.fromiter(map(positions.__getitem__, texts), np.intp, len(texts))


def _find_label(labels: list[Any], text: str) -> int:
    for at, label in enumerate(labels):
        if isinstance(label, str):
            if text == label:
                return at
        elif text.lower().removesuffix(".0") in (str(label).lower().removesuffix(".0"), str(label + 0)):
            return at
    raise InvalidInputError(
        f"options.class_weight: {quoted(text)} is not among the labels, {quoted(labels)}."
    )
