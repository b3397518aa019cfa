"""What a model knows of each column of its training table."""

from typing import Self

from pydantic import Field, model_validator

from svm_engine.data import Kind
from svm_engine.record import Record


class ColumnInfo(Record):
    """The fields are explained in svm.proto."""

    name: str
    kind: Kind
    treatment: str = ""
    missing: int = Field(default=0, ge=0, lt=2**31)
    levels: list[str] = []
    """Each becomes a column of 0 and 1. The empty one stands for a missing value."""
    fill: float | None = Field(default=None, allow_inf_nan=False)
    """An imported model has none, and so refuses a missing value."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.fill is not None and not self.is_numeric) or bool(self.levels) != (self.kind == "category"):
            raise ValueError("only a number or boolean has a fill, and just a category has levels")
        return self

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "boolean")


def encoded_names(columns: list[ColumnInfo]) -> list[str]:
    """A name for each column of the encoded matrix, and so for each of a linear model's coefficients."""
    return [
        name
        for column in columns
        for name in ([column.name] if column.is_numeric else [f"{column.name}={x}" for x in column.levels])
    ]
