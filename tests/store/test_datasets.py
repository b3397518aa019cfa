import tracemalloc

import numpy as np
import pytest
from scipy.sparse import random_array

from svm_engine.data import Dataset
from svm_engine.errors import DamagedError, InvalidInputError, NotFoundError
from svm_engine.store.datasets import Datasets
from svm_engine.store.folder import Folder

FORMS = ["float64", "float32", "fortran", "sparse", "table"]


def random_dataset(form, seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(2, 40), random.integers(1, 6)
    texts = random.choice(np.array(["", "é\0", 'a,"b"\n', "=1"], object), rows)
    matrix = random.normal(size=(rows, columns))
    features = {
        "float64": matrix,
        "float32": matrix.astype(np.float32),
        "fortran": np.asfortranarray(matrix),
        "sparse": random_array((rows, columns), density=0.2 * seed, format="csr", rng=random),
        "table": {"targets": matrix[:, 0], "dense": texts, "indptr": matrix[:, 0] > 0, "n": np.arange(rows)},
    }[form]
    return Dataset(features, texts[::-1], random.random(rows), random.integers(3, size=rows), "label")


def rows_of(dataset, part):
    features = dataset.features
    features = (
        {name: c[part] for name, c in features.items()} if isinstance(features, dict) else features[part]
    )
    return Dataset(
        features, dataset.targets[part], dataset.sample_weight[part], dataset.groups[part], "label"
    )


def upload(datasets, chunks):
    with datasets.upload() as receiver:
        for chunk in chunks:
            receiver.add(chunk)
        return receiver.finish()


def assert_same(found, expected):
    def contents(dataset):
        features = dataset.features
        named = features if isinstance(features, dict) else {type(features).__name__: features}
        arrays = [*named.items(), *((f, getattr(dataset, f)) for f in ("targets", "sample_weight", "groups"))]
        return [(name, a.dtype, (a.toarray() if hasattr(a, "toarray") else a).tolist()) for name, a in arrays]

    assert contents(found) == contents(expected)
    assert found.target_name == expected.target_name


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", FORMS)
def test_a_dataset_comes_back_as_it_was_stored(tmp_path, form, seed):
    datasets, dataset = Datasets(Folder(tmp_path)), random_dataset(form, seed)
    assert_same(datasets.open(datasets.save(dataset)), dataset)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", FORMS)
def test_chunks_join_into_the_whole(tmp_path, form, seed):
    datasets, dataset = Datasets(Folder(tmp_path)), random_dataset(form, seed)
    parts = slice(0, 1), slice(1, 1), slice(1, 7), slice(7, None)
    dataset_id = upload(datasets, (rows_of(dataset, part) for part in parts))
    assert_same(datasets.open(dataset_id), dataset)
    assert datasets.fingerprint(dataset_id) == datasets.fingerprint(datasets.save(dataset))
    assert datasets.fingerprint(dataset_id) != datasets.fingerprint(datasets.save(rows_of(dataset, parts[2])))


def test_an_upload_holds_a_chunk_in_memory_and_not_the_whole(tmp_path):
    datasets, chunk_bytes = Datasets(Folder(tmp_path)), 1 << 20
    tracemalloc.start()
    dataset_id = upload(datasets, (Dataset(np.full((chunk_bytes // 64, 8), float(n))) for n in range(20)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert datasets.open(dataset_id).features.nbytes == 20 * chunk_bytes
    assert peak < 4 * chunk_bytes


def test_an_upload_of_single_rows_holds_nothing_for_each_row(tmp_path):
    datasets, rows = Datasets(Folder(tmp_path)), 3000
    tracemalloc.start()
    dataset_id = upload(datasets, (Dataset(np.full((1, 2), float(n))) for n in range(rows)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert datasets.open(dataset_id).features[:, 0].tolist() == list(range(rows))
    assert peak < 500_000


def test_columns_with_long_and_similar_names_are_each_compared(tmp_path):
    one, other = (
        "How often, in the last year, have you " + verb + " to work in the rain or the snow?"
        for verb in ("run", "ridden")
    )
    first = Dataset({one: np.array(["never", "daily"], object), other: np.ones(2)})
    with pytest.raises(InvalidInputError, match="is numbers here but texts"):
        upload(Datasets(Folder(tmp_path)), [first, Dataset({one: np.ones(2), other: np.ones(2)})])


def test_whole_numbers_in_one_chunk_do_not_round_the_fractions_of_another(tmp_path):
    datasets = Datasets(Folder(tmp_path))
    first, second = (
        Dataset(np.ones((1, 1), np.float32), np.array([1])),
        Dataset(np.array([[0.1]]), np.array([2.5])),
    )
    whole = datasets.open(upload(datasets, [first, second]))
    assert (whole.features.tolist(), whole.targets.tolist()) == ([[1], [0.1]], [1, 2.5])


def test_a_matrix_is_mapped_not_copied(tmp_path):
    datasets = Datasets(Folder(tmp_path))
    features = datasets.open(datasets.save(Dataset(np.ones((5, 3))))).features
    assert not features.flags.owndata
    assert not features.flags.writeable
    assert features.ctypes.data % 64 == 0


def test_any_changed_or_missing_byte_is_noticed(tmp_path):
    datasets = Datasets(Folder(tmp_path))
    dataset_id = datasets.save(Dataset(np.eye(2), np.arange(2)))
    path = datasets.path(dataset_id)
    good = path.read_bytes()
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
            path.unlink()
            path.write_bytes(bad)
            with pytest.raises(DamagedError):
                datasets.open(dataset_id)


@pytest.mark.parametrize("dataset_id", ["", "../svm-store.json", "0" * 12 + "70008" + "0" * 15])
def test_an_unknown_id_is_not_found(tmp_path, dataset_id):
    with pytest.raises(NotFoundError, match=r"^dataset_id: "):
        Datasets(Folder(tmp_path)).open(dataset_id)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (Dataset(np.ones((2, 3)), np.arange(2)), "3 columns here but a dense matrix of 2"),
        (Dataset(np.ones((2, 2)), np.arange(3)), "targets has 3 values for 2 rows"),
        (Dataset(np.ones((2, 2))), "targets is absent"),
        (Dataset(np.ones((2, 2)), np.array(["a", "b"], object)), "targets is texts"),
        (Dataset(np.ones((2, 2)), np.arange(2), np.ones(2)), "sample_weight is numbers here but absent"),
        (Dataset({"a": np.ones(2), "b": np.ones(2)}, np.arange(2)), "features is a table"),
    ],
)
def test_a_chunk_that_does_not_fit_is_refused(tmp_path, second, cause):
    with pytest.raises(InvalidInputError, match=f"chunk 2: .*{cause}"):
        upload(Datasets(Folder(tmp_path)), [Dataset(np.ones((2, 2)), np.arange(2)), second])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
