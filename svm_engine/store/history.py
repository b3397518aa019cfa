"""What has happened to one model name."""

from typing import Literal

from pydantic import TypeAdapter

from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.model.report import Report
from svm_engine.store.blobs import Blobs
from svm_engine.store.log import Event, Log


class Version(Event):
    """The event that publishes a model file under a name."""

    event: Literal["published"] = "published"
    name: str
    number: int
    job_id: str
    """Also the name of the model file."""
    summary: Report
    """The report without its long lists, so that a listing opens no model file."""


_EVENTS = TypeAdapter(Version)


class History:
    def __init__(self, blobs: Blobs, name: str, length: int = 0) -> None:
        self.name = name
        self.newest: Version | None = None
        self.damage = ""
        """Why the log cannot be replayed. The name is then refused: a part of its history could mislead."""
        self._versions: dict[int, Version] = {}
        self._by_job: dict[str, Version] = {}
        self._log = Log(blobs, f"names/{name}", _EVENTS, self._apply)
        try:
            self._log.replay(length)
        except DamagedError as error:
            self.damage, self.newest = str(error), None

    def publish(self, job_id: str, report: Report) -> Version:
        """Gives the job's model the next number, or returns the version that it already has."""
        summary = report.model_copy(update={"intercept": [], "margin": [], "loss_curve": []})

        def next_version() -> Version | None:
            if job_id in self._by_job:
                return None
            return Version(name=self.name, number=len(self._by_job) + 1, job_id=job_id, summary=summary)

        self._log.append(next_version)
        return self._by_job[job_id]

    def published_by(self, job_id: str) -> Version | None:
        return self._by_job.get(job_id)

    def version(self, number: int) -> Version:
        if number not in self._versions:
            raise NotFoundError(
                f"model: '{self.name}' has no version {number}. Its newest is {max(self._versions)}."
            )
        return self._versions[number]

    def versions(self) -> list[Version]:
        return list(self._versions.values())

    def _apply(self, version: Version) -> None:
        self._versions[version.number] = self._by_job[version.job_id] = self.newest = version
