"""Removes what the store no longer needs. Any number of servers may do so at once."""

import time
from collections.abc import Iterator
from contextlib import suppress

from svm_engine.errors import NotFoundError
from svm_engine.jobs.job import Job
from svm_engine.jobs.records import Records
from svm_engine.store.datasets import UPLOAD_SECONDS
from svm_engine.store.store import Store

_GRACE_SECONDS = 3600
"""Far longer than any server takes between writing a blob and recording what it is for."""
_RECORD_SECONDS = 7 * 86400
_MOST_RECORDS = 1000


def sweep(store: Store, records: Records) -> None:
    _sweep_datasets(store, records)
    _sweep_model_files(store, records)
    for job in _old_jobs(records):
        records.erase(job)


def drop_used_uploads(store: Store, records: Records) -> None:
    """For a lone server as it stops, so that a short-lived one leaves no training data behind."""
    used = {job.submitted.dataset_id for job in records.oldest_first()}
    for dataset_id in (used & store.datasets.ages().keys()) - _needed_datasets(records):
        store.datasets.delete(dataset_id)


def _needed_datasets(records: Records) -> set[str]:
    return {job.submitted.dataset_id for job in records.unfinished()}


def _sweep_datasets(store: Store, records: Records) -> None:
    ages, needed = store.datasets.ages(), _needed_datasets(records)
    ended = [job.submitted for job in records.oldest_first() if job.closed]
    spent = {job.dataset_id for job in ended if not job.uploaded}
    for dataset_id, age in ages.items():
        if dataset_id not in needed and (dataset_id in spent or age > UPLOAD_SECONDS + _GRACE_SECONDS):
            store.datasets.delete(dataset_id)
    store.datasets.drop_copies(keep=needed)


def _sweep_model_files(store: Store, records: Records) -> None:
    files = store.models.files
    # In this order, a job that ends meanwhile is seen either as unfinished or by its version.
    stored = set(files.job_ids()) - {job.id for job in records.unfinished()}
    store.models.catch_up()  # another replica's job can be heard of before its version
    histories = store.models.histories()
    for history in histories:
        for job_id, version in history.by_job.copy().items():
            if job_id in stored and version.number not in history.versions:
                files.delete(job_id)
            stored.discard(job_id)
    if any(history.damage for history in histories):
        return  # the lost event may have published any of the rest
    for job_id in stored:
        with suppress(NotFoundError):
            if files.age(job_id) > _GRACE_SECONDS:
                files.delete(job_id)


def _old_jobs(records: Records) -> Iterator[Job]:
    """Damaged ones too, if they are known to have ended: an interrupted erasure leaves such a one."""
    jobs = [*records.oldest_first(), *records.damaged()]
    ages = [(time.time() - job.ending.time.timestamp(), job) for job in jobs if job.closed and job.ending]
    for rank, (age, job) in enumerate(sorted(ages, key=lambda pair: pair[0])):
        if age > (_RECORD_SECONDS if rank < _MOST_RECORDS else _GRACE_SECONDS):
            yield job
