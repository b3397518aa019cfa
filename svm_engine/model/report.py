"""What a model says about itself. The fields are explained in svm.proto, under ModelInfo."""

from typing import Annotated, Any, Literal

from pydantic import Field

from svm_engine.model.columns import ColumnInfo
from svm_engine.record import Record

type Task = Literal["classify", "regress", "one_class"]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Trial(Record):
    params: dict[str, float]
    score: float
    fold_scores: list[float]


class Report(Record):
    task: Task
    classes: list[bool] | list[int] | list[float] | list[str] = []
    target: str = ""
    params: dict[str, Any]
    """The options as resolved, spelled as in the SDK."""
    n_rows: Count
    n_features: Count
    columns: list[ColumnInfo] = []
    n_support: Count
    converged: bool
    stop_reason: str
    duality_gap: float | None = None
    objective: float | None = None
    train_seconds: float = 0.0
    metrics: dict[str, float] = {}
    intercept: list[float] = []
    margin: list[float] = []
    loss_curve: list[float] = []
    rows_without_target: Count = 0
    trials: list[Trial] = []
    notes: list[str] = []
