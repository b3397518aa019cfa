"""A downloaded model beside its ONNX forms in ONNX Runtime, and beside the same fit in scikit-learn.

python -m benchmarks.in_process [--data FOLDER] [--rows N] [--seconds S]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import datasets, onnx_peer, report
from benchmarks.onnx_peer import onnx_runtime, typical_seconds
from benchmarks.service import start_server
from svm_client import DownloadedModel
from svm_engine.interchange import to_onnx
from svm_engine.interchange.onnx_graph import Graph
from svm_engine.threads import usable_cores

BATCHES = 1, 2, 4, 8, 16, 33, 65, 100, 300, 1_000, 10_000
ROUNDS = 3
LEAST_AGREEMENT = 0.995

type Contender = Callable[[Any], tuple[float, Any]]
"""From rows to the seconds of a call, and its labels."""


def with_svm_operator(model: DownloadedModel) -> bytes:
    """The two-class model in the form that converters from scikit-learn write."""
    graph, transform, weights = Graph(np.float32), model.transform, model.dual_coef[0]
    order, ml = np.argsort(weights), {"domain": "ai.onnx.ml"}
    rows = graph.input("X", np.float32, transform.width)
    label = graph.SVMClassifier(
        graph.Scaler(rows, offset=transform.shift.tolist(), scale=transform.factor.tolist(), **ml),
        unused_outputs=1,
        classlabels_ints=model.report.classes,
        kernel_type="RBF",
        kernel_params=[model.report.params["gamma"], 0.0, 0.0],
        support_vectors=model.support_vectors[order].ravel().tolist(),
        vectors_per_class=[int((weights < 0).sum()), int((weights > 0).sum())],
        coefficients=(-weights[order]).tolist(),
        rho=(-model.intercept).tolist(),
        **ml,
    )
    graph.output("prediction", label, np.int64)
    return graph.serialized({})


def onnx_contenders(model: DownloadedModel, folder: Path, ask: Any, seconds: float) -> dict[str, Contender]:
    def contender(path: Path, threads: int) -> Contender:
        def run(rows: Any) -> tuple[float, Any]:
            reply = ask(model=str(path), inputs={"X": rows.tolist()}, threads=threads, seconds=seconds)
            time.sleep(0.05)  # its threads spin for a while after a call
            return reply["seconds"], reply["outputs"]["prediction"]

        return run

    forms = {"SVMClassifier": with_svm_operator(model), "our export": to_onnx(model.model, float32=True)}
    for name, data in forms.items():
        (folder / name).write_bytes(data)
    return {
        f"{name}, {threads} thread{'s' * (threads > 1)}": contender(folder / name, threads)
        for name in forms
        for threads in {1, usable_cores()}
    }


def in_this_process(predict: Callable[[Any], Any], seconds: float) -> Contender:
    return lambda rows: (typical_seconds(lambda: predict(rows), seconds), predict(rows))


def race(contenders: dict[str, Contender], rows: Any, expected: Any) -> dict[str, float]:
    """Each one's best round. They take turns, so that a busy moment does not fall on one alone."""
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            seconds, labels = contender(rows)
            if np.mean(expected == labels) < LEAST_AGREEMENT:
                raise SystemExit(f"{name} gives other labels.")
            best[name] = min(best[name], seconds)
    return best


def row_of(batch: int, seconds: dict[str, float]) -> dict[str, str]:
    ours, theirs = seconds.pop("ours"), seconds.pop("scikit-learn", None)
    form = min(seconds, key=seconds.__getitem__)
    row = {"Rows": f"{batch:,}", "Ours, µs": f"{ours * 1e6:,.1f}"}
    row |= {"ONNX Runtime, µs": f"{seconds[form] * 1e6:,.1f}", "Its best form": form}
    row["Ours is faster by"] = f"{seconds[form] / ours:.2f}x"
    if theirs:
        row |= {
            "scikit-learn, µs": f"{theirs * 1e6:,.1f}",
            "Faster than that by": report.times(theirs / ours),
        }
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=datasets.DEFAULT_FOLDER, help="the folder of magic.npz")
    parser.add_argument("--rows", type=int, help="train on only so many rows")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each contender, batch and round")
    arguments = parser.parse_args()
    if not onnx_peer.PYTHON.exists():
        raise SystemExit(f"This {onnx_peer.MISSING}.")
    split = datasets.load(arguments.data, "magic")
    X, y = split.X_train[: arguments.rows], split.y_train[: arguments.rows]
    pipeline = make_pipeline(StandardScaler(), SVC(C=10, cache_size=4000)).fit(X, y)
    with start_server() as server:
        model = server.client.download(server.client.train("magic", X, y, C=10, scale="standard").ref)

    table = []
    with tempfile.TemporaryDirectory() as folder, onnx_runtime() as ask:
        contenders = onnx_contenders(model, Path(folder), ask, arguments.seconds)
        contenders["ours"] = in_this_process(model.predict, arguments.seconds)
        slowest = {"scikit-learn": in_this_process(pipeline.predict, arguments.seconds)}
        for batch in BATCHES:
            rows = np.resize(split.X_test, (batch, X.shape[1]))
            racing = contenders | slowest if batch <= 1_000 else contenders
            table.append(row_of(batch, race(racing, rows, model.predict(rows))))
    counts = f"{model.report.n_support:,} support vectors (scikit-learn: {len(pipeline[-1].support_):,})"
    print(f"magic, {counts}. {report.machine()}\n\n{report.table(table)}")


if __name__ == "__main__":
    main()
