import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from svm_cli.errors import InputError
from svm_cli.files.examples import Expected, Reading
from svm_cli.files.reader import read_for_model, read_for_training


def dense(examples):
    return sparse.csr_array(examples.features).toarray()


def trained_on(path):
    examples = read_for_training(path, Reading())
    return Expected(examples.features.shape[1], {}, tags=examples.tags)


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("density", [0.1, 0.9])
def test_it_reads_what_scikit_learn_writes(tmp_path, zero_based, density):
    random = np.random.default_rng(0)
    X = (
        random.normal(size=(200, 9))
        * 10.0 ** random.integers(-9, 9, size=9)
        * (random.random((200, 9)) < density)
    )
    y = random.integers(-2, 3, size=200)
    dump_svmlight_file(X, y, str(tmp_path / "data"), zero_based=zero_based, comment="made up", query_id=y + 2)
    examples = read_for_training(tmp_path / "data", Reading())
    np.testing.assert_allclose(dense(examples), X, rtol=1e-15)
    assert repr(examples.targets.tolist()) == repr(y.tolist())
    assert sparse.issparse(examples.features) == (density < 0.5)


def test_it_takes_what_people_type(file):
    examples = read_for_training(file("\ufeff+1 3:.5  1:2e0 # note\r\n\r\n-1\t2:-1.\r\n1"), Reading())
    assert dense(examples).tolist() == [[2, 0, 0.5], [0, -1, 0], [0, 0, 0]]
    assert examples.targets.tolist() == [1, -1, 1]


@pytest.mark.parametrize(("training", "expected"), [("1 0:1 2:1\n", [0, 5, 0]), ("1 1:1 3:1\n", [5, 0, 0])])
@pytest.mark.parametrize("test", ["1 1:5\n", "1:5\n"])
def test_a_test_file_is_read_with_the_models_width_and_base(file, training, expected, test):
    model = trained_on(file(training))
    assert dense(read_for_model(file(test), Reading(), model)).tolist() == [expected]


def test_unseen_features_are_left_out_aloud(file):
    model = trained_on(file("1 1:1 2:1\n"))
    examples = read_for_model(file("1 2:5 7:1\n"), Reading(), model)
    assert dense(examples).tolist() == [[0, 5]]
    assert "beyond index 2" in examples.notes[0]
    with pytest.raises(InputError, match="line 2 has index 0"):
        read_for_model(file("1 1:1\n1 0:5\n"), Reading(), model)


def test_for_other_models_the_base_is_proved_or_taken_for_one(file):
    model = Expected(3, {})
    assert dense(read_for_model(file("1 0:5\n"), Reading(), model)).tolist() == [[5, 0, 0]]
    assert dense(read_for_model(file("1 3:5\n"), Reading(), model)).tolist() == [[0, 0, 5]]
    assert dense(read_for_model(file("1 2:5\n"), Reading(index_base=0), model)).tolist() == [[0, 0, 5]]
    examples = read_for_model(file("1 2:5\n"), Reading(), model)
    assert dense(examples).tolist() == [[0, 5, 0]]
    assert "--index-base" in examples.notes[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:abc 2:1", "'1:abc'"),
        ("1 1:1 2", "'2'"),
        ("1 1:1 2:", "'2:'"),
        ("1 -1:1", "'-1:1'"),
        ("1 1:0,5", "'1:0,5'"),
        ("1 1:nan", "'1:nan'"),
        ("1 99999999999:1", "'99999999999:1'"),
        ("1,2 1:1", "'1,2'"),
        ("1 2:1 1:1 2:3", "index 2 twice"),
        ("1:1 2:1", "no label"),
    ],
)
def test_a_malformed_line_is_named(file, line, cause):
    with pytest.raises(InputError, match=f"line 3 has {cause}"):
        read_for_training(file(f"1 1:1 2:1\n\n{line}\n"), Reading())


def test_times_of_day_do_not_make_a_table_libsvm(file):
    examples = read_for_training(file("1\t12:30\t13:45\ta\n2\t12:30\t14:00\tb\n"), Reading())
    assert examples.targets.tolist() == ["a", "b"]
