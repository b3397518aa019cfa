from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from svm_engine.errors import DamagedError, InvalidInputError, NotFoundError
from svm_engine.store.changes import Origin
from svm_engine.store.folder import Folder
from svm_engine.store.models import Models
from tests.harness.engine import blobs


def open_models(folder, cache_bytes=1 << 20):
    return Models(Folder(folder), cache_bytes)


def test_writers_that_share_only_the_blobs_never_give_out_a_number_twice(tmp_path, model_file):
    writers = [open_models(tmp_path) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        published = list(
            pool.map(lambda n: writers[n % 3].publish("m", Origin(job_id=f"job{n}"), model_file), range(24))
        )
    assert sorted(version.number for version in published) == list(range(1, 25))
    reopened = open_models(tmp_path)
    assert reopened.versions("m") == sorted(published, key=lambda version: version.number)
    assert reopened.find("m").number == 24


def test_a_job_publishes_once_even_through_another_writer(tmp_path, model_file):
    first, second = open_models(tmp_path), open_models(tmp_path)
    version = first.publish("m", Origin(job_id="job"), model_file)
    assert second.publish("m", Origin(job_id="job"), model_file) == version
    assert open_models(tmp_path).versions("m") == [version]


def test_names_that_look_like_each_others_records_stay_apart(tmp_path, model_file):
    names = ["a", "a.000001", "a.000001.json", "a."]
    for name in names:
        open_models(tmp_path).publish(name, Origin(job_id=f"job-{name}"), model_file)
    found = [(version.name, version.number) for version in open_models(tmp_path).newest_versions()]
    assert found == [(name, 1) for name in sorted(names)]


@pytest.mark.parametrize(
    "reference",
    ["", "../x", "Spam", "m:0", "m:-1", "m:1:1", "m:", "m@", "m@A", "m:1@a", "m\n", "m:٣", "x" * 65],
)
def test_a_malformed_reference_is_refused(tmp_path, reference):
    with pytest.raises(InvalidInputError, match=r"^model: "):
        open_models(tmp_path).find(reference)


def test_a_missing_version_names_the_newest(tmp_path, model_file):
    models = open_models(tmp_path)
    models.publish("m", Origin(job_id="job"), model_file)
    with pytest.raises(NotFoundError, match=r"no version 2\. Its newest is 1"):
        models.find("m:2")


HARMS = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "one digit": lambda path: path.write_bytes(path.read_bytes().replace(b'"number":2', b'"number":1')),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_event_costs_its_version_and_reuses_no_number(tmp_path, model_file, harm):
    models = open_models(tmp_path)
    for job, name in enumerate(["bad", "bad", "bad", "good"]):
        models.publish(name, Origin(job_id=f"job{job}"), model_file)
    HARMS[harm](tmp_path / "names" / "bad.000002.json")
    models = open_models(tmp_path)
    with pytest.raises(DamagedError, match=r"bad\.000002\.json"):
        models.find("bad:2")
    assert [models.find(reference).number for reference in ("bad", "bad:1", "good")] == [3, 1, 1]
    assert models.publish("bad", Origin(job_id="job9"), model_file).number == 4


def test_what_a_damaged_event_may_have_changed_is_refused_until_it_is_set_again(tmp_path, model_file):
    models = open_models(tmp_path)
    models.publish("m", Origin(job_id="a"), model_file)
    models.set_alias("m", "live", 1, "")
    models.publish("m", Origin(job_id="b"), model_file)
    HARMS["cut short"](tmp_path / "names" / "m.000003.json")
    models = open_models(tmp_path)
    for reference in "m", "m@live":
        with pytest.raises(DamagedError):
            models.find(reference)
    with pytest.raises(DamagedError):
        models.delete("m:1", "")
    models.set_alias("m", "live", 1, "")
    models.publish("m", Origin(job_id="c"), model_file)
    assert (models.find("m@live").number, models.find("m").number) == (1, 3)


def test_a_write_that_arrives_twice_counts_once(tmp_path, model_file):
    class Echoing(Folder):
        def create(self, key, content):
            super().create(key, content)
            return super().create(key, content)

    models = Models(Echoing(tmp_path), 1 << 20)
    for number in 1, 2, 3:
        models.publish("m", Origin(job_id=f"job{number}"), model_file)
        models.set_alias("m", "live", number, "")
    assert models.rollback("m", "live", "") == open_models(tmp_path).find("m@live").number == 2


def test_a_file_that_is_no_model_is_never_published(tmp_path, model_file):
    models = open_models(tmp_path)
    with pytest.raises(DamagedError):
        models.publish("m", Origin(job_id="job"), model_file[:-1])
    assert open_models(tmp_path).newest_versions() == []


def test_the_cache_drops_the_least_recently_used_and_loads_it_again(tmp_path, model_file):
    writer = open_models(tmp_path)
    a, b, c = (writer.publish("m", Origin(job_id=job), model_file) for job in "abc")
    models = open_models(tmp_path, cache_bytes=2 * writer.load(a).nbytes)
    for version in (a, b, a, c):
        models.load(version)
    assert [models.loaded(version) is not None for version in (a, b, c)] == [True, False, True]
    X, y = blobs(0, apart=20)
    np.testing.assert_array_equal(models.load(b).predict(X), y)
