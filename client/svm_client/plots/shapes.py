"""Models that are narrow enough to draw whole: classes in a plane, and a curve with its tube."""

import numpy as np
lazy from matplotlib.axes import Axes

from svm_client.errors import InvalidInputError
from svm_client.plots import style
from svm_client.plots.margins import Margins, Marked
from svm_client.plots.subject import Floats, Subject

_GRID_LINES = 320
_CURVE_POINTS = 600
_PADDING = 0.08


def boundary(ax: Axes, subject: Subject) -> None:
    points, margins = subject.points, Margins(subject)
    grid = np.meshgrid(*(_span(values, _GRID_LINES) for values in points.T))
    _regions(ax, subject, margins, grid)
    marked: Marked | None
    if subject.info.task == "one_class":
        codes = subject.predicted_codes
        marked = margins.marked(-subject.decisions, "on or beyond the boundary")
    else:
        codes, marked = subject.true_codes, _margin_rows(subject, margins)
    for code, (label, colour) in enumerate(
        zip(style.class_names(subject), style.colours(subject), strict=True)
    ):
        style.dots(ax, points[codes == code], len(points), colour, label, code)
    if (codes < 0).any():
        style.dots(ax, points[codes < 0], len(points), style.GREY, "no known class")
    if marked:
        _rings(ax, points, marked)
    across, upward = subject.axis_names
    style.finish(ax, subject, across, upward, style.settings(subject.info))


def _regions(ax: Axes, subject: Subject, margins: Margins, grid: tuple[Floats, ...]) -> None:
    features = subject.features_at(np.column_stack([axis.ravel() for axis in grid]))
    decisions = subject.decide(features)
    leads, depths = _leads(decisions), None
    if subject.info.task == "classify" and margins.are_known:
        depths = margins.depths(features, decisions)
        if margins.is_voted and not margins.is_calibrated:
            leads = np.copysign(depths, leads)  # votes jump at the boundary, which would show the grid
    for code, colour in enumerate(style.colours(subject)):
        _area(ax, grid, leads[code], 0, colour, style.BOUNDARY)
        if depths is not None:
            _area(ax, grid, depths[code], 1, colour, style.margin_of(colour))
    ax.plot([], [], label="boundary", **style.BOUNDARY)
    if depths is not None:
        ax.plot([], [], label="margins", **style.MARGIN)


def _leads(decisions: Floats) -> Floats:
    """Classes by rows: how far each class is ahead of the best other one."""
    if decisions.ndim == 1:
        return np.array([-decisions, decisions])
    second, best = np.sort(decisions, axis=1)[:, -2:].T
    leads: Floats = np.where(best == decisions.T, best - second, decisions.T - best)
    return leads


def _area(
    ax: Axes, grid: tuple[Floats, ...], values: Floats, level: float, colour: str, line: style.Line
) -> None:
    """Tints where `values` pass `level`, and outlines that."""
    values = values.reshape(grid[0].shape)
    if values.max() > level:
        ax.contourf(*grid, values, [level, np.inf], colors=[colour], alpha=style.TINT)
    if values.min() < level < values.max():
        lines: style.Line = {f"{name}s": [value] for name, value in line.items()}
        ax.contour(*grid, values, [level], **lines)


def _margin_rows(subject: Subject, margins: Margins) -> Marked | None:
    if subject.truth is None or not margins.are_known:
        return None
    codes, depths = subject.true_codes, margins.depths(subject.features, subject.decisions)
    excess = np.where(codes < 0, -np.inf, 1 - depths[codes, np.arange(len(codes))])
    return margins.marked(excess, "on or past the margin")


def tube(ax: Axes, subject: Subject) -> None:
    points, margins = np.column_stack([subject.points, subject.true_values]), Margins(subject)
    along = _span(points[:, 0], _CURVE_POINTS)
    curve = subject.decide(subject.features_at(along[:, None]))
    style.dots(ax, points, len(points), style.BLUE, "rows")
    ax.plot(along, curve, label="prediction", zorder=4, **style.BOUNDARY)
    errors = np.abs(points[:, 1] - subject.decisions)
    if (epsilon := _epsilon(subject, margins, errors)) is not None:
        style.tube(ax, along, curve, epsilon)
        excess = (errors - epsilon) / (np.nanstd(points[:, 1]) or 1)
        _rings(ax, points, margins.marked(excess, "on or outside the tube"))
    ax.set_xlim(along[0], along[-1])
    style.finish(ax, subject, subject.axis_names[0], subject.target, style.settings(subject.info))


def _epsilon(subject: Subject, margins: Margins, errors: Floats) -> float | None:
    """ν-regression finds its own: the error that sets the support vectors apart from the other rows."""
    if "epsilon" in subject.info.params:
        return float(subject.info.params["epsilon"])
    if (support := margins.support(len(errors))) is None or not len(support):
        return None
    least = float(errors[support].min())
    is_training_data = not (np.delete(errors, support) > least + 0.01 * np.nanstd(subject.true_values)).any()
    return least if is_training_data else None


def _rings(ax: Axes, points: Floats, marked: Marked) -> None:
    style.rings(ax, points[marked.rows], len(points), f"{marked.label} ({len(marked.rows):,})")


def _span(values: Floats, count: int) -> Floats:
    """Even steps from a little below the values to a little above."""
    if np.isnan(values).all():
        raise InvalidInputError("X has a column without any values, which cannot be an axis")
    low, high = np.nanmin(values), np.nanmax(values)
    room = _PADDING * (high - low or abs(high) or 1)
    return np.linspace(low - room, high + room, count)
