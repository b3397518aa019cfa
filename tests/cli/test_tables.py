import csv
import gzip
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from svm_cli.errors import InputError
from svm_cli.files.examples import Expected, Reading
from svm_cli.files.reader import read_for_model, read_for_training
from svm_client.inputs.features import as_features
from svm_engine.model.cells import _MISSING as MISSING

CLEAN = """\
length,mass,site,kind
39.1,3750,España,café
-0.5,3800,North,thé
40.25,NA,España,café
36.7,3450,?,thé
,3650,North,café
38.9,3625,North,thé
"""
COLUMNS = {
    "length": [39.1, -0.5, 40.25, 36.7, np.nan, 38.9],
    "mass": [3750, 3800, np.nan, 3450, 3650, 3625],
    "site": ["España", "North", "España", "", "North", "North"],
}
LABELS = ["café", "thé"] * 3
MODEL = Expected(3, {"length": "number", "mass": "number", "site": "category"}, "kind", ["café", "thé"])
BODY = CLEAN.partition("\n")[2]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and thousands": EUROPEAN.replace("3750", "3.750").replace("3800", "3 800"),
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "quoted decimal commas": "\n".join(
        '"' + line.replace(";", '","') + '"' for line in EUROPEAN.splitlines()
    ),
    "quoted thousands": CLEAN.replace("3750", '"3,750"'),
    "aligned with spaces": CLEAN.replace("\n,", "\nNA,").replace(",", "   ").replace("\n", "\n "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",North", ',  "North"'),
    "blank rows": "\n" + CLEAN.replace("thé\n", "thé\n\n  \n,,,\n"),
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\nRows,6,,\n,,,\n" + CLEAN,
    "title, no header": "Survey\n" + BODY,
    "group names": "Size,,Origin,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "no header": BODY,
    "other words for missing": CLEAN.replace("NA", "N/A").replace("?", "NULL").replace("\n,", "\nnull,"),
    "capitals": "LENGTH,Mass ,Site,Kind\n" + BODY,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows": CLEAN.replace(BODY, BODY.replace("\n", ",\n")),
    "row index": "".join(f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
}


def assert_clean(examples):
    np.testing.assert_equal(
        [column.tolist() for column in examples.features.values()], list(COLUMNS.values())
    )
    assert examples.targets.tolist() == LABELS


@pytest.fixture(params=["narrow", "wide"])
def either_splitter(request, monkeypatch):
    if request.param == "wide":
        monkeypatch.setattr("svm_cli.files.delimited._WIDE", 0)


@pytest.mark.usefixtures("either_splitter")
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(file, form):
    path = file(SAVED_AS[form])
    assert_clean(read_for_training(path, Reading()))
    assert_clean(read_for_model(path, Reading(), MODEL, labelled=True))


@pytest.mark.parametrize("word", sorted(MISSING))
def test_what_the_server_takes_for_missing_is_no_class(file, word):
    examples = read_for_training(file(CLEAN + f"1,2,North,{word}\n"), Reading())
    assert examples.targets.tolist() == [*LABELS, ""]


@pytest.mark.parametrize("form", ["clean", "tabs", "semicolons"])
def test_an_empty_row_is_pointed_out_where_it_shifts_the_predictions(file, form):
    lines = SAVED_AS[form].splitlines()
    empty = lines[0][len("length")] * 3

    def notes(lines):
        return read_for_model(file("\n".join(lines)), Reading(), MODEL).notes

    assert notes([*lines[:3], empty, *lines[3:]]) == [
        "Rows whose cells are all empty were skipped; the first is on line 4."
    ]
    assert notes([*lines[:3], "", *lines[3:], empty, empty, ""]) == []


@pytest.mark.usefixtures("either_splitter")
@pytest.mark.parametrize("seed", range(12))
def test_random_tables_come_back_exactly(file, seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(40, 3)) * 10.0 ** random.integers(-9, 9, size=3)
    words = random.choice(
        ["a,b", 'say "x"', "#1", "x;y", "two\nlines", "it's", "a\\", "=1+1"], size=40
    ).tolist()
    separator, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][seed % 4]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([["word", "a", "b", "c"]] * (seed % 3 > 0))
    for word, row in zip(words, numbers.tolist(), strict=True):
        writer.writerow([word, *(repr(number).replace(".", decimal) for number in row)])
    examples = read_for_training(file(text.getvalue()), Reading(target="1"))
    assert examples.targets.tolist() == words
    np.testing.assert_array_equal(np.column_stack(list(examples.features.values())), numbers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("3450", "heavy"), r"column 'mass'.*row 4 \(line 5\) has 'heavy'"),
        ("Title\n\n" + CLEAN.replace("3450", "heavy").replace("thé\n", "thé\n\n"), r"row 4 \(line 8\)"),
        (BODY.replace("3750", "heavy"), r"column 'column2'.*row 1 \(line 1\) has 'heavy'"),
        ("a,b\n" + "1.5,x\n" * 30_000 + "oops,y\n", r"row 30001 \(line 30002\) has 'oops'"),
        ("a,b\n5%,x\n7%,y\n", "has '5%'"),
        ("a;b\n1,5;x\n2,5;y\n3.5;x\n", "row 3 .* has '3.5'"),
        ("a;b\n1,234;x\n2,500;y\n", "--decimal"),
        ("a;b\n1.234;x\n2.500;y\n", "--decimal"),
        (CLEAN + "1,2,x,y,z\n", "line 8 has 5 cells where 4"),
        (CLEAN.replace("3800,", ""), "line 3 has 3 cells where 4"),
        (BODY.replace("3750,", ""), "line 1 has 3 cells where 4"),
        (CLEAN.replace("North", '"North', 1), "line 3 .*unclosed quote"),
        ("a,a,y\n1,2,x\n3,4,y\n", "columns 1 and 2 are both named 'a'"),
        ("a\n1\n2\n", "no column is left"),
        ("a,b,c\n", "no rows"),
        ("", "empty"),
        ('a,b,y\n1,w,p\n2,"x"z,q\n', "line 3 is not valid CSV"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (b"PK\x03\x04\x14\x00", "Save it as CSV"),
        (b"PAR1\x15\x00broken", "damaged"),
    ],
    ids=range(20),
)
@pytest.mark.usefixtures("either_splitter")
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        read_for_training(file(content), Reading())


@pytest.mark.parametrize(("decimal", "expected"), [(",", [1.234, 2.5]), (".", [1234, 2500])])
def test_the_decimal_mark_can_be_told(file, decimal, expected):
    examples = read_for_training(file("a;b\n1,234;x\n2,500;y\n"), Reading(decimal=decimal))
    assert examples.features["a"].tolist() == expected


def test_another_encoding_can_be_told(file):
    examples = read_for_training(file("a,b\n1,да\n2,нет\n".encode("cp1251")), Reading(encoding="cp1251"))
    assert examples.targets.tolist() == ["да", "нет"]


@pytest.mark.parametrize(
    ("first_row", "rows", "is_header"),
    [
        ("0,1,2,3", "0.5,0.1,2.5,1\n1.5,0.3,0.2,0\n", True),
        ("0,1,2,target", "5,1,2,1\n1,3,0,0\n", True),
        ("400,402,404,class", "0.5,0.1,0.2,oak\n0.5,0.3,0.2,oak\n", True),
        ("1,2,3,oak", "5,1,2,oak\n5,3,2,elm\n", False),
        ("cap,odor,class", "x,n,e\nx,p,p\n", True),
        ("x,odor,class", "x,n,e\nx,n,e\n", True),
        ("x,n,p", "x,n,e\nb,p,p\n", False),
    ],
)
def test_a_header_is_told_from_a_row_of_data(file, first_row, rows, is_header):
    path = file(f"{first_row}\n{rows}")
    assert len(read_for_training(path, Reading()).targets) == 3 - is_header
    assert (
        len(
            read_for_training(
                path,
                Reading(
                    header=not is_header, categorical=["1", "2", "3"] + ["4"] * (first_row.count(",") > 2)
                ),
            ).targets
        )
        == 2 + is_header
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-1"], [1, -1]),
        (["1.0", "2.0"], [1, 2]),
        (["0.5", "2"], [0.5, 2.0]),
        (["007", "12"], ["007", "12"]),
        (["1_2", "1_3"], ["1_2", "1_3"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
    ],
)
def test_labels_keep_their_meaning(file, cells, expected):
    path = file("x,y\n" + "".join(f"1.5,{cell}\n" for cell in cells))
    assert repr(read_for_training(path, Reading()).targets.tolist()) == repr(expected)


def test_columns_take_the_roles_that_they_are_given(file):
    path = file("id,w,ok,doors,y,x\n1,2,true,2,a,0.5\n2,0,FALSE,4,b,0.7\n3,1,true,5more,a,0.1\n")
    examples = read_for_training(path, Reading(target="Y", weight="2", ignore=["id"], categorical=["doors"]))
    assert {name: column.tolist() for name, column in examples.features.items()} == {
        "id": [False] * 3,
        "ok": [True, False, True],
        "doors": ["2", "4", "5more"],
        "x": [0.5, 0.7, 0.1],
    }
    assert (examples.target_name, examples.weights.tolist()) == ("y", [2, 0, 1])
    assert examples.options == {"ignore": ["id"], "categorical": ["doors"]}


def test_a_column_named_like_a_target_is_the_default(file):
    assert read_for_training(file("Class,x\na,1\nb,2\n"), Reading()).target_name == "Class"


@pytest.mark.parametrize(
    "name", ["*.csv", "d[a]ta.csv", "it's; DROP TABLE cells.csv", "s3:x=1.csv", "data.parquet"]
)
def test_a_name_is_only_a_name(file, name):
    file("other,y\n1,2\n3,4\n")
    assert_clean(read_for_training(file(CLEAN, name), Reading()))


def test_compressed_files_are_read(file):
    assert_clean(read_for_training(file(gzip.compress(CLEAN.encode()), "data.csv.gz"), Reading()))


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "[data].bin"
    pd.DataFrame(COLUMNS | {"kind": LABELS}, index=[5, 3, 9, 1, 0, 7]).to_parquet(path)
    assert_clean(read_for_training(path, Reading()))
    assert_clean(read_for_model(path, Reading(), MODEL, labelled=True))
    pd.DataFrame({'a"; --': ["1", "2"], "b": [True, False], "y": [3, 4]}).to_parquet(path)
    features = read_for_training(path, Reading()).features
    assert repr({name: column.tolist() for name, column in features.items()}) == repr(
        {'a"; --': ["1", "2"], "b": [True, False]}
    )


def test_parquet_reads_as_its_csv_does(tmp_path, file):
    frame = pd.DataFrame(
        {
            "size": [0.1, None, 1e20],
            "short": pd.array([0.1, 1234567, None], "Float32"),
            "word": ["a", None, "b"],
            "count": pd.array([2**60 + 1, 7, None], "Int64"),
            "price": [Decimal("1.50"), Decimal("2.25"), None],
            "flag": pd.array([True, None, False], "boolean"),
            "y": [3, 4, 3],
        }
    )
    frame.to_parquet(tmp_path / "typed")
    frame["short"] = [0.1, 1234567, None]
    for reading in Reading(), Reading(categorical=["size", "short", "count", "price"]):
        typed, written = (
            read_for_training(path, reading) for path in (tmp_path / "typed", file(frame.to_csv()))
        )
        assert repr((typed.features, typed.targets)) == repr((written.features, written.targets))


def test_times_are_the_seconds_that_a_data_frame_would_send(tmp_path, file):
    times = pd.to_datetime(pd.Series(["2024-02-29 12:30:00.5", None]))
    frame = pd.DataFrame({"at": times, "zoned": times.dt.tz_localize("Asia/Tokyo"), "day": times.dt.date})
    frame.assign(y=[1, 2]).to_parquet(tmp_path / "times")
    expected = as_features(frame)
    np.testing.assert_equal(read_for_training(tmp_path / "times", Reading()).features, expected)
    model = Expected(3, dict.fromkeys(frame, "number"))
    np.testing.assert_equal(read_for_model(file(frame.to_csv()), Reading(), model).features, expected)
    with pytest.raises(InputError, match="has '2024-01-02'"):
        read_for_model(file("at,zoned,day\n1,2,3\n2024-01-02,2,3\n"), Reading(), model)


def test_prediction_matches_names_and_reads_the_models_kinds(file):
    model = Expected(2, {"body_mass": "number", "code": "category"}, "y", ["007", "x"])
    path = file("note,Code,y,Body Mass\nNA,01,007,5\n=1,2,007,6\n")
    examples = read_for_model(path, Reading(keep=["note"]), model, labelled=True)
    assert {name: column.tolist() for name, column in examples.features.items()} == {
        "body_mass": [5, 6],
        "code": ["01", "2"],
    }
    assert (examples.targets.tolist(), examples.kept["note"].tolist()) == (["007", "007"], ["NA", "=1"])


def test_a_category_in_another_spelling_is_read_as_the_one_level_that_it_can_mean(file):
    model = Expected(1, {"site": "category"}, levels={"site": ["", "North", "a", "A"]})
    examples = read_for_model(file("site,x\nnorth,1\nNorth.,2\nA,3\na.,4\nWest,5\n,6\n"), Reading(), model)
    assert examples.features["site"].tolist() == ["North", "North", "A", "a.", "West", ""]
    assert "'north'" in examples.notes[0]
    labelled = read_for_model(file(CLEAN.replace("thé", "Thé.")), Reading(), MODEL, labelled=True)
    assert labelled.targets.tolist() == LABELS


def test_a_missing_column_is_named(file):
    with pytest.raises(InputError, match=r"needs the columns \['mass'\]"):
        read_for_model(file("length,site,other\n1,x,2\n"), Reading(), MODEL)


@pytest.mark.parametrize("row", ["1.5,2,North", "1.5,2,North,thé", "thé,1.5,2,North", "1.5,thé,2,North"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_headerless_file_is_matched_by_position(file, row, count):
    features = read_for_model(file(f"{row}\n" * count), Reading(), MODEL).features
    assert [column.tolist() for column in features.values()] == [
        [1.5] * count,
        [2] * count,
        ["North"] * count,
    ]


@pytest.mark.parametrize("content", ["7,8\n", "7,0.5,8\n", "a,b\n7,8\n", "a,y,b\n7,0.5,8\n"])
def test_a_model_from_a_headerless_file_knows_where_its_target_was(file, content):
    model = Expected(2, {"column1": "number", "column3": "number"}, "column2")
    features = read_for_model(file(content), Reading(), model).features
    assert {name: column.tolist() for name, column in features.items()} == {"column1": [7], "column3": [8]}


def like_training(path, **reading):
    examples = read_for_training(path, Reading(**reading))
    kinds = {
        name: "ignored" if name in examples.options["ignore"] else "number" for name in examples.features
    }
    classes = sorted(set(examples.targets)) if examples.targets.dtype == object else []
    return Expected(2, kinds, examples.target_name, classes, examples.tags)


@pytest.mark.parametrize("row", ["1,7,0.5,2,8", "1,7,2,8", "7,0.5,8", "7,8"])
def test_a_headerless_file_has_its_target_where_the_training_file_had(file, row):
    model = like_training(file("id,a,y,lot,b\n1,2,3.5,4,5\n"), target="y", ignore=["id", "lot"])
    features = read_for_model(file(row), Reading(), model).features
    assert {name: column.tolist() for name, column in features.items()} == {"a": [7], "b": [8]}


def test_a_column_that_cannot_be_the_target_is_not_taken_for_it(file):
    model = like_training(file("a,b,y\n1,2,no\n3,4,yes\n"))
    assert read_for_model(file("no,7,8"), Reading(), model).features["b"].tolist() == [8]
    assert read_for_model(file("7,8,?"), Reading(), model).features["b"].tolist() == [8]
    with pytest.raises(InputError, match="Say which is the target"):
        read_for_model(file("1001,7,8"), Reading(), model)


def test_an_ignored_column_is_not_confused_with_the_target(file):
    model = like_training(file("id,a,b,y\n1,2,3,4.5\n"), ignore=["id"])
    with pytest.raises(InputError, match="either the target or 'id'"):
        read_for_model(file("7,8,0.5"), Reading(), model)
    assert read_for_model(file("7,8,0.5"), Reading(target="3"), model).features["a"].tolist() == [7]


def test_a_model_from_a_matrix_takes_columns_in_order_and_never_guesses_the_target(file):
    model = Expected(2, {})
    assert read_for_model(file("b,a\n1,2\n"), Reading(), model).features.tolist() == [[1, 2]]
    path = file("1,2,3\n")
    assert read_for_model(path, Reading(target="1"), model).features.tolist() == [[2, 3]]
    with pytest.raises(InputError, match="--target 3 for the last"):
        read_for_model(path, Reading(), model)
    with pytest.raises(InputError, match=r"takes 2 columns.* has 4"):
        read_for_model(file("1,2,3,4\n"), Reading(), model)


def test_one_column_with_decimal_commas_is_not_split(file):
    with pytest.raises(InputError, match="line 2 has 2 cells where 1"):
        read_for_model(file("x\n1,5\n2,5\n"), Reading(), Expected(1, {"x": "number"}, "y"))


def test_a_wide_table_keeps_its_rows_and_columns_apart(file):
    numbers = np.random.default_rng(0).integers(1000, size=(70, 2000))
    lines = [[f"gene{at}" for at in range(2000)], *numbers.astype(str)]
    examples = read_for_training(file("\n".join(map(",".join, lines))), Reading(categorical=["2000"]))
    np.testing.assert_array_equal(np.column_stack(list(examples.features.values())), numbers[:, :-1])
    assert examples.targets.tolist() == numbers[:, -1].astype(str).tolist()
