"""The same data gives the same message, whichever library holds it."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from svm_api import codec
from svm_client import InvalidInputError
from svm_client.downloaded import as_model_file
from svm_client.inputs.dataset import Dataset
from svm_client.inputs.features import as_features
from svm_client.inputs.parts import PART_BYTES

NAN, DAY = np.nan, 86_400.0
COLUMNS = {
    "real": ([0.5, None, 2.0], [0.5, NAN, 2.0]),
    "whole": ([1, -2, 2**40], [1, -2, 2**40]),
    "whole with a gap": ([1, None, 3], [1, NAN, 3]),
    "flag": ([True, False, True], [True, False, True]),
    "flag with a gap": ([True, None, False], [1, NAN, 0]),
    "text": (["a", None, "猫"], np.array(["a", "", "猫"], object)),
    "decimal": ([Decimal("1.5"), None, Decimal("2.0")], [1.5, NAN, 2]),
    "date": ([date(1970, 1, 2), None, date(1970, 1, 1)], [DAY, NAN, 0]),
    "time": ([datetime(1970, 1, 2, 0, 0, 1), None, datetime(1970, 1, 1)], [DAY + 1, NAN, 0]),
    "zoned": ([datetime(1970, 1, 2, tzinfo=UTC), None, None], [DAY, NAN, NAN]),
    "span": ([timedelta(seconds=1.5), None, timedelta(1)], [1.5, NAN, DAY]),
    "empty": ([None] * 3, [NAN] * 3),
}
FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
    "dict of arrow": lambda data: {name: pa.array(values) for name, values in data.items()},
}


def received(X):
    return codec.decode_features(codec.encode_features(as_features(X)))


def received_targets(y):
    return codec.decode_column(Dataset.of(np.ones((len(y), 1)), y).encode(slice(None)).targets)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_every_kind_of_column_in_every_kind_of_frame(frame):
    table = received(frame({name: given for name, (given, _) in COLUMNS.items()}))
    assert list(table) == list(COLUMNS)
    for name, (_, expected) in COLUMNS.items():
        np.testing.assert_array_equal(table[name], np.asarray(expected), strict=True, err_msg=name)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Series(["b", None, "a"], dtype="category"), ["b", "", "a"]),
        (pd.Series([7, None, 8], dtype="Int64").astype("category"), ["7", "", "8"]),
        (pd.Series([7, None, 8], dtype=pd.CategoricalDtype([7, 8])), ["7", "", "8"]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["b", "", "a"]),
        (pl.Series(["b", None, "a"], dtype=pl.Enum(["a", "b"])), ["b", "", "a"]),
        (pa.chunked_array([["b", None], ["a"]]).dictionary_encode(), ["b", "", "a"]),
        ([1.5, "?", NAN], ["1.5", "?", ""]),
        (np.ma.array([1.0, 2.0], mask=[False, False]), [1, 2]),
        (pd.Series(pd.arrays.SparseArray([0.0, 2.0], fill_value=0)), [0, 2]),
        ([datetime(1970, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))], [0]),
        (pd.Series(pd.to_datetime(["1970-01-01 01:00"]).tz_localize("Europe/Paris")), [0]),
        (range(2), [0, 1]),
    ],
)
def test_categories_and_less_usual_columns(values, expected):
    assert received({"x": values})["x"].tolist() == expected


@pytest.mark.parametrize("labels", [["b", "a"], [True, False], [-1, 2**60 + 1], [0.5, 2.0]])
@pytest.mark.parametrize(
    "holder",
    [
        list,
        np.array,
        lambda y: np.array(y, object),
        lambda y: list(np.array(y)),
        lambda y: np.array(y)[:, None],
        lambda y: [[label] for label in y],
        pd.Series,
        pd.Index,
        pd.Categorical,
        pd.array,
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.DataFrame({"y": y}),
        pl.Series,
        pa.array,
        lambda y: pa.chunked_array([y]),
    ],
)
def test_labels_keep_their_type(holder, labels):
    back = received_targets(holder(labels)).tolist()
    assert back == labels
    assert type(back[0]) is type(labels[0])


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize(
    "holder",
    [
        np.ndarray.tolist,
        np.matrix,
        memoryview,
        list,
        lambda X: X.astype(object),
        lambda X: X.astype(np.uint8),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.dok_array,
        sparse.lil_matrix,
        lambda X: sparse.csr_array(X.astype(np.int8)),
    ],
)
def test_any_matrix(holder):
    X = np.array([[0.0, 1, 2], [3, 0, 0]])
    back = received(holder(X))
    np.testing.assert_array_equal(back.toarray() if sparse.issparse(back) else back, X)


def test_what_lies_under_a_mask_is_not_sent():
    X = np.ma.array([[1.0, 999], [2, 3]], mask=[[0, 1], [0, 0]])
    np.testing.assert_array_equal(received(X), [[1, NAN], [2, 3]])
    np.testing.assert_array_equal(received({"x": X[:, 1]})["x"], [NAN, 3])


def test_y_may_name_a_column():
    frame = pd.DataFrame({"a": [1, 2], "kind": ["x", "y"]})
    for dataset in (Dataset.of(frame, "kind"), Dataset.of(frame[["a"]], frame["kind"])):
        assert (list(dataset.features), dataset.target_name) == (["a"], "kind")
    assert list(frame) == ["a", "kind"]


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([1, 2], [0, 1], r"shape \(2,\).*one row as \[\["),
        (np.ones((2, 2, 2)), [0, 1], r"shape \(2, 2, 2\)"),
        ("data.csv", [0, 1], "not str"),
        (None, [0, 1], "not NoneType"),
        ([[1, 2], [3]], [0, 1], "rows differ in length"),
        ([[1, "a"], [2, "b"]], [0, 1], "X holds text"),
        ([[1j], [2j]], [0, 1], "complex"),
        (sparse.csr_array([[1j], [2j]]), [0, 1], "complex"),
        ({"a": [1, 2], "b": [1]}, [0, 1], "'b' has 1 values"),
        ({"a": 1}, [0], "column 'a' is not a list"),
        ([{"a": 1}, {"a": 2}], [0, 1], "list of records"),
        ({"a": [{}, {}]}, [0, 1], "column 'a' holds dict"),
        ({1: [1], "1": [1]}, [0], "two columns named '1'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "names of their own"),
        ([[1], [2]], [0], "y has 1 values, but X has 2 rows"),
        ([[1], [2]], np.eye(2), "y has shape"),
        ([[1], [2]], pd.DataFrame(np.eye(2)), "y has 2 columns"),
        ([[1], [2]], [1, "a"], "y mixes integers and text"),
        ([[1], [2]], [b"a", b"b"], "y holds bytes"),
        ([[1], [2]], [date(2020, 1, 1)] * 2, "y holds date"),
        ([[1], [2]], [2**63, 1], "too long"),
        ([[1], [2]], [2**53 + 1, None], "too long"),
        ({"a": [1, 2]}, "b", "'b', which is not a column"),
    ],
)
def test_bad_input_is_named(X, y, cause):
    with pytest.raises((InvalidInputError, codec.MalformedError), match=cause):
        Dataset.of(X, y)


def lopsided_sparse(rows):
    heavy = sparse.csr_array(np.ones((300, 2_000)))
    return sparse.vstack([sparse.csr_array((rows - 300, 2_000)), heavy], format="csr")


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: np.ones((rows, 20)),
        lambda rows: {"n": np.ones(rows), "t": [f"{i:20000}" if i < 300 else "a" for i in range(rows)]},
        lopsided_sparse,
    ],
)
def test_parts_hold_every_row_once_and_stay_small(make):
    rows = 50_000
    dataset = Dataset.of(make(rows), np.arange(rows), np.ones(rows))
    messages = [dataset.encode(part) for part in dataset.parts()]
    assert len(messages) > 2
    assert max(message.ByteSize() for message in messages) < 1.1 * PART_BYTES
    assert [label for message in messages for label in message.targets.integers] == list(range(rows))


def test_a_path_in_place_of_a_model_is_explained(tmp_path):
    for path in "spam.svm", tmp_path:
        with pytest.raises(InvalidInputError, match="read_bytes"):
            as_model_file(path)
