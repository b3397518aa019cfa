"""Each feature beside its scikit-learn peer, on made-up rows, at one size and at ten times that size.

A feature counts its `train_seconds`, and an interface all that its caller waits.
"""

import argparse
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import scipy.sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from benchmarks import report, tables
from benchmarks.report import seconds, times
from benchmarks.service import start_server
from benchmarks.timing import MOST_RUNS, best_run, best_seconds_elsewhere
from svm_client import Client, DownloadedModel
from svm_client.estimators import SVMClassifier

PEER_SECONDS = 2.0  # or twice our own time, if that is more
PEER_SCRIPT = """
import sys, joblib, pandas, sklearn.pipeline, sklearn.preprocessing, sklearn.svm
file, saved = sys.argv[1:]
table = getattr(pandas, f"read_{file.rpartition('.')[2]}")(file)
model = sklearn.pipeline.make_pipeline(sklearn.preprocessing.StandardScaler(), sklearn.svm.SVC())
joblib.dump(model.fit(table.drop(columns="label"), table["label"]), saved)
"""
LOCAL_SCRIPT = """
import sys, numpy, svm_client
with svm_client.Client.local(sys.argv[1]) as client:
    client.train("first", numpy.eye(4), [0, 1, 0, 1])
"""

type Work = Callable[[], object]
type Data = dict[str, Any]
"""X, y, and perhaps sample_weight."""


class Corner(NamedTuple):
    rows: int
    """0 if it has no size."""
    measure: Callable[[Client, int, Path], tuple[float, Work]]
    """Given a number of rows and an empty folder: our seconds, and the peer's work, which can be pickled."""


def blobs(rows: int, features: int = 20, classes: int = 2, apart: float = 3.0) -> Data:
    """Normal clouds whose centres lie about `apart` standard deviations from each other."""
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    centres = random.normal(size=(classes, features)) * apart / math.sqrt(2 * features)
    return {"X": centres[y] + random.normal(size=(rows, features)), "y": y}


def amounts(rows: int) -> Data:
    X = blobs(rows)["X"]
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * np.random.default_rng(1).normal(size=rows)
    return {"X": X, "y": y / y.std()}


def words(rows: int, features: int = 5000, each: int = 50) -> Data:
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((rows, features), density=each / features, format="csr", rng=random)
    return {"X": X, "y": X @ random.normal(size=features) + random.normal(size=rows) > 0}


def weighted(rows: int) -> Data:
    return blobs(rows) | {"sample_weight": np.random.default_rng(1).uniform(0.1, 3, rows)}


def similarities(rows: int) -> Data:
    data = blobs(rows)
    return data | {"X": rbf_kernel(data["X"])}


def census(rows: int) -> Data:
    X = pd.DataFrame(tables.census(rows))
    return {"X": X, "y": ((X["number 0"] > 0) ^ (X["text 4"] == "level 0")).to_numpy()}


def scaled(model: Any) -> Any:
    return make_pipeline(StandardScaler(), model)


def feature(rows: int, make: Callable[[int], Data], peer: Any, **options: Any) -> Corner:
    def measure(client: Client, rows: int, _: Path) -> tuple[float, Work]:
        data = make(rows)
        X, y = data.pop("X"), data.pop("y")
        ours = min(client.train("corner", X, y, **data, **options).train_seconds for _ in range(MOST_RUNS))
        return ours, partial(peer.fit, X, y, **{f"svc__{name}": value for name, value in data.items()})

    return Corner(rows, measure)


def training(fit: Callable[[Client], Callable[..., object]]) -> Corner:
    def measure(client: Client, rows: int, _: Path) -> tuple[float, Work]:
        X, y = blobs(rows).values()
        return best_run(lambda: fit(client)(X, y)).seconds, partial(scaled(SVC()).fit, X, y)

    return Corner(1000, measure)


def trained(ours: Callable[[Client, Any], Work], theirs: Callable[[Any, Any], Work]) -> Corner:
    """Each side's work on the rows, once it has a model of them."""

    def measure(client: Client, rows: int, _: Path) -> tuple[float, Work]:
        X, y = blobs(rows).values()
        client.train("corner", X, y)
        return best_run(ours(client, X)).seconds, theirs(scaled(SVC()).fit(X, y), X)

    return Corner(1000, measure)


def first_prediction(load: Callable[[bytes], Any], file: bytes, X: Any) -> object:
    return load(file).predict(X[:1])


def save_durably(model: Any) -> None:
    with tempfile.TemporaryFile(buffering=0) as file:
        pickle.dump(model, file)
        os.fsync(file.fileno())


def python(*arguments: object) -> Work:
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def command_line(rows: int, features: int, form: str) -> Corner:
    def measure(client: Client, rows: int, folder: Path) -> tuple[float, Work]:
        (X, y), file = blobs(rows, features).values(), folder / f"rows.{form}"
        getattr(pd.DataFrame(X).add_prefix("x").assign(label=y), f"to_{form}")(file, index=False)
        ours = python("-m", "svm_cli", "train", "corner", file, "--server", client.address)
        return best_run(ours).seconds, python("-c", PEER_SCRIPT, file, folder / "model")

    return Corner(rows, measure)


def start_up(ours: Callable[[Client, Path], Work]) -> Corner:
    peer = python("-c", "import numpy, sklearn.svm; sklearn.svm.SVC().fit(numpy.eye(4), [0, 1, 0, 1])")
    return Corner(0, lambda client, _, folder: (best_run(ours(client, folder)).seconds, peer))


ENCODER = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), tables.NUMBERS),
    (OneHotEncoder(), list(tables.LEVELS)),
)
LINEAR = scaled(LinearSVC(loss="hinge"))
CORNERS = {
    "rbf": feature(150, blobs, scaled(SVC())),
    "unscaled": feature(150, blobs, SVC(), scale="none"),
    "poly": feature(500, blobs, scaled(SVC(kernel="poly")), kernel="poly"),
    "sigmoid": feature(500, blobs, scaled(SVC(kernel="sigmoid")), kernel="sigmoid"),
    "precomputed": feature(500, similarities, SVC(kernel="precomputed"), kernel="precomputed"),
    "linear": feature(500, blobs, LINEAR, kernel="linear"),
    "linear-smo": feature(500, blobs, scaled(SVC(kernel="linear")), kernel="linear", solver="smo"),
    "linear-svr": feature(500, amounts, scaled(LinearSVR(epsilon=0.1)), kernel="linear"),
    "gd": feature(500, blobs, scaled(SGDClassifier()), kernel="linear", solver="gd"),
    "kernel-gd": feature(500, blobs, scaled(SVC()), solver="gd"),
    "svr": feature(500, amounts, scaled(SVR())),
    "nu-svc": feature(500, blobs, scaled(NuSVC()), nu=0.5),
    "nu-svr": feature(500, amounts, scaled(NuSVR()), nu=0.5),
    "one-class": feature(500, blobs, scaled(OneClassSVM()), task="one_class"),
    "hard-margin": feature(500, blobs, scaled(SVC(C=1e9)), C=math.inf),
    "polynomial-features": feature(
        500, blobs, make_pipeline(PolynomialFeatures(2), LINEAR), kernel="linear", polynomial_features=2
    ),
    "weights": feature(500, weighted, scaled(SVC(class_weight="balanced")), class_weight="balanced"),
    "probabilities": feature(
        500, blobs, scaled(CalibratedClassifierCV(SVC(), ensemble=False)), probability=True
    ),
    "100-classes": feature(1000, partial(blobs, classes=100, apart=6), scaled(SVC())),
    "linear-100-classes": feature(1000, partial(blobs, classes=100, apart=6), LINEAR, kernel="linear"),
    "3-features": feature(500, partial(blobs, features=3), scaled(SVC())),
    "5000-features": feature(200, partial(blobs, features=5000), scaled(SVC())),
    "linear-5000-features": feature(200, partial(blobs, features=5000), LINEAR, kernel="linear"),
    "sparse": feature(500, words, SVC(), scale="none"),
    "linear-sparse": feature(500, words, LINEAR[-1], kernel="linear", scale="none"),
    "table": feature(500, census, make_pipeline(ENCODER, SVC())),
    "sdk-train": training(lambda client: partial(client.train, "corner")),
    "estimator-fit": training(lambda client: SVMClassifier(server=client.address).fit),
    "sdk-predict": trained(
        lambda client, X: partial(client.predict, "corner", X), lambda peer, X: partial(peer.predict, X)
    ),
    "downloaded-predict": trained(
        lambda client, X: partial(client.download("corner").predict, X),
        lambda peer, X: partial(peer.predict, X),
    ),
    "model-upload": trained(
        lambda client, _: partial(client.upload, "copy", client.download("corner")),
        lambda peer, _: partial(save_durably, peer),
    ),
    "model-load": trained(
        lambda client, X: partial(first_prediction, DownloadedModel, client.export("corner"), X),
        lambda peer, X: partial(first_prediction, pickle.loads, pickle.dumps(peer), X),
    ),
    "cli-csv": command_line(1000, 20, "csv"),
    "cli-wide-parquet": command_line(100, 5000, "parquet"),
    "cli-start": start_up(lambda client, _: python("-m", "svm_cli", "models", "--server", client.address)),
    "local-start": start_up(lambda _, folder: python("-c", LOCAL_SCRIPT, folder)),
}


def cells(corner: Corner, client: Client, rows: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        ours, work = corner.measure(client, rows, Path(folder))
        limit = max(PEER_SECONDS, 2 * ours)
        theirs = best_seconds_elsewhere(work, limit)
    mark, theirs = ("> ", limit) if theirs is None else ("", theirs)
    return {"Ours": seconds(ours), "Peer": mark + seconds(theirs), "Ratio": mark + times(theirs / ours)}


def row(name: str, client: Client) -> dict[str, str]:
    corner = CORNERS[name]
    small = cells(corner, client, corner.rows)
    large = cells(corner, client, 10 * corner.rows) if corner.rows else dict.fromkeys(small, "")
    print(name, *small.values(), *large.values(), sep="\t", file=sys.stderr)
    size = f"{corner.rows:,}" if corner.rows else ""
    return {"Case": name, "Rows": size, **small, **{f"{key}, 10x rows": large[key] for key in large}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CORNERS, metavar="CASE", help=", ".join(CORNERS))
    names = parser.parse_args().cases or CORNERS
    os.environ["PYTHONWARNINGS"] = "ignore:Liblinear failed to converge"  # it is credited with its time
    multiprocessing.set_forkserver_preload(list(sys.modules))  # so that each peer starts at once
    with start_server() as server:
        rows = [row(name, server.client) for name in names]
    print("In seconds; > marks a peer that was stopped.", report.table(rows), report.machine(), sep="\n\n")


if __name__ == "__main__":
    main()
