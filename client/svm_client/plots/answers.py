"""Models of any width, seen through their answers."""

import numpy as np
lazy from matplotlib.axes import Axes

from svm_client.plots import style
from svm_client.plots.subject import Subject

_BINS = 40


def confusion(ax: Axes, subject: Subject) -> None:
    """Rows of a class that the model never saw get a line of their own. Those without a label get none."""
    truth, names = subject.truth, style.class_names(subject)
    assert truth is not None
    labelled = truth != "" if truth.dtype == object else ~np.isnan(truth)
    counts = np.zeros((len(names) + 1, len(names)), int)
    np.add.at(counts, (subject.true_codes[labelled], subject.predicted_codes[labelled]), 1)
    counts = counts if counts[-1].any() else counts[:-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    cells = {cell: f"{count:,}" for cell, count in np.ndenumerate(counts) if count}
    style.cells(ax, image, cells, names, [*names, "(other)"][: len(counts)], "share of the true class")
    summary = f"accuracy {counts.trace() / counts.sum():.1%} on {counts.sum():,} rows"
    style.finish(ax, subject, "predicted", "true", summary)


def predictions(ax: Axes, subject: Subject) -> None:
    points = np.column_stack([subject.true_values, subject.decisions])
    points = points[~np.isnan(points[:, 0])]
    ends = np.array([points.min(), points.max()])
    style.dots(ax, points, len(points), style.BLUE, "rows")
    ax.plot(ends, ends, label="no error", **style.BOUNDARY)
    if epsilon := subject.info.params.get("epsilon"):
        style.tube(ax, ends, ends, epsilon)
    errors, variance = points[:, 1] - points[:, 0], points[:, 0].var()
    r2 = f"R² {1 - np.mean(errors**2) / variance:.3f}, " if variance else ""
    summary = f"{r2}mean absolute error {style.number(np.abs(errors).mean())} on {len(points):,} rows"
    style.finish(ax, subject, f"true {subject.target}", f"predicted {subject.target}", summary)


def decisions(ax: Axes, subject: Subject) -> None:
    """By true class or, where that is not given, by predicted class."""
    values = subject.decisions
    codes = subject.predicted_codes if subject.truth is None else subject.true_codes
    step = np.ptp(values) / _BINS or 1.0
    edges = step * np.arange(np.floor(values.min() / step) - 1, np.ceil(values.max() / step) + 2)
    for code, (name, colour) in enumerate(
        zip(style.class_names(subject), style.colours(subject), strict=True)
    ):
        counts = np.histogram(values[codes == code], edges)[0]
        ax.stairs(counts, edges, fill=True, color=colour, alpha=0.65, label=f"{name} ({counts.sum():,})")
    ax.axvline(0, label="boundary", **style.BOUNDARY)
    style.finish(ax, subject, "decision value", "rows", style.settings(subject.info))
