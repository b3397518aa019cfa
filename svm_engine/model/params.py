"""The options that a model records, and the checks that each passes on its own. svm.proto explains them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from svm_engine.record import Record

Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
NotNegative = Annotated[Finite, Field(ge=0)]


def must_be(description: str, **limits: Any) -> Any:
    return Field(default=None, description=description, **limits)


class Params(Record):
    """None stands for an option that was left out or, once they are resolved, that does not apply."""

    task: Literal["classify", "regress", "one_class"] | None = None
    solver: Literal["auto", "smo", "gd", "newton", "coordinate"] | None = None
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | None = None
    C: float | None = must_be("a number above 0, or infinity for the hard margin", gt=0)
    gamma: Positive | Literal["scale", "auto"] | None = must_be('a number above 0, "scale" or "auto"')
    degree: int | None = must_be("a whole number from 1 to 100", ge=1, le=100)
    coef0: Finite | None = must_be("a finite number")
    epsilon: NotNegative | None = must_be("a finite number, 0 or more")
    nu: float | None = must_be("above 0 and at most 1", gt=0, le=1)
    tol: Positive | None = must_be("a finite number above 0")
    loss: Literal["hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"] | None = (
        None
    )
    multiclass: Literal["ovo", "ovr"] | None = None
    scale: Literal["auto", "standard", "minmax", "none"] | None = None
    polynomial_features: int | None = must_be("a degree from 1 to 100", ge=1, le=100)
    class_weight: dict[str, NotNegative] | Literal["balanced"] | None = must_be(
        '"balanced", or a finite weight of 0 or more for each label'
    )
    learning_rate: Positive | None = must_be("a finite number above 0")
    max_iter: int | None = must_be("a whole number above 0", ge=1, lt=2**31)
    time_limit: Positive | None = must_be("a number of seconds above 0")
    threads: int | None = must_be("a whole number above 0", ge=1, lt=2**31)
    device: Literal["auto", "cpu", "cuda"] | None = None
    seed: int | None = must_be("a whole number, 0 or more", ge=0, lt=2**31)
    cv: int | None = must_be("a number of folds, 2 or more", ge=2, lt=2**31)
    scoring: (
        Literal["accuracy", "balanced_accuracy", "f1", "mcc", "roc_auc", "average_precision", "r2", "mae"]
        | None
    ) = None
    probability: bool | None = must_be("True or False")
    threshold: float | None = must_be("a probability above 0 and below 1", gt=0, lt=1)
    ignore: list[str] | None = must_be("a list of column names")
    categorical: list[str] | None = must_be("a list of column names")
