"""Two rings, which no line separates: two kernels, each by gradient descent and by SMO."""

from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure
from sklearn.datasets import make_circles

from svm_client import Client, plots

X, y = make_circles(n_samples=120, noise=0.1, factor=0.4, random_state=0)
KERNELS: dict[str, dict[str, Any]] = {
    "poly": {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 0},  # (x·z)²
    "rbf": {"kernel": "rbf", "gamma": 2},  # exp(−2‖x − z‖²)
}


def main(svm: Client) -> None:
    figure = Figure((11, 10), layout="constrained")
    for (kernel, options), row in zip(KERNELS.items(), figure.subplots(2, 2), strict=True):
        for solver, ax in zip(("gd", "smo"), row, strict=True):
            info = svm.train(f"rings-{kernel}-{solver}", X, y, solver=solver, C=1, scale="none", **options)
            print(f"{info.name}: {info.stop_reason}")
            print(f"  objective  {info.objective:.4f}")
            print(f"  accuracy   {info.metrics['train_accuracy']:.4f}")
            plots.draw(svm, info.ref, X, y, ax=ax)

    figure.savefig("kernels.png")
    print("Wrote kernels.png")


if __name__ == "__main__":
    with TemporaryDirectory() as store, Client.local(store) as client:
        main(client)
