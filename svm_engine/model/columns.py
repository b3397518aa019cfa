"""What a model knows of each column of its training table."""

from typing import Literal

from svm_engine.record import Record


class ColumnInfo(Record):
    name: str
    kind: Literal["number"]
