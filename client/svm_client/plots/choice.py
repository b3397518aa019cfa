"""Which pictures a model has, and the figure that holds them."""

from collections.abc import Callable
from typing import Any, Literal

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from svm_api.codec.errors import quoted
from svm_client.client import Client
from svm_client.errors import InvalidInputError, SvmError
from svm_client.plots import answers, shapes, style, training
from svm_client.plots.subject import Subject

type Kind = Literal["boundary", "tube", "confusion", "predictions", "decisions", "tuning", "loss"]

_PANEL_INCHES = 6.0, 5.2
# How each is drawn, and what it needs.
_PICTURES: dict[Kind, tuple[Callable[[Axes, Subject], None], str]] = {
    "boundary": (shapes.boundary, "rows, and a classifier or one-class model of two numeric features"),
    "tube": (shapes.tube, "rows with their targets, and a regression on one numeric feature"),
    "confusion": (answers.confusion, "rows with their labels, and a classifier"),
    "predictions": (answers.predictions, "rows with their targets, and a regression"),
    "decisions": (answers.decisions, "rows, and a model of one or two classes"),
    "tuning": (training.tuning, "a model that was trained with tune or cv"),
    "loss": (training.loss, 'a model that was trained with solver="gd"'),
}


def draw(
    svm: Client, ref: str, X: Any = None, y: Any = None, *, kind: Kind | None = None, ax: Axes | None = None
) -> Figure:
    """Draws a model on rows X, whose true labels or values y are as for `train`.

    Without a `kind`, the picture that suits the model stands beside its tuning scores and its loss curve,
    where it has those. On your own `ax`, only the first of these is drawn.
    """
    subject = Subject(svm, ref, X, y)
    kinds = _chosen(subject, kind)
    panels = [ax] if ax else _panels(len(kinds))
    for panel, each in zip(panels, kinds, strict=False):
        style.prepare(panel)
        _PICTURES[each][0](panel, subject)
    figure = panels[0].get_figure(root=True)
    assert figure
    return figure


def _chosen(subject: Subject, kind: Kind | None) -> list[Kind]:
    of_rows, of_training = _of_rows(subject), _of_training(subject)
    if kind is None:
        if subject.features is not None and not of_rows:
            raise InvalidInputError(f"a picture of {subject.info.ref} needs the rows' true values; give y")
        if not of_rows + of_training:
            raise InvalidInputError(
                f"{subject.info.ref} has no tuning scores and no loss curve; give rows to draw it on"
            )
        return of_rows[:1] + of_training
    if kind not in _PICTURES:
        raise InvalidInputError(f"kind must be one of {', '.join(_PICTURES)}, not {quoted(kind)}")
    if kind not in of_rows + of_training:
        raise InvalidInputError(f'the picture "{kind}" needs {_PICTURES[kind][1]}')
    return [kind]


def _of_rows(subject: Subject) -> list[Kind]:
    """The most telling comes first."""
    if subject.features is None:
        return []
    task, has_truth = subject.info.task, subject.truth is not None
    possible: dict[Kind, bool] = {
        "boundary": task != "regress" and subject.dimensions == 2,
        "tube": task == "regress" and subject.dimensions == 1 and has_truth,
        "confusion": task != "regress" and has_truth,
        "predictions": task == "regress" and has_truth,
        "decisions": task != "regress" and len(subject.classes) == 2,
    }
    return [kind for kind, applies in possible.items() if applies]


def _of_training(subject: Subject) -> list[Kind]:
    possible: dict[Kind, bool] = {
        "tuning": bool(subject.info.trials),
        "loss": subject.info.loss_curve is not None,
    }
    return [kind for kind, applies in possible.items() if applies]


def _panels(count: int) -> list[Axes]:
    width, height = _PANEL_INCHES
    try:
        figure = Figure((width * count, height), dpi=150)
    except ImportError as error:
        raise SvmError(f"pictures need the matplotlib package installed: {error}") from error
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1)
    return list(figure.subplots(1, count, squeeze=False)[0])
