"""The look that the pictures share. Users' text passes through `plain` on its way into any of them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PathCollection
lazy from matplotlib.colors import to_hex, to_rgb
lazy from matplotlib.image import AxesImage

from svm_client.plots.subject import Floats, Subject
from svm_client.records import ModelInfo

type Line = dict[str, Any]

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"
_PALETTE = BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", RED, "#f0e442"
_MARKERS = "osD^v"
INK, GREY, RULE, BLANK = "#1f2933", "#6b7785", "#dde1e6", "#f1f2f4"
TINT = 0.11
BOUNDARY: Line = {"color": INK, "linewidth": 1.5, "linestyle": "solid"}
MARGIN: Line = {"color": GREY, "linewidth": 1.1, "linestyle": "dashed"}

_LONGEST_TEXT = 28
_MOST_IN_LEGEND = 30
_LEGEND_WIDTH = 82  # characters
_MOST_LINES = 40  # of cells that can each be named


def plain(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Text on one line, cut short, and never taken for a formula."""
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"


def score(value: float) -> str:
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else number(value)


def class_names(subject: Subject) -> list[str]:
    if subject.info.task == "one_class":
        return ["outliers", "inliers"]
    return [plain(f"{label:.15g}" if isinstance(label, float) else str(label)) for label in subject.classes]


def colours(subject: Subject) -> list[str]:
    count = len(subject.classes)
    if subject.info.task == "one_class":
        return [ORANGE, BLUE]
    if count <= len(_PALETTE):
        return list(_PALETTE[:count])
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0.03, 0.97, count))]


def margin_of(colour: str) -> Line:
    return MARGIN | {"color": tuple(0.8 * part for part in to_rgb(colour))}


def settings(info: ModelInfo) -> str:
    symbols = {"C": "C", "nu": "ν", "gamma": "γ", "degree": "degree", "epsilon": "ε"}
    parts = [f"{info.params['kernel']} kernel"]
    if degree := info.params.get("polynomial_features"):
        parts = [f"{parts[0]} on products to degree {degree}"]
    for name, symbol in symbols.items():
        if isinstance(value := info.params.get(name), int | float):
            parts.append("hard margin" if value == math.inf else f"{symbol} = {number(value)}")
    return ", ".join([*parts, *(["squared loss"] if "squared" in info.params.get("loss", "") else [])])


def prepare(ax: Axes) -> None:
    ax.spines[:].set_color(RULE)
    ax.tick_params(which="both", color=RULE, labelcolor=GREY, labelsize=9)
    ax.set_axisbelow(True)


def finish(ax: Axes, subject: Subject, across: str, upward: str, summary: str) -> None:
    """Adds the names of the axes, the title with a line below it, and the legend."""
    info = subject.info
    ax.set_xlabel(plain(across, 60), color=INK)
    ax.set_ylabel(plain(upward, 60), color=INK)
    title = info.ref if info.converged else f"{info.ref}, not converged ({info.stop_reason})"
    ax.set_title(title, loc="left", pad=21, color=INK, fontsize=12, fontweight="bold")
    below: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    ax.annotate(summary, (0, 1), (0, 7), color=GREY, fontsize=9, **below)
    _legend(ax)


def _legend(ax: Axes) -> None:
    # Matplotlib's own search would skip a class whose name starts with an underscore.
    artists = [each for each in (*ax.collections, *ax.patches, *ax.lines) if _is_named(each.get_label())]
    if 1 < len(artists) <= _MOST_IN_LEGEND:
        labels = [str(artist.get_label()) for artist in artists]
        columns = max((n for n in range(1, len(labels) + 1) if _width(labels, n) <= _LEGEND_WIDTH), default=1)
        look: dict[str, Any] = {"frameon": False, "fontsize": 9, "labelcolor": INK, "columnspacing": 1.4}
        look |= {"ncols": columns, "loc": "upper center", "bbox_to_anchor": (0.5, -0.11)}
        for handle in ax.legend(artists, labels, **look).legend_handles:
            if isinstance(handle, PathCollection):  # the dots of a crowd are too faint to look up
                handle.set(alpha=1, sizes=handle.get_sizes().clip(min=24))


def _width(labels: list[str], columns: int) -> int:
    """Of a legend, in characters."""
    return sum(7 + int(part.max()) for part in np.array_split(list(map(len, labels)), columns))


def _is_named(label: object) -> bool:
    return bool(label) and not str(label).startswith(("_child", "_nolegend"))


def dots(ax: Axes, points: Floats, total: int, colour: str, label: str, code: int = 0) -> None:
    """The more rows there are in `total`, the smaller and fainter."""
    marker, area = _MARKERS[code % len(_MARKERS)], _dot_area(total)
    look: dict[str, Any] = {"edgecolors": "white", "linewidths": area / 60, "alpha": min(1, 0.35 + area / 30)}
    area *= 0.8 if marker in "sD" else 1
    ax.scatter(points[:, 0], points[:, 1], s=area, color=colour, marker=marker, label=label, zorder=3, **look)


def rings(ax: Axes, points: Floats, total: int, label: str) -> None:
    area = _dot_area(total)
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.15 + area / 40}
    ax.scatter(
        points[:, 0], points[:, 1], s=3.2 * area, label=label, zorder=3, alpha=min(1, 0.3 + area / 30), **look
    )


def _dot_area(total: int) -> float:
    return min(30.0, max(3.0, 400 / math.sqrt(total)))


def tube(ax: Axes, along: Floats, middle: Floats, epsilon: float) -> None:
    label = f"tube, ±{number(epsilon)}"
    ax.fill_between(along, middle - epsilon, middle + epsilon, color=ORANGE, alpha=0.22, lw=0, label=label)
    for edge in middle - epsilon, middle + epsilon:
        ax.plot(along, edge, zorder=1, **margin_of(ORANGE))


def cells(
    ax: Axes,
    image: AxesImage,
    texts: Mapping[Any, str],
    columns: Sequence[str],
    rows: Sequence[str],
    meaning: str,
) -> None:
    """Names the columns, rows and colours of a grid, and writes in its cells where there is room."""
    step = math.ceil(max(len(columns), len(rows)) / _MOST_LINES)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = max(map(len, columns)) * len(columns) > 56
    ax.set_xticks(range(0, len(columns), step), columns[::step], **slant if is_crowded else {})
    ax.set_yticks(range(0, len(rows), step), rows[::step])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelcolor=INK)
    if step == 1:
        gaps: dict[str, Any] = {"colors": "white", "linewidths": 1.5}
        ax.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, **gaps)
        ax.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, **gaps)
    values, (low, high) = np.asarray(image.get_array()), image.get_clim()
    beyond = "min" if (values < low).any() else "max" if (values > high).any() else "neither"
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.03, aspect=30, extend=beyond)
    bar.set_label(meaning, color=GREY, fontsize=9)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelcolor=GREY, labelsize=8)
    size = min(11.0, 440 / (len(columns) * max(map(len, texts.values()))), 200 / len(rows))
    shades = image.to_rgba(values)[..., :3] @ [0.3, 0.6, 0.1]
    for (row, column), text in texts.items() if size >= 4 else ():
        colour = INK if shades[row, column] > 0.5 else "white"
        ax.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
