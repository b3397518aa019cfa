"""The training options. They are only listed here: the server holds their defaults and checks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

from svm_cli.errors import InputError, quoted
from svm_cli.options import option

_model = partial(option, "Model")
_data = partial(option, "Preparing the data")
_tuning = partial(option, "Tuning and probabilities")
_solver = partial(option, "Solver")


@dataclass(frozen=True)
class TrainOptions:
    task: Annotated[str | None, _model("classify, regress or one_class. Inferred if left out.")] = None
    kernel: Annotated[str | None, _model("rbf, linear, poly, sigmoid or precomputed.")] = None
    C: Annotated[
        float | None, _model("The price of a training error; inf is the hard margin.", "-C", "--C")
    ] = None
    gamma: Annotated[str | None, _model("The kernel's coefficient: a number, scale or auto.")] = None
    degree: Annotated[int | None, _model("The polynomial kernel's degree.")] = None
    coef0: Annotated[float | None, _model("The constant of the polynomial and sigmoid kernels.")] = None
    epsilon: Annotated[float | None, _model("Regression errors up to this size are free.")] = None
    nu: Annotated[float | None, _model("In place of C: the largest share of margin errors.")] = None
    loss: Annotated[
        str | None, _model("hinge or epsilon_insensitive, or either with squared_ before it.")
    ] = None
    multiclass: Annotated[str | None, _model("ovo (one against one) or ovr (one against the rest).")] = None

    scale: Annotated[str | None, _data("auto, standard, minmax or none.")] = None
    polynomial_features: Annotated[int | None, _data("Add the features' products, up to this degree.")] = None
    class_weight: Annotated[
        list[str] | None, _data("LABEL=WEIGHT, once for each class to weigh, or balanced.", metavar="WEIGHT")
    ] = None

    tune: Annotated[
        bool | None, _tuning("Search for the best C and gamma by cross-validation.", "--tune")
    ] = None
    grid: Annotated[
        list[str] | None,
        _tuning(
            "Search exactly these values, as in C=1,10,100. Once for each option.", metavar="NAME=VALUES"
        ),
    ] = None
    cv: Annotated[
        int | None, _tuning("The number of folds. On its own it reports held-out scores.", metavar="FOLDS")
    ] = None
    scoring: Annotated[
        str | None, _tuning("accuracy, balanced_accuracy, f1, mcc, roc_auc or average_precision; r2 or mae.")
    ] = None
    probability: Annotated[bool | None, _tuning("Calibrate class probabilities.", "--probability")] = None
    threshold: Annotated[
        float | None, _tuning("Predict the second of two classes above this probability.")
    ] = None

    solver: Annotated[str | None, _solver("auto, smo, gd, newton or coordinate.")] = None
    tol: Annotated[float | None, _solver("How close to the optimum is close enough.")] = None
    learning_rate: Annotated[float | None, _solver("For gd: a fixed step.")] = None
    max_iter: Annotated[int | None, _solver("For gd: the most steps to take.")] = None
    time_limit: Annotated[float | None, _solver("Seconds after which the best model so far is kept.")] = None
    threads: Annotated[int | None, _solver("The most threads to use.")] = None
    device: Annotated[str | None, _solver("auto, cpu or cuda.")] = None
    seed: Annotated[int | None, _solver("Seeds every random choice.")] = None

    def given(self) -> dict[str, Any]:
        """The options that were set, as the SDK's keywords."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        if self.gamma is not None:
            with suppress(ValueError):
                options["gamma"] = float(self.gamma)
        if options.pop("grid", None):
            options["tune"] = _grid(self.grid or ())
        if self.class_weight:
            balanced = self.class_weight == ["balanced"]
            options["class_weight"] = "balanced" if balanced else dict(map(_class_weight, self.class_weight))
        return options


def _grid(axes: Iterable[str]) -> dict[str, list[float]]:
    grid: dict[str, list[float]] = {}
    for axis in axes:
        name, _, values = axis.partition("=")
        try:
            grid.setdefault(name.strip(), []).extend(map(float, values.split(",")))
        except ValueError:
            raise InputError(
                f"--grid takes NAME=NUMBERS, as in --grid C=1,10 --grid gamma=0.1,1, but got {quoted(axis)}."
            ) from None
    return grid


def _class_weight(text: str) -> tuple[str, float]:
    label, _, weight = text.rpartition("=")  # a label such as <=50K holds the sign too
    if label:
        with suppress(ValueError):
            return label, float(weight)
    raise InputError(f"--class-weight takes LABEL=WEIGHT, or balanced alone, but got {quoted(text)}.")
