"""Tables from pandas, Polars and Arrow, through a real server."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from svm_api import svm_pb2 as pb
from svm_client import InvalidInputError
from svm_client.inputs.single_row import fill_single_row

ROWS = 120
FRAMES = {"dict": dict, "pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


def made_up():
    random = np.random.default_rng(0)
    size, site = random.normal(size=ROWS), random.choice(["north", "south", "east"], ROWS)
    columns = {
        "id": [f"case-{at}" for at in range(ROWS)],
        "size": size.tolist(),
        "legs": random.integers(9, size=ROWS).tolist(),
        "tame": (random.random(ROWS) < 0.5).tolist(),
        "site": site.tolist(),
        "kind": np.where(size + (site == "north") > 0.3, '=a,"b"', "plain").tolist(),
    }
    for at, name in enumerate(["size", "legs", "tame", "site", "kind"], 1):
        columns[name][at] = None
    return columns


COLUMNS = made_up()


@pytest.fixture(scope="module")
def model(svm):
    return svm.train("sdk-table", COLUMNS, "kind", tol=1e-7)


@pytest.fixture(scope="module")
def expected(svm, model):
    return svm.decision_function(model.ref, COLUMNS)


@pytest.fixture(params=FRAMES.values(), ids=FRAMES)
def frame(request):
    return request.param


@pytest.mark.parametrize("dtype", [str, int, float, bool, "category"])
def test_a_target_left_in_the_frame_is_no_feature(svm, dtype):
    frame = pd.DataFrame({"size": np.arange(20) / 7, "y": pd.Series(np.arange(20) % 2).astype(dtype)})
    info = svm.train("sdk-leak", frame, frame["y"])
    assert [column.kind for column in info.columns] == ["number", "ignored"]
    assert len(svm.predict(info.ref, frame[["size"]])) == 20


def test_a_column_that_only_shares_the_targets_name_is_a_feature(svm):
    frame = pd.DataFrame({"size": np.arange(20) / 7, "price": np.sin(np.arange(20))})
    info = svm.train("sdk-lag", frame, frame["price"].shift(-1))
    assert [column.kind for column in info.columns] == ["number", "number"]


def test_describe_tells_what_was_done_with_each_column(model):
    assert [(column.name, column.kind, column.missing) for column in model.columns] == [
        ("id", "ignored", 0),
        ("size", "number", 1),
        ("legs", "number", 1),
        ("tame", "boolean", 1),
        ("site", "category", 1),
    ]
    assert (model.target, model.rows_without_target, model.n_rows) == ("kind", 1, ROWS - 1)
    assert model.metrics["train_accuracy"] > 0.9


def test_every_frame_gives_the_same_model(svm, frame, expected):
    info = svm.train("sdk-frames", frame(COLUMNS), "kind", tol=1e-7)
    needed = frame({name: COLUMNS[name] for name in ("site", "kind", "tame", "legs", "size")})
    for values in svm.decision_function(info.ref, needed), svm.download(info.ref).decision_function(needed):
        np.testing.assert_allclose(values, expected, atol=1e-5)


def test_a_row_alone_gets_its_answer_in_the_batch(svm, frame, model, expected):
    rows = [frame({name: values[at : at + 1] for name, values in COLUMNS.items()}) for at in range(7)]
    assert fill_single_row(pb.Features(), rows[0])
    alone = np.concatenate([svm.decision_function(model.ref, row) for row in rows])
    np.testing.assert_allclose(alone, expected[:7], atol=1e-5)


def test_an_unseen_category_predicts_and_a_missing_column_is_named(svm, frame, model):
    row = {"size": [3.0], "legs": [4], "tame": [True]}
    assert svm.predict(model.ref, frame(row | {"site": ["west"]})).tolist() == ['=a,"b"']
    with pytest.raises(InvalidInputError, match="'site' is missing"):
        svm.predict(model.ref, frame(row))


def test_a_stray_word_among_numbers_is_named(svm, frame):
    sizes = [*map(str, COLUMNS["size"][2:9]), "huge"]
    with pytest.raises(InvalidInputError, match=r"'size'.* row 7 .*'huge'"):
        svm.train("sdk-stray", frame({"size": sizes}), [0, 1] * 4)


def test_a_frames_categories_stay_categories_though_they_are_numbers(svm):
    codes = np.arange(ROWS) % 30
    table = pd.DataFrame({"region": pd.Categorical(codes), "odd": codes % 2})
    for each in (
        table,
        pl.DataFrame({"region": codes.astype(str), "odd": codes % 2}).cast({"region": pl.Categorical}),
    ):
        info = svm.train("sdk-codes", each, "odd", C=10)
        assert (info.columns[0].kind, len(info.columns[0].levels)) == ("category", 30)
        assert [svm.predict(info.ref, each[at : at + 1])[0] for at in range(4)] == [0, 1, 0, 1]


def test_tuning_groups_and_probabilities(svm):
    table = COLUMNS | {"litter": [at // 4 for at in range(ROWS)]}
    grid = {"C": np.array([0.001, 10]), "gamma": [0.1]}
    info = svm.train(
        "sdk-tuned", table, "kind", groups="litter", tune=grid, cv=3, probability=True, ignore="legs"
    )
    assert [(trial.params["C"], len(trial.fold_scores)) for trial in info.trials] == [(0.001, 3), (10, 3)]
    assert info.params["C"] == 10
    assert [column.name for column in info.columns if column.kind != "ignored"] == ["size", "tame", "site"]
    chances = svm.predict_proba(info.ref, table)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(svm.download(info.ref).predict_proba(table), chances)
    assert info.classes[chances.argmax(axis=1)].tolist() == svm.predict(info.ref, table).tolist()
