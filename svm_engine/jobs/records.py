"""Every job in the store, whichever server runs it."""

import logging

from svm_engine.jobs.events import Submitted
from svm_engine.jobs.job import Job
from svm_engine.store.blobs import Blobs
from svm_engine.store.log import Lengths, lengths_in, replay_all
from svm_engine.store.names import JOB_ID

logger = logging.getLogger(__name__)


class Records:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._jobs: dict[str, Job] = {}

    # These answer from memory.

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def oldest_first(self) -> list[Job]:
        return sorted((job for job in list(self._jobs.values()) if not job.damage), key=lambda j: j.position)

    def unfinished(self) -> list[Job]:
        return [job for job in self.oldest_first() if not job.closed]

    def damaged(self) -> list[Job]:
        return [job for job in list(self._jobs.values()) if job.damage]

    # These wait for storage.

    def add(self, job_id: str, event: Submitted) -> Job:
        """Writes a job's first event, unless another server has."""
        job = Job(self._blobs, job_id)
        job.log.append(lambda: None if job.log.length else event)
        return self._jobs.setdefault(job_id, job)

    def fetch(self, job_id: str) -> Job | None:
        """The job as the store has it now."""
        if not JOB_ID.fullmatch(job_id):
            return None
        job = self._jobs.get(job_id) or Job(self._blobs, job_id)
        job.log.catch_up()
        return self._jobs.setdefault(job_id, job) if job.log.length else None

    def catch_up(self, lengths: Lengths | None = None) -> list[Job]:
        """Reads these logs, or all, and returns the jobs that had news."""
        if lengths is None:
            known = set(self._jobs)
            lengths = lengths_in(self._blobs.names("jobs"))
            for erased in known - lengths.keys():
                self._jobs.pop(erased, None)
        behind = {key: n for key, n in lengths.items() if not (job := self.get(key)) or job.log.length < n}
        return list(filter(None, replay_all(self._blobs, self._replay, behind)))

    def erase(self, job: Job) -> None:
        job.log.erase()
        self._jobs.pop(job.id, None)

    def _replay(self, job_id: str, length: int) -> Job | None:
        job = self._jobs.get(job_id) or Job(self._blobs, job_id)
        job.log.replay(length)
        if job.damage:
            logger.error("Job %s is lost. %s", job_id, job.damage)
        if job.log.length and (kept := self._jobs.setdefault(job_id, job)) is not job:
            kept.log.replay(length)
        return self._jobs.get(job_id)
