"""A model's transform as ONNX operators: from the caller's inputs to what the machines see."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from svm_engine.interchange.onnx_graph import Graph, Value
from svm_engine.model.columns import ColumnInfo
from svm_engine.model.transform import Transform


def transformed(graph: Graph, transform: Transform) -> Value:
    rows: Value
    if transform.columns:
        used = [column for column in transform.columns if column.kind != "ignored"]
        rows = graph.Concat(*(_encoded(graph, column) for column in used), axis=1)
    else:
        rows = graph.input("X", graph.dtype, transform.width)
    if transform.degree > 1:
        powers = range(2, transform.degree + 1)
        rows = graph.Concat(rows, *(_products(graph, rows, transform.width, n) for n in powers), axis=1)
    if transform.shift is not None:
        rows = graph.Mul(graph.Sub(rows, transform.shift), transform.factor)
    return rows


def _encoded(graph: Graph, column: ColumnInfo) -> Any:
    """A missing value is NaN, or the empty text."""
    if column.kind == "category":
        cells, places = graph.input(column.name, object), list(range(len(column.levels)))
        found = graph.LabelEncoder(
            cells, keys_strings=column.levels, values_int64s=places, default_int64=-1, domain="ai.onnx.ml"
        )
        return graph.cast(graph.Equal(graph.Unsqueeze(found, [1]), places))
    cells = graph.input(column.name, graph.dtype)
    if column.fill is not None:  # IsNaN is not in every runtime for float64; only NaN differs from itself
        cells = graph.Where(graph.Equal(cells, cells), cells, column.fill)
    return graph.Unsqueeze(cells, [1])


def _products(graph: Graph, rows: Value, width: int, degree: int) -> Any:
    """Those of exactly this degree."""
    factors = np.array(list(combinations_with_replacement(range(width), degree))).T
    product = graph.Gather(rows, factors[0], axis=1)
    for columns in factors[1:]:
        product = graph.Mul(product, graph.Gather(rows, columns, axis=1))
    return product
