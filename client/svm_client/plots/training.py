"""How a model was found: the scores of its search, and the fall of its objective."""

import math
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import Rectangle

from svm_client.plots import style
from svm_client.plots.subject import Subject
from svm_client.records import ModelInfo, Trial

_CURVE_POINTS = 1001  # a longer loss curve is thinned to this many
_ON_AXES_FIRST = "C", "nu", "gamma", "epsilon", "degree", "coef0"


def loss(ax: Axes, subject: Subject) -> None:
    info, curve = subject.info, subject.info.loss_curve
    assert curve is not None
    is_thinned = len(curve) >= _CURVE_POINTS and info.params.get("max_iter") != len(curve) - 1
    steps = np.linspace(0, 100, len(curve)) if is_thinned else np.arange(len(curve))
    ax.plot(steps, curve, color=style.BLUE, linewidth=2, label="objective")
    if info.objective is not None and info.duality_gap is not None and info.duality_gap < 0.9:
        floor = info.objective * (1 - info.duality_gap)
        ax.axhline(floor, label="the optimum is no lower than this", **style.MARGIN)
    if curve.max() > 30 * curve.min() > 0:
        ax.set_yscale("log")
    ax.grid(color=style.RULE, linewidth=0.6)
    gap = "" if info.duality_gap is None else f", duality gap {info.duality_gap:.1e}"
    style.finish(
        ax,
        subject,
        "% of the steps" if is_thinned else "step",
        "objective",
        f"ends at {style.number(curve[-1])}{gap}",
    )


def tuning(ax: Axes, subject: Subject) -> None:
    """A heat map of the first two options that vary. Each cell shows the best over any others."""
    info = subject.info
    scoring = info.params.get("scoring") or ("r2" if info.task == "regress" else "accuracy")
    varied = [name for name in _ON_AXES_FIRST if len(_values(info.trials, name)) > 1]
    ranked = _worst_first(info, scoring)
    summary = f"held-out {scoring} {style.score(ranked[-1].score)}"
    if len(varied) < 2:
        _profile(ax, ranked, "".join(varied))
        style.finish(ax, subject, "".join(varied), scoring, summary)
        return
    _heat_map(ax, ranked, varied[0], varied[1], scoring)
    summary += " (framed)"
    if varied[2:]:
        summary += f"; best over {', '.join(varied[2:])}"
    if len({len(trial.fold_scores) for trial in ranked}) > 1:
        summary += "; in brackets: dropped early"
    style.finish(ax, subject, varied[1], varied[0], summary)


def _worst_first(info: ModelInfo, scoring: str) -> list[Trial]:
    """The last is the model's own setting, whatever ties it."""

    def rank(trial: Trial) -> tuple[bool, int, float]:
        own = all(math.isclose(value, info.params.get(name, value)) for name, value in trial.params.items())
        return own, len(trial.fold_scores), -trial.score if scoring == "mae" else trial.score

    return sorted(info.trials, key=rank)


def _values(trials: Sequence[Trial], name: str) -> list[float]:
    return sorted({trial.params[name] for trial in trials if name in trial.params})


def _heat_map(ax: Axes, ranked: list[Trial], upward: str, across: str, scoring: str) -> None:
    rows, columns = _values(ranked, upward), _values(ranked, across)
    best = {
        (rows.index(trial.params[upward]), columns.index(trial.params[across])): trial for trial in ranked
    }
    scores, labels = np.full((len(rows), len(columns)), np.nan), {}
    for cell, trial in best.items():
        scores[cell], text = trial.score, style.score(trial.score)
        labels[cell] = f"({text})" if len(trial.fold_scores) < len(ranked[-1].fold_scores) else text
    # Hopeless settings would take up the whole range of colours.
    low, high = np.nanpercentile(scores, [0, 85] if scoring == "mae" else [15, 100])
    colours = "GnBu_r" if scoring == "mae" else "GnBu"
    ax.set_facecolor(style.BLANK)
    image = ax.imshow(scores, cmap=colours, vmin=low, vmax=high, aspect="auto", origin="lower")
    names = [[style.number(value) for value in values] for values in (columns, rows)]
    style.cells(ax, image, labels, names[0], names[1], scoring)
    row, column = next(cell for cell, trial in best.items() if trial is ranked[-1])
    frame = {"fill": False, "edgecolor": style.RED, "linewidth": 2.5, "clip_on": False, "zorder": 5}
    ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, **frame))  # type: ignore[arg-type]


def _profile(ax: Axes, ranked: list[Trial], name: str) -> None:
    """Scores along one option, or for the only setting."""
    trials = sorted(ranked, key=lambda trial: trial.params.get(name, 0))
    folds = np.array([(at, score) for at, trial in enumerate(trials) for score in trial.fold_scores])
    ax.scatter(folds[:, 0], folds[:, 1], s=18, color=style.GREY, alpha=0.6, linewidths=0, label="folds")
    ax.plot([trial.score for trial in trials], "o-", color=style.BLUE, linewidth=2, label="mean")
    if name:
        chosen = trials.index(ranked[-1]), ranked[-1].score
        ax.scatter(*chosen, s=200, facecolors="none", edgecolors=style.RED, linewidths=2, label="chosen")
    ax.set_xticks(range(len(trials)), [style.number(t.params[name]) if name else "" for t in trials])
    ax.grid(axis="y", color=style.RULE, linewidth=0.6)
