"""A linear SVM on two blobs by textbook gradient descent, beside the exact answer from SMO."""

from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs

from svm_client import Client, plots

X, y = make_blobs(n_samples=100, centers=[(-1.5, -1), (1.5, 2)], cluster_std=0.9, random_state=1)
PROBLEM: dict[str, Any] = {"kernel": "linear", "C": 1, "scale": "none"}


def main(svm: Client) -> None:
    descent = svm.train("blobs-gd", X, y, solver="gd", learning_rate=0.01, max_iter=1000, **PROBLEM)
    exact = svm.train("blobs-smo", X, y, solver="smo", **PROBLEM)

    for info in descent, exact:
        assert info.coef is not None and info.intercept is not None
        print(f"{info.name}: {info.stop_reason}, with a duality gap of {info.duality_gap:.1e}")
        print(f"  objective  {info.objective:.5f}")
        print(f"  w and b    {np.append(info.coef, info.intercept).round(4)}")
        print(f"  decisions  {svm.decision_function(info.ref, X[:5]).round(4)}")

    plots.draw(svm, descent.ref, X, y).savefig("linear_descent.png")
    print("Wrote linear_descent.png")


if __name__ == "__main__":
    with TemporaryDirectory() as store, Client.local(store) as client:
        main(client)
