"""Rows together with what belongs to each: its target, weight and group."""

import re
from dataclasses import dataclass
from typing import Any, Self

from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_api.codec import Column, Features
from svm_api.codec.errors import quoted
from svm_client.errors import InvalidInputError
from svm_client.inputs.columns import as_column
from svm_client.inputs.features import as_features, count_rows, declared_categories, named_columns
from svm_client.inputs.parts import plan_parts, take_rows

_NUMERIC = re.compile(r"[-+$€£¥]?[\d.][\d.,e+\- %]*\Z")


@dataclass(frozen=True)
class Dataset:
    features: Features
    targets: Column | None
    target_name: str
    sample_weight: Column | None
    groups: Column | None
    numeric_categories: list[str]
    """Columns that X types as categories, but that the server would take for numbers."""

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Text in place of the values names a column of X, which is then no feature."""
        X, y = _split_off(X, y, "y")
        X, sample_weight = _split_off(X, sample_weight, "sample_weight")
        X, groups = _split_off(X, groups, "groups")
        features = as_features(X)
        rows = count_rows(features)
        target_name, y = _named(y, "y")
        weights = _per_row(sample_weight, "sample_weight", rows)
        if weights is not None and weights.dtype == object:
            raise InvalidInputError("sample_weight holds text; give a number for each row")
        targets, groups = _per_row(y, "y", rows), _per_row(groups, "groups", rows)
        return cls(features, targets, target_name, weights, groups, _numeric_categories(X, features))

    def parts(self) -> list[slice]:
        beside = [column for column in (self.targets, self.sample_weight, self.groups) if column is not None]
        return plan_parts(self.features, beside)

    def encode(self, rows: slice) -> pb.Dataset:
        message = pb.Dataset(features=codec.encode_features(take_rows(self.features, rows)))
        if self.targets is not None:
            message.targets.CopyFrom(codec.encode_column(self.targets[rows], self.target_name, compact=True))
        if self.sample_weight is not None:
            codec.fill_numbers(message, "sample_weight", self.sample_weight[rows].astype(float))
        if self.groups is not None:
            message.groups.CopyFrom(codec.encode_column(self.groups[rows], compact=True))
        return message


def _split_off(X: Any, name: Any, title: str) -> tuple[Any, Any]:
    if not isinstance(name, str):
        return X, name
    columns = dict(named_columns(X) or ())
    if name not in columns:
        raise InvalidInputError(
            f"{title} is {quoted(name)}, which is not a column of X; give a name or the values"
        )
    return columns, {name: columns.pop(name)}


def _numeric_categories(X: Any, features: Features) -> list[str]:
    """Only those: declaring the others would keep identifiers from being left out."""
    if not isinstance(features, dict):
        return []
    return [
        name
        for name in declared_categories(X)
        if any(_NUMERIC.match(str(level)) for level in set(features[name]))
    ]


def _named(y: Any, title: str) -> tuple[str, Any]:
    """The name and values of a series, or of a table of one column."""
    if y is None:
        return "", None
    if (columns := named_columns(y)) is None:
        name = getattr(y, "name", "")
        return name if isinstance(name, str) else "", y
    match list(columns):
        case [(name, values)]:
            return str(name), values
        case several:
            raise InvalidInputError(f"{title} has {len(several)} columns; give one")


def _per_row(values: Any, title: str, rows: int) -> Column | None:
    if values is None:
        return None
    column = as_column(_named(values, title)[1], title, labels=True)
    if len(column) != rows:
        raise InvalidInputError(f"{title} has {len(column)} values, but X has {rows} rows; give one for each")
    return column
