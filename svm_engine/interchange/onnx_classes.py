"""Voting and calibration as ONNX operators: from the machines' values to labels and probabilities."""

from typing import Any

import numpy as np

from svm_engine.interchange.onnx_graph import Graph, Value
from svm_engine.interchange.pairs import pairs_of
from svm_engine.model.calibration import Calibration
from svm_engine.model.model import Model

_SURE = {"float64": 300.0, "float32": 75.0}  # log-odds whose exponentials can still be added up


def classify(graph: Graph, model: Model, values: Value) -> None:
    """Adds the outputs. `values` is rows by machines."""
    classes, calibration = model.report.classes or [-1, 1], model.calibration
    labels = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
    if calibration:
        values = graph.Add(graph.Mul(values, calibration.gains), calibration.offsets)
    if len(classes) == 2:
        decisions, probabilities = _of_two(graph, values, calibration)
        chosen, width = graph.cast(graph.Greater(decisions, 0.0), np.int64), []
    else:
        decisions, probabilities = _of_many(graph, values, model)
        chosen, width = graph.ArgMax(decisions, axis=1, keepdims=0), [len(classes)]
    graph.output("prediction", graph.Gather(graph.exact(labels), chosen), labels.dtype)
    graph.output("decision", decisions, graph.dtype, *width)
    if probabilities:
        graph.output("probabilities", probabilities, graph.dtype, len(classes))


def _of_two(graph: Graph, values: Value, calibration: Calibration | None) -> tuple[Value, Value | None]:
    decisions = graph.Squeeze(values, [1])
    if calibration is None:
        return decisions, None
    shift = calibration.shifts[1] - calibration.shifts[0]
    return graph.Add(decisions, shift), graph.Softmax(graph.Mul(values, [0.0, 1.0]))


def _of_many(graph: Graph, values: Value, model: Model) -> tuple[Value, Value | None]:
    classes, calibration = len(model.report.classes), model.calibration
    sides = np.eye(classes)[pairs_of(classes)] if model.report.params["multiclass"] == "ovo" else None
    if calibration is None:
        return values if sides is None else _votes(graph, values, *sides), None
    scores = graph.Add(graph.Mul(_coupled(graph, values, sides), calibration.sharpness), calibration.biases)
    return graph.Add(graph.LogSoftmax(scores), calibration.shifts), graph.Softmax(scores)


def _votes(graph: Graph, values: Value, firsts: Any, seconds: Any) -> Any:
    """As `count_votes`: each pair votes for its first class, or for its second if its value is positive."""
    moves = graph.constant(seconds - firsts)
    votes = graph.Add(graph.MatMul(graph.cast(graph.Greater(values, 0.0)), moves), firsts.sum(axis=0))
    sums = graph.MatMul(values, moves)
    return graph.Add(votes, graph.Div(sums, graph.Mul(graph.Add(graph.Abs(sums), 1.0), 3.0)))


def _coupled(graph: Graph, odds: Value, sides: Any) -> Any:
    """As `calibration.coupled`."""
    sure = _SURE[graph.dtype.name]
    odds = graph.Clip(odds, -sure, sure)
    against = graph.Exp(graph.Neg(odds))
    if sides is not None:
        against = graph.Add(graph.MatMul(against, sides[1]), graph.MatMul(graph.Exp(odds), sides[0]))
    return graph.Neg(graph.Log(graph.Add(against, 1.0)))
