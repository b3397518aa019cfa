"""What a model says about itself. The fields are explained in svm.proto, under ModelInfo."""

from typing import Any, Literal

from svm_engine.model.columns import ColumnInfo
from svm_engine.record import Record

type Task = Literal["classify", "regress", "one_class"]


class Report(Record):
    task: Task
    classes: list[bool] | list[int] | list[float] | list[str] = []
    target: str = ""
    params: dict[str, Any]
    """The options as resolved, spelled as in the SDK."""
    n_rows: int
    n_features: int
    columns: list[ColumnInfo] = []
    n_support: int
    converged: bool
    stop_reason: str
    duality_gap: float | None = None
    objective: float | None = None
    train_seconds: float = 0.0
    metrics: dict[str, float] = {}
    intercept: list[float] = []
    margin: list[float] = []
    loss_curve: list[float] = []
