import os
import time
import uuid
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from svm_engine.data import Dataset
from svm_engine.errors import NotFoundError
from svm_engine.jobs import sweeper
from svm_engine.jobs.events import Submitted, Succeeded
from svm_engine.jobs.records import Records
from svm_engine.store.changes import Origin
from svm_engine.store.models import Models
from svm_engine.store.store import open_store

HOUR = 3600


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path, 0) as opened:
        yield opened


def sweep(store):
    records = Records(store.blobs)
    records.catch_up()
    sweeper.sweep(store, records)


def add_dataset(store, age=0):
    path = store.datasets.path(store.datasets.save(Dataset(np.eye(2))))
    return path.rename(path.with_name(f"{int((time.time() - age) * 1000):012x}{uuid.uuid7().hex[12:]}")).name


def add_job(store, job_id, dataset_id="", uploaded=False, ended_ago=None):
    facts = {"name": "m", "options": {}, "fingerprint": "", "tags": {}, "actor": "", "server": "gone"}
    job = Records(store.blobs).add(job_id, Submitted(dataset_id=dataset_id, uploaded=uploaded, **facts))
    if ended_ago is not None:
        job.log.append(lambda: Succeeded(version=1, time=datetime.now(UTC) - timedelta(seconds=ended_ago)))


def add_file(store, job_id, model_file, age):
    store.models.files.add(job_id, model_file)
    os.utime(store.blobs.path(f"models/{job_id}.safetensors"), (time.time() - age,) * 2)


def job_ids(store):
    return {name.partition(".")[0] for name in store.blobs.names("jobs")}


def test_data_stays_while_it_is_a_recent_upload_or_a_job_needs_it(store):
    recent, needed, abandoned, spent = (add_dataset(store, age) for age in (0, 99 * HOUR, 3 * HOUR, 0))
    add_job(store, "a", recent, uploaded=True, ended_ago=0)
    add_job(store, "b", needed)
    add_job(store, "c", spent, ended_ago=0)
    with pytest.raises(NotFoundError, match="expired"):
        store.datasets.open(abandoned)
    sweep(store)
    assert store.datasets.ages().keys() == {recent, needed}


def test_job_records_go_after_a_week_or_when_many_are_newer(store, monkeypatch):
    add_job(store, "waiting")
    for job_id, age in {"now": 0, "minute": 60, "day": 24 * HOUR, "month": 720 * HOUR}.items():
        add_job(store, job_id, ended_ago=age)
    sweep(store)
    assert job_ids(store) == {"waiting", "now", "minute", "day"}
    monkeypatch.setattr(sweeper, "_MOST_RECORDS", 1)
    sweep(store)
    assert job_ids(store) == {"waiting", "now", "minute"}


def test_a_record_that_was_half_erased_is_finished_off(store):
    add_job(store, "old", ended_ago=720 * HOUR)
    store.blobs.delete("jobs/old.000001.json")
    sweep(store)
    assert job_ids(store) == set()


def test_a_model_file_goes_only_when_nothing_can_publish_or_serve_it(store, model_file):
    add_file(store, "arriving", model_file, 0)
    for job_id in "live", "deleted", "unfinished", "orphan":
        add_file(store, job_id, model_file, 2 * HOUR)
    add_job(store, "unfinished")
    for job_id in "live", "deleted":
        store.models.publish("m", Origin(job_id=job_id), model_file)
    store.models.delete("m:2", "")
    add_file(store, "deleted", model_file, 0)  # as a kill between the event and the removal leaves it
    sweep(store)
    assert store.models.files.job_ids() == ["arriving", "live", "unfinished"]


def test_an_old_file_that_another_replica_has_just_published_stays(store, model_file):
    add_file(store, "job", model_file, 2 * HOUR)  # from an attempt before a long outage
    Models(store.blobs, 0).publish("m", Origin(job_id="job"), model_file)
    add_job(store, "job", ended_ago=0)
    sweep(store)
    assert store.models.files.job_ids() == ["job"]


def test_a_damaged_history_keeps_the_file_that_it_may_name(tmp_path, model_file):
    with open_store(tmp_path, 0) as store:
        add_file(store, "job", model_file, 2 * HOUR)
        store.models.publish("m", Origin(job_id="job"), model_file)
    (tmp_path / "names" / "m.000001.json").write_text("rot")
    with open_store(tmp_path, 0) as store:
        sweep(store)
        assert store.models.files.job_ids() == ["job"]
