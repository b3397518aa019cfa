"""Starts a real server, trains three kinds of model on real data, and predicts with each."""

import tempfile
from typing import Any

from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split

from svm_client import Client, ModelInfo

SHOWN_ROWS = 5


def train_and_test(svm: Client, name: str, X: Any, y: Any, **options: Any) -> None:
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    info = svm.train(name, X_train, y_train, **options)
    predicted = svm.predict(name, X_test)

    measure, score = ("R²", r2_score) if info.task == "regress" else ("accuracy", accuracy_score)
    print(f"  trained    {name}:{info.version} on {len(X_train)} rows in {info.train_seconds:.3f} s")
    print(f"  optimum    {info.stop_reason}, with a duality gap of {info.duality_gap:.1e}")
    print(f"  predicted  {first_rows(predicted)}")
    print(f"  actual     {first_rows(y_test)}")
    print(f"  score      {measure} {score(y_test, predicted):.3f} on {len(X_test)} unseen rows\n")


def first_rows(values: Any) -> str:
    style = ">10.1f" if values.dtype.kind == "f" else ">10"
    return " ".join(format(value, style) for value in values[:SHOWN_ROWS])


def describe(info: ModelInfo) -> None:
    print(f"Description of {info.name}:{info.version}")
    for field in ("task", "classes", "n_support", "converged", "params", "metrics"):
        print(f"  {field:10} {getattr(info, field)}")


def main() -> None:
    wine, cancer, diabetes = load_wine(), load_breast_cancer(), load_diabetes()
    with tempfile.TemporaryDirectory() as store, Client.local(store) as svm:
        print("SMO with an RBF kernel: which cultivar is this wine from?")
        train_and_test(svm, "wine", wine.data, wine.target_names[wine.target], solver="smo")

        print("Gradient descent on a linear model: is this tumour benign?")
        diagnosis = cancer.target_names[cancer.target]
        train_and_test(svm, "cancer", cancer.data, diagnosis, kernel="linear", solver="gd", C=0.1)

        print("Support vector regression: how far will this diabetes progress in a year?")
        train_and_test(svm, "diabetes", diabetes.data, diabetes.target, task="regress", C=0.3)

        describe(svm.describe("wine"))


if __name__ == "__main__":
    main()
