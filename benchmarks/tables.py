"""How long a table takes to encode and scale, beside scikit-learn's ColumnTransformer.

    python -m benchmarks.tables [--rows N]

The table has the shape of the adult census: 6 columns of numbers and 8 of text, some values missing.
"""

import argparse
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import report
from svm_engine.control import Control
from svm_engine.data import Dataset, Table, take_rows
from svm_engine.threads import usable_cores
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform
from svm_engine.training.train import train

NUMBERS = [f"number {at}" for at in range(6)]
LEVELS = {f"text {at}": levels for at, levels in enumerate([9, 16, 7, 15, 6, 5, 2, 42])}


def census(rows: int) -> Table:
    random = np.random.default_rng(0)
    table = {name: np.where(random.random(rows) < 0.02, np.nan, random.normal(size=rows)) for name in NUMBERS}
    for name, levels in LEVELS.items():
        table[name] = np.array([f"level {at}" for at in range(levels)], object)[
            random.integers(levels, size=rows)
        ]
    return table


def best(work: Callable[[], object], calls: int = 1) -> float:
    """Seconds a call, in the quickest of three rounds."""
    return min(timeit.repeat(work, number=calls, repeat=3)) / calls


def in_bulk(rows: int) -> list[dict[str, str]]:
    table, weights, options = census(rows), np.ones(rows), Options(scale="auto")
    frame, ours = pd.DataFrame(table), fit_transform(table, weights, options, usable_cores()).transform
    theirs = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), list(LEVELS)),
    )
    times = {
        "Fit and transform": (
            best(lambda: fit_transform(table, weights, options, usable_cores())),
            best(lambda: theirs.fit_transform(frame)),
        ),
        "Transform": (best(lambda: ours.apply(table)), best(lambda: theirs.transform(frame))),
    }
    return [
        {
            f"{rows:,} rows": step,
            "Ours": report.milliseconds(one),
            "ColumnTransformer": report.milliseconds(other),
        }
        for step, (one, other) in times.items()
    ]


def one_row() -> list[dict[str, str]]:
    """Two linear models that differ only in who encodes."""
    table, targets, options = census(2000), np.arange(2000) % 2, Options(kernel="linear")
    of_table = train(Dataset(table, targets), options, Control())
    of_matrix = train(Dataset(of_table.transform.encode(table), targets), options, Control())
    named = take_rows(table, slice(1))
    plain = of_table.transform.encode(named)
    calls = {
        "By named columns": lambda: of_table.predict(named),
        "By array": lambda: of_matrix.predict(plain),
    }
    return [{"One row": how, "Predict": f"{1e6 * best(call, 500):.1f} µs"} for how, call in calls.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print(report.machine(), report.table(one_row()), report.table(in_bulk(rows)), sep="\n\n")


if __name__ == "__main__":
    main()
