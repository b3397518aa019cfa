"""Two moons: a linear SVM on explicit polynomial features, beside the polynomial kernel."""

from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from svm_client import Client, plots

X, y = make_moons(noise=0.15, random_state=666)
MODELS: dict[str, dict[str, Any]] = {
    "moons-features": {"kernel": "linear", "polynomial_features": 3, "loss": "squared_hinge"},
    "moons-kernel": {"kernel": "poly", "degree": 3, "coef0": 1},
}


def main(svm: Client) -> None:
    figure = Figure((11, 5.2), layout="constrained")
    for (name, options), ax in zip(MODELS.items(), figure.subplots(1, 2), strict=True):
        # The expansion and the scaling live in the model: it takes the two raw columns.
        info = svm.train(name, X, y, scale="standard", **options)
        print(f"{name}: {info.n_support} support vectors")
        print(f"  objective  {info.objective:.4f}")
        print(f"  accuracy   {(svm.predict(name, X) == y).mean():.4f}")
        plots.draw(svm, info.ref, X, y, ax=ax)

    figure.savefig("moons.png")
    print("Wrote moons.png")


if __name__ == "__main__":
    with TemporaryDirectory() as store, Client.local(store) as client:
        main(client)
