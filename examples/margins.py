"""Two species of iris: the hard margin, against soft margins with L1 and with L2 slack."""

import math
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from svm_client import Client, plots

iris = load_iris()
X, y = scale(iris.data[:100, :2]), iris.target_names[iris.target[:100]]
MARGINS: dict[str, dict[str, Any]] = {
    "iris-hard": {"C": math.inf},
    "iris-l1": {"C": 0.1, "loss": "hinge"},
    "iris-l2": {"C": 0.1, "loss": "squared_hinge"},
}


def main(svm: Client) -> None:
    table = {"sepal length, standardised": X[:, 0], "sepal width, standardised": X[:, 1]}
    figure = Figure((16, 5.2), layout="constrained")
    for (name, options), ax in zip(MARGINS.items(), figure.subplots(1, 3), strict=True):
        info = svm.train(name, table, y, kernel="linear", scale="none", tol=1e-8, **options)
        assert info.coef is not None and info.intercept is not None and info.margin is not None
        w0, w1, b = model = np.append(info.coef, info.intercept)
        print(f"{name}: {info.n_support} support vectors")
        print(f"  w and b    {model.round(4)}")
        print(f"  width      {info.margin[0]:.4f}")
        for side in -1, 1:  # the line on which w·x + b = side
            print(f"  margin     width = {-w0 / w1:.4f} · length {(side - b) / w1:+.4f}")
        plots.draw(svm, info.ref, table, y, ax=ax)

    figure.savefig("margins.png")
    print("Wrote margins.png")


if __name__ == "__main__":
    with TemporaryDirectory() as store, Client.local(store) as client:
        main(client)
