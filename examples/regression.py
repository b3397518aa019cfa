"""Linear support vector regression: on the diabetes data, or on a CSV file that you name.

The file has a header and holds only numbers. Its last column is the target.
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from svm_client import Client, plots


def main(svm: Client, csv: str | None = None) -> None:
    if csv:
        table = np.loadtxt(csv, delimiter=",", skiprows=1, encoding="utf-8")
        X, y = table[:, :-1], table[:, -1]
    else:
        X, y = load_diabetes(return_X_y=True, scaled=False)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=666)

    info = svm.train("linear-svr", X_train, y_train, kernel="linear", epsilon=0.5, scale="standard")
    print(f"{info.name}: {info.stop_reason} on {info.n_rows} rows")
    print(f"  test R²    {svm.evaluate(info.ref, X_test, y_test)['r2']:.4f}")

    plots.draw(svm, info.ref, X_test, y_test).savefig("regression.png")
    print("Wrote regression.png")


if __name__ == "__main__":
    with TemporaryDirectory() as store, Client.local(store) as client:
        main(client, *sys.argv[1:2])
