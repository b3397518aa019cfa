"""Tables against an independent encoding, and in every form in which they may arrive."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from svm_engine.errors import DamagedError, InvalidInputError
from svm_engine.model import file
from svm_engine.model.columns import ColumnInfo, encoded_names
from svm_engine.model.transform import Transform
from tests.harness.engine import fit

COLOURS = ["", "blue", "green", "red"]


def texts(values):
    return np.array(list(values), object)


def table(seed=0, rows=200):
    random = np.random.default_rng(seed)
    X = {
        "Size": np.where(random.random(rows) < 0.1, np.nan, random.normal(5, 2, rows)),
        "colour": texts(COLOURS)[random.integers(4, size=rows)],
        "fresh": random.random(rows) < 0.6,
        "grade": texts("123")[random.integers(3, size=rows)],
        "legs": random.integers(9, size=rows),
    }
    signal = np.nan_to_num(X["Size"] - 5) + 2 * (X["colour"] == "red") - X["fresh"] + (X["grade"] == "2")
    return X, (signal + random.normal(size=rows) > 0).astype(int)


def by_hand(X, training):
    fill = np.nanquantile(training["Size"], 0.5, method="lower")
    colours, grades = X["colour"][:, None] == texts(COLOURS), X["grade"][:, None] == texts("123")
    return np.column_stack([np.nan_to_num(X["Size"], nan=fill), colours, X["fresh"], grades, X["legs"]])


def rows_of(X, rows):
    return {name: column[rows] for name, column in X.items()}


@pytest.fixture(scope="module")
def model():
    return fit(*table())


@pytest.fixture(params=[1, 5, 300], ids="{} rows".format)
def new(request):
    return table(1, request.param)[0]


def test_a_table_gives_the_model_of_its_encoding_by_hand(new):
    X, y = table()
    ours = fit(X, y, kernel="linear", scale="none", tol=1e-9)
    theirs = svm.SVC(kernel="linear", tol=1e-8).fit(by_hand(X, X), y)
    np.testing.assert_allclose(ours.coef, theirs.coef_, atol=2e-3)
    np.testing.assert_array_equal(ours.transform.encode(new), by_hand(new, X))
    assert encoded_names(ours.report.columns) == [
        *("Size", "colour=", "colour=blue", "colour=green", "colour=red", "fresh"),
        *("grade=1", "grade=2", "grade=3", "legs"),
    ]


def test_kinds_and_missing_values_are_reported(model):
    X = table()[0]
    assert [(column.kind, column.missing) for column in model.report.columns] == [
        ("number", np.isnan(X["Size"]).sum()),
        ("category", (X["colour"] == "").sum()),
        ("boolean", 0),
        ("category", 0),
        ("number", 0),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_weight_k_is_k_copies(seed):
    X, y = table(seed)
    counts = np.random.default_rng(seed).integers(4, size=len(y)) * np.where(X["Size"] > 5, 3, 1)
    X["colour"][counts == 0] = "never seen"
    copies = np.repeat(np.arange(len(y)), counts)
    weighted, copied = fit(X, y, counts.astype(float), tol=1e-8), fit(rows_of(X, copies), y[copies], tol=1e-8)
    for one, other in zip(weighted.report.columns, copied.report.columns, strict=True):
        assert (one.fill, one.levels) == (other.fill, other.levels)
    np.testing.assert_allclose(weighted.decision_function(X), copied.decision_function(X), atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: {"extra": X["legs"] * np.inf, **dict(reversed(X.items()))},
        lambda X: {name.upper(): column for name, column in X.items()},
        lambda X: X | {"size": X["legs"]},
        lambda X: X | {"legs": X["legs"].astype(float), "fresh": X["fresh"].astype(int)},
        lambda X: X | {"legs": texts(map(str, X["legs"])), "fresh": texts(map(str, X["fresh"]))},
        lambda X: X | {"Size": texts("?" if np.isnan(size) else f" {size}" for size in X["Size"])},
        lambda X: X | {"grade": X["grade"].astype(int)},
        lambda X: X | {"grade": X["grade"].astype(float)},
        lambda X: X | {"grade": X["grade"] + ".0"},
        lambda X: X | {"colour": texts(f" {colour or 'NA'}" for colour in X["colour"])},
        lambda X: X | {"colour": X["colour"].astype(str), "legs": X["legs"].tolist()},
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_other_spellings_and_types_give_the_same_answer(model, new, change):
    np.testing.assert_array_equal(model.decision_function(change(new)), model.decision_function(new))


def test_a_column_of_nulls_is_missing_in_any_type(model, new):
    nans, blanks = np.full(len(new["legs"]), np.nan), texts([""] * len(new["legs"]))
    np.testing.assert_array_equal(
        model.decision_function(new | {"colour": nans, "Size": blanks, "fresh": blanks}),
        model.decision_function(new | {"colour": blanks, "Size": nans, "fresh": np.isnan(nans)}),
    )


def test_an_unseen_category_is_none_of_the_levels(model, new):
    encoded = model.transform.encode(new | {"colour": texts(["mauve"] * len(new["legs"]))})
    np.testing.assert_array_equal(encoded, by_hand(new, table()[0]) * [1, 0, 0, 0, 0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("levels", "cells", "positions"),
    [
        (["01234", "10001"], np.array([1234, 10001, 7]), [0, 1, None]),
        (["01", "1"], np.array([1.0]), [1]),
        (["1", "1.1"], texts(["01", "1.10", "1.0"]), [None, None, 0]),
        (["False", "True"], np.array([True, False]), [1, 0]),
        (["false", "true"], np.array([1.0, 0.0, np.nan]), [1, 0, None]),
        ([str(2**60), str(2**60 + 1)], np.array([2**60 + 1, 2**60 + 2]), [1, None]),
    ],
)
def test_levels_are_found_by_value_only_where_the_spelling_is_lost(levels, cells, positions):
    transform = Transform(2, [ColumnInfo(name="c", kind="category", levels=levels)])
    assert [row.argmax() if row.any() else None for row in transform.encode({"c": cells})] == positions


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: {name: X[name] for name in X if name != "legs"}, "column 'legs' is missing"),
        (lambda X: {}, r"columns \['Size', .*are missing"),
        (lambda X: {"SIZE": X["Size"], "size": X.pop("Size")} | X, "'Size' could be any of"),
        (lambda X: X | {"legs": X["legs"][1:]}, "'legs' has shape"),
        (lambda X: by_hand(X, table()[0]), "has categories, so send a table"),
    ],
)
def test_a_wrong_table_is_refused(model, new, change, message):
    with pytest.raises(InvalidInputError, match=message):
        model.predict(change(new))


@pytest.mark.parametrize("rows", [1, 60_000])
@pytest.mark.parametrize(("cell", "problem"), [("tall", "has 'tall'"), (np.inf, "is infinite")])
def test_a_bad_cell_is_named_by_its_row_in_the_whole_batch(model, rows, cell, problem):
    X = table(1, rows)[0]
    X["Size"] = X["Size"].astype(object if isinstance(cell, str) else float)
    X["Size"][-1] = cell
    with pytest.raises(InvalidInputError, match=rf"'Size' holds numbers, but row {rows - 1} .* {problem}"):
        model.predict(X)


def test_tables_of_numbers_and_matrices_stand_in_for_each_other():
    X, y = table()
    matrix = by_hand(X, X)
    named = dict(zip("abcdefghij", matrix.T, strict=True))
    of_matrix, of_table = fit(matrix, y), fit({"note": y} | named, y, ignore=["NOTE"])
    wanted = of_matrix.decision_function(matrix)
    for features in named, matrix, sparse.csr_array(matrix), np.column_stack([y, matrix]):
        np.testing.assert_allclose(of_table.decision_function(features), wanted, atol=1e-6)
    np.testing.assert_allclose(of_matrix.decision_function(named), wanted, atol=1e-6)
    with pytest.raises(InvalidInputError, match="takes 10 columns, not 3"):
        of_table.predict(matrix[:, :3])
    with pytest.raises(InvalidInputError, match=r"row \d+, column 0 .* is NaN"):
        of_matrix.predict(named | {"a": X["Size"]})


def test_a_large_table_with_many_levels_is_encoded_sparsely():
    random, levels = np.random.default_rng(0), [f"town {at:03}" for at in range(200)]
    codes, sizes = random.integers(201, size=25_000), random.integers(3, size=25_000)
    columns = [ColumnInfo(name="town", kind="category", levels=levels), ColumnInfo(name="n", kind="number")]
    encoded = Transform(201, columns).encode({"n": sizes, "town": texts([*levels, "elsewhere"])[codes]})
    wanted = np.column_stack([codes[:, None] == np.arange(200), sizes])
    assert encoded.nnz == np.count_nonzero(wanted)
    np.testing.assert_array_equal(encoded.toarray(), wanted)


def test_without_a_fill_a_missing_number_is_refused():
    with pytest.raises(InvalidInputError, match="'n' has no value in row 1"):
        Transform(1, [ColumnInfo(name="n", kind="number")]).encode({"n": np.array([1, np.nan])})


def test_a_file_whose_columns_do_not_fit_is_refused():
    model = fit(*table())
    model.report.columns.pop()
    with pytest.raises(DamagedError, match="columns"):
        file.loads(file.dumps(model))
