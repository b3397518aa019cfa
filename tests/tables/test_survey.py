"""What each column is taken for, and which tables are refused before any training."""

import numpy as np
import pytest

from svm_engine.data import Dataset
from svm_engine.errors import InvalidInputError
from svm_engine.training import plan
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform

ROWS = 120
RANDOM = np.random.default_rng(0)
SIZES = RANDOM.normal(size=ROWS)


def texts(values, rows=ROWS):
    return np.resize(np.array(list(values), object), rows)


def checked(X, weights=None, **options):
    count = len(next(iter(X.values())) if isinstance(X, dict) else X)
    return plan.check(Dataset(X, np.arange(count) % 2, weights), Options.parse(options))


def transform_of(X, rows=slice(None), **options):
    outline = checked(X, **options)
    some = outline.examples.take(rows)
    return fit_transform(some.features, some.weights, outline.params, 1).transform


@pytest.mark.parametrize(
    ("name", "column", "kind", "treatment"),
    [
        ("a", texts(["1.5", "?", "2", "NA"]), "number", "median, 1.5"),
        ("a", texts(["1", "?", "2"]), "number", "median"),
        ("a", texts(map(str, range(200, 260))), "number", "median"),
        ("a", texts(["1", "2", "3", ""]), "category", "4 levels; a missing"),
        ("a", texts(f"0{at}" for at in range(30)), "category", "30 levels"),
        ("a", texts(["small", "large", "2"]), "category", "3 levels"),
        ("a", texts(["Neither agree nor disagree", "I do not agree at all"]), "category", "2 levels"),
        ("a", texts(["TRUE", "false", "", "true"]), "boolean", "commoner value, 1"),
        ("a", np.resize([0, 1, np.nan, 0], ROWS), "boolean", "commoner value, 0"),
        ("a", np.full(ROWS, np.nan), "ignored", "empty"),
        ("a", texts(["", "NA"]), "ignored", "empty"),
        ("a", texts(["same"]), "ignored", "one value"),
        ("a", texts(f"P-{at}" for at in range(ROWS)), "ignored", "identifier, with 120 values"),
        ("a", texts(f"It was the {at}th time" for at in range(ROWS)), "ignored", "free text"),
        ("a", texts([f"The nest had {at} eggs" for at in range(6)] + [""] * ROWS), "ignored", "free text"),
        ("a", texts(f"2024-03-{day:02}" for day in range(1, 29)), "ignored", "dates"),
        ("case", np.arange(1, ROWS + 1), "ignored", "row numbers"),
        ("column 1", RANDOM.permutation(150)[:ROWS].astype(float), "ignored", "row numbers"),
        ("Unnamed: 0", RANDOM.permutation(9999)[:ROWS], "ignored", "identifier"),
        ("PassengerId", RANDOM.permutation(9999)[:ROWS], "ignored", "identifier"),
        ("days_open", np.arange(ROWS), "number", "median"),
        ("founded", np.arange(1900, 1900 + ROWS), "number", "median"),
        ("price", RANDOM.permutation(9999)[:ROWS], "number", "median"),
        ("paid", RANDOM.permutation(9999)[:ROWS], "number", "median"),
        ("price index", RANDOM.permutation(9999)[:ROWS], "number", "median"),
        ("score", RANDOM.integers(100, size=ROWS), "number", "median"),
        ("index", SIZES, "number", "median"),
    ],
)
def test_what_a_column_is_taken_for(name, column, kind, treatment):
    found = transform_of({name: column, "other": SIZES}).columns[0]
    assert found.kind == kind
    assert treatment in found.treatment


def test_the_only_column_is_never_a_row_number():
    assert transform_of({"n": np.arange(ROWS)}).columns[0].kind == "number"


def test_there_are_never_thousands_of_levels():
    many = texts((f"z{at}" for at in range(3000)), 20_000)
    skewed = np.where(np.arange(20_000) % 7, "common", many)
    X = {"scattered": many, "skewed": skewed, "declared": many}
    scattered, skewed, declared = transform_of(X, categorical=["declared"]).columns
    assert scattered.kind == "ignored"
    assert len(skewed.levels) == len(declared.levels) == 250
    assert "common" in skewed.levels


def test_columns_can_be_ignored_or_declared_categories():
    X = {
        "Zone": np.resize([10.0, 2.5, np.nan], ROWS),
        "doors": texts(["2", "4", "5+"]),
        "bad": SIZES * np.inf,
    }
    transform = transform_of(X, ignore=["bad"], categorical=["zone", "doors"])
    assert [column.levels for column in transform.columns] == [["", "10", "2.5"], ["2", "4", "5+"], []]
    assert transform.encode({"Zone": np.array([10]), "doors": np.array([4])}).tolist() == [[0, 1, 0, 0, 1, 0]]


def test_a_fold_keeps_the_kinds_but_fits_fills_and_levels_alone():
    X = {
        "late": np.append(np.full(ROWS - 2, np.nan), [5, 6]),
        "n": np.append(np.full(10, 3.0), np.full(ROWS - 10, 9.0)),
        "code": np.append(texts("12", 10), texts("abc", ROWS - 10)),
    }
    transform = transform_of(X, np.arange(10))
    assert [(column.fill, column.levels) for column in transform.columns] == [
        (0, []),
        (3, []),
        (None, ["1", "2"]),
    ]
    held_out = checked(X).examples.take(np.array([0, ROWS - 1])).features
    assert transform.encode(held_out).tolist() == [[0, 3, 1, 0], [6, 9, 0, 0]]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ({"a": texts(["1.5", "2", "3", "n.d."])}, {}, r"'a' holds numbers, but row 3 .* has 'n\.d\.'"),
        ({"a": texts(["5", "5", "5", "five"])}, {}, "row 3 .* 'five'.*options.categorical"),
        ({"a": texts(["$5", "$1,200"])}, {}, r"row 1 .* has '\$1,200'"),
        ({"a": texts(["true", "false", "true", "maybe"])}, {}, "holds booleans, but row 3 .* 'maybe'"),
        ({"a": np.resize([1, 2, -np.inf], ROWS)}, {}, "'a' holds numbers, but row 2 .* is infinite"),
        ({"a": texts(["1", "2", "inf"])}, {}, "row 2 .* is infinite"),
        ({"a": texts([""]), "b": SIZES}, {"ignore": ["b"]}, "every column was left out .*'a', it is empty"),
        ({"a": SIZES}, {"ignore": ["b"]}, r"options.ignore: there is no column 'b' among \['a'\]"),
        ({"a": SIZES}, {"categorical": ["b"]}, "options.categorical: there is no column 'b'"),
        ({"a": SIZES}, {"categorical": ["a"], "ignore": ["A"]}, "both name 'a'"),
        (SIZES[:, None], {"ignore": ["a"]}, "options.ignore names columns, and a matrix has no names"),
        (SIZES[:, None], {"categorical": ["a"]}, "options.categorical names columns"),
    ],
)
def test_a_bad_table_is_refused_with_the_callers_row_numbers(X, options, message):
    weights = np.minimum(np.arange(ROWS), 1.0)  # the first row is left out
    with pytest.raises(InvalidInputError, match=message):
        checked(X, weights, **options)
