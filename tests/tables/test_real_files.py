"""Raw files, with no option but the target."""

import pytest

from benchmarks import scaling
from benchmarks.datasets import DEFAULT_FOLDER
from tests.harness.engine import fit

pytestmark = pytest.mark.skipif(not DEFAULT_FOLDER.is_dir(), reason="the data sets are not in ../shared/data")


@pytest.mark.parametrize(
    ("name", "least"), [("adult.data", 84.5), ("penguins.csv", 95), ("penguins-raw.csv", 95)]
)
def test_held_out_accuracy(name, least):
    assert scaling.score(*scaling.splits(DEFAULT_FOLDER, name)[0], "auto") >= least


def test_what_is_left_out_of_the_raw_penguins():
    training, _ = scaling.splits(DEFAULT_FOLDER, "penguins-raw.csv")[0]
    left_out = {column.name for column in fit(*training).report.columns if column.kind == "ignored"}
    assert left_out == {"Region", "Stage", "Individual ID", "Date Egg", "Comments"}
