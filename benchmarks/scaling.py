"""Held-out scores of scale="auto" beside standardised and unscaled data, with default options.

    python -m benchmarks.scaling [--rows N] [SET ...]

The baselines are scaled here, by scikit-learn. Their regression targets are standardised too, or "auto"
would win on that alone.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import RepeatedKFold
from sklearn.preprocessing import StandardScaler

from benchmarks import report
from benchmarks.datasets import DEFAULT_FOLDER
from svm_cli.files.examples import Reading
from svm_cli.files.reader import read_for_training
from svm_engine.control import Control
from svm_engine.data import Dataset, shape_of, take_rows
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform
from svm_engine.training.train import train

ARRAYS = (
    *("adult", "magic", "skin", "w8a", "letter", "satimage", "fashion_mnist", "news20"),
    *("california", "abalone", "diamonds"),
)
TARGETS = {"adult.data": "15", "penguins.csv": "species", "penguins-raw.csv": "Species", "boston.csv": "MEDV"}
SETS = (*ARRAYS, "svmguide1", "heart_scale", *TARGETS)
FEW_ROWS, REPEATS = 1000, 10

type Part = tuple[Any, Any]
"""Features and targets."""


def splits(folder: Path, name: str) -> list[tuple[Part, Part]]:
    """The published split where there is one. Else a fifth is held out: of a small set, many in turn."""
    if name in ARRAYS:
        with np.load(folder / f"{name}.npz") as file:
            return [(_part(file, "train"), _part(file, "test"))]
    path = folder / "files" / name
    if name == "svmguide1":
        return [(_libsvm(path), _libsvm(path.with_suffix(".t")))]
    if name in TARGETS:
        examples = read_for_training(path, Reading(target=TARGETS[name]), labelled=True)
        whole: Part = examples.features, examples.targets
    else:
        whole = _libsvm(path)
    folds = list(RepeatedKFold(n_splits=5, n_repeats=REPEATS, random_state=0).split(whole[1]))
    folds = folds if len(whole[1]) < FEW_ROWS else folds[:1]
    return [(_take(whole, training), _take(whole, test)) for training, test in folds]


def _part(file: Any, part: str) -> Part:
    if (key := f"X_{part}") in file:
        return file[key], file[f"y_{part}"]
    arrays = file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]
    return sparse.csr_array(arrays, shape=tuple(file[f"{key}_shape"])), file[f"y_{part}"]


def _libsvm(path: Path) -> Part:
    features, targets = load_svmlight_file(path)
    return features.toarray(), targets.astype(np.int64)


def _take(part: Part, rows: Any) -> Part:
    return take_rows(part[0], rows), part[1][rows]


def _sample(part: Part, most: int) -> Part:
    return _take(part, np.sort(np.random.default_rng(0).permutation(len(part[1]))[:most]))


def score(training: Part, test: Part, scale: str) -> float:
    """Accuracy or R², in points."""
    (X, y), (X_test, y_test) = training, test
    is_regression = y.dtype.kind == "f"
    if scale != "auto" and isinstance(X, dict):
        encoding = fit_transform(X, np.ones(len(y)), Options(scale="none"), 1).transform
        X, X_test = encoding.apply(X), encoding.apply(X_test)
    if scale == "standard":
        scaler = StandardScaler(with_mean=not sparse.issparse(X)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    if scale != "auto" and is_regression:
        y, y_test = (y - y.mean()) / y.std(), (y_test - y.mean()) / y.std()
    options = Options(
        task="regress" if is_regression else "classify", scale="auto" if scale == "auto" else "none"
    )
    predicted = train(Dataset(X, y), options, Control()).predict(X_test)
    return 100 * float((r2_score if is_regression else accuracy_score)(y_test, predicted))


def measure(folder: Path, name: str, most_rows: int) -> dict[str, str]:
    parts = [(_sample(one, most_rows), _sample(other, most_rows)) for one, other in splits(folder, name)]
    auto, standard, unscaled = (
        np.mean([score(*split, scale) for split in parts]) for scale in ("auto", "standard", "none")
    )
    return {
        "Set": name,
        "Training rows": f"{shape_of(parts[0][0][0])[0]:,}",
        "Auto": f"{auto:.2f}",
        "Standardised": f"{standard:.2f}",
        "Unscaled": f"{unscaled:.2f}",
        "Auto less the better": f"{auto - max(standard, unscaled):+.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", choices=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of the sets")
    parser.add_argument("--rows", type=int, default=10**9, help="at most this many, to train and to test")
    arguments = parser.parse_args()
    print(report.table([measure(arguments.data, name, arguments.rows) for name in arguments.sets or SETS]))


if __name__ == "__main__":
    main()
