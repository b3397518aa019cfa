"""The training options, listed for editors and type checkers. The server holds their defaults and checks."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict


class Options(TypedDict, total=False):
    """An option that is left out, or None, takes its default."""

    task: str | None
    solver: str | None
    kernel: str | None
    C: float | None
    gamma: float | Literal["scale", "auto"] | None
    degree: int | None
    coef0: float | None
    epsilon: float | None
    nu: float | None
    tol: float | None
    loss: str | None
    multiclass: str | None
    scale: str | None
    polynomial_features: int | None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None
    learning_rate: float | None
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    device: str | None
    seed: int | None
    tune: bool | Mapping[str, Iterable[float]] | None
    cv: int | None
    scoring: str | None
    probability: bool | None
    threshold: float | None
    ignore: Iterable[str] | None
    categorical: Iterable[str] | None
