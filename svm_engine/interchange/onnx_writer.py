"""Writes a whole model as plain ONNX operators.

ONNX's own SVM operators hold only float32, cannot take one-against-rest kernels, and break ties otherwise.
"""

import json
from typing import Any

import numpy as np

from svm_engine.interchange.onnx_classes import classify
from svm_engine.interchange.onnx_features import transformed
from svm_engine.interchange.onnx_graph import Graph, Value
from svm_engine.model.machines import Machines
from svm_engine.model.model import Model

_ROUNDING = {"float64": 1e-9, "float32": 1e-4}  # the most that cancellation may cost a kernel value


def to_onnx(model: Model, *, float32: bool = False) -> bytes:
    """The file's bytes. It computes in float64 unless told otherwise.

    Inputs: "X", or one for each column of a table. Outputs: "prediction", then "decision" unless it is a
    regression, then "probabilities" if the model has them.
    """
    graph = Graph(np.float32 if float32 else np.float64)
    values = _values(graph, model.machines, transformed(graph, model.transform))
    if model.report.task == "regress":
        graph.output("prediction", graph.Squeeze(values, [1]), graph.dtype)
    else:
        classify(graph, model, values)
    return graph.serialized({"classes": json.dumps(model.report.classes), "task": model.report.task})


def _values(graph: Graph, machines: Machines, rows: Value) -> Any:
    """Rows by machines."""
    if machines.slopes is not None:
        sums = graph.MatMul(rows, machines.slopes.T)
    elif len(machines.support):
        sums = graph.MatMul(_kernel_values(graph, machines, rows), machines.dual_coef.T)
    else:
        sums = graph.MatMul(graph.Gather(rows, [0], axis=1), np.zeros((1, len(machines.intercepts))))
    return graph.Add(sums, machines.intercepts)


def _kernel_values(graph: Graph, machines: Machines, rows: Value) -> Any:
    """Rows by support vectors."""
    kernel, vectors = machines.kernel, machines.vectors
    if vectors is None:
        return graph.Gather(rows, machines.support, axis=1)
    if kernel.name == "rbf":
        return graph.Exp(_rbf_exponents(graph, rows, graph.dense(vectors), kernel.gamma))
    products = graph.Add(graph.MatMul(rows, kernel.gamma * vectors.T), float(kernel.coef0))
    return graph.Tanh(products) if kernel.name == "sigmoid" else graph.Pow(products, float(kernel.degree))


def _rbf_exponents(graph: Graph, rows: Value, vectors: Any, gamma: float) -> Any:
    """−γ‖x − v‖²."""
    centre = np.median(vectors, axis=0)
    rows, vectors = graph.Sub(rows, centre), vectors - centre
    norms = gamma * (vectors**2).sum(axis=1)
    if norms.max() * np.finfo(graph.dtype).eps > _ROUNDING[graph.dtype.name]:
        differences = graph.Sub(graph.Unsqueeze(rows, [1]), vectors)
        return graph.Mul(graph.ReduceSumSquare(differences, axes=[2], keepdims=0), -gamma)
    # (x, ‖x‖², 1) · (2γv, −γ, −γ‖v‖²): one product, and no further pass over its large result.
    extended = graph.Pad(graph.Concat(rows, graph.ReduceSumSquare(rows, axes=[1]), axis=1), [0, 0, 0, 1], 1.0)
    return graph.MatMul(extended, np.vstack([2 * gamma * vectors.T, np.full(len(norms), -gamma), -norms]))
