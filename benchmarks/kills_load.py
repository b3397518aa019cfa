"""Mixed load that notes all that the server acknowledges, and afterwards holds the server to it."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
import numpy as np

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, encode_column, encode_features
from svm_api.svm_pb2_grpc import SvmServiceStub

PATIENCE_SECONDS = 400
_MOST_OPEN_JOBS = 4
_SIDES = np.arange(200) % 2
_ROWS = encode_features(np.random.default_rng(0).normal(size=(200, 2)) + 10 * _SIDES[:, None])


class Load:
    """Each step is one thread's, and may be cut short by a kill at any point."""

    def __init__(self, stub: SvmServiceStub) -> None:
        self.labels: dict[str, int] = {}
        """Of each acknowledged job: its classes are this number and the next, so no two models agree."""
        self.endings: dict[str, pb.Job] = {}
        self.changes: list[tuple[str, int]] = []
        self.predictions = 0
        self._stub = stub
        self._serial = itertools.count(2, 2)
        stub.Train(pb.TrainRequest(name="served", data=_dataset(0), wait=True), timeout=PATIENCE_SECONDS)
        self._model_file = b"".join(p.data for p in stub.ExportModel(pb.ExportModelRequest(model="served")))
        self._change_alias(version=1)

    def steps(self) -> list[Callable[[], None]]:
        return [self._train, self._release, self._predict]

    def faults(self) -> Iterator[str]:
        """Waits for every job to end, and says what is not as it was acknowledged."""
        yield from self._job_faults()
        yield from self._release_faults()

    def _train(self) -> None:
        for job_id in self.labels.keys() - self.endings.keys():
            if (job := self._stub.GetJob(pb.GetJobRequest(id=job_id)).job).HasField("end_time"):
                self.endings[job_id] = job
        if len(self.labels) - len(self.endings) < _MOST_OPEN_JOBS:
            label = next(self._serial)
            request = pb.TrainRequest(name="trained", data=_dataset(label), request_id=str(label))
            if label % 3 == 0:
                chunks = iter([pb.UploadDatasetRequest(chunk=_dataset(label))] * 2)
                request.dataset_id = self._stub.UploadDataset(chunks).dataset_id
            self.labels[self._stub.Train(request).job.id] = label

    def _release(self) -> None:
        kept, doomed = self._import(), self._import()
        self._stub.SetTags(pb.SetTagsRequest(model=f"served:{kept}", tags={"checked": "yes"}))
        self.changes.append(("tag", kept))
        self._change_alias(version=kept)
        self._stub.DeleteModel(pb.DeleteModelRequest(model=f"served:{doomed}"))
        self.changes.append(("delete", doomed))
        if kept % 3 == 0:
            self._change_alias(rollback=True)

    def _predict(self) -> None:
        if not self._answers_with("served@live", 0):
            raise AssertionError("served@live gave a wrong answer")
        self.predictions += 1

    def _import(self) -> int:
        request = pb.ImportModelRequest(name="served", data=self._model_file)
        self.changes.append(("import", self._stub.ImportModel(iter([request])).model.version))
        return self.changes[-1][1]

    def _change_alias(self, **move: Any) -> None:
        version = self._stub.SetAlias(pb.SetAliasRequest(name="served", alias="live", **move)).version
        self.changes.append(("rollback" if "rollback" in move else "alias", version))

    def _answers_with(self, model: str, label: int) -> bool:
        answer = self._stub.Predict(pb.PredictRequest(model=model, features=_ROWS))
        return np.array_equal(decode_column(answer.predictions), _SIDES + label)

    def _job_faults(self) -> Iterator[str]:
        jobs = self._settled_jobs()
        yield from (f"job {job_id} is lost" for job_id in self.labels.keys() - jobs.keys())
        for job in jobs.values():
            if not job.HasField("end_time"):
                yield f"job {job.id} is stuck"
            elif job.error_code not in ("", "ABORTED"):  # which is a job that lost two workers
                yield f"job {job.id} failed: {job.error}"
            elif self.endings.setdefault(job.id, job).version != job.version:
                yield f"job {job.id} changed its ending"
            label = self.labels.get(job.id)
            if job.version and label and not self._answers_with(f"trained:{job.version}", label):
                yield f"trained:{job.version} is not the model of job {job.id}"
        versions = _pages(self._stub.ListModels, pb.ListModelsRequest(name="trained"), "models")
        published = {info.job_id: info.version for info in versions}
        if list(published.values()) != list(range(1, len(versions) + 1)):
            yield "a job published twice, or a number was skipped"
        if any(published.get(job.id, 0) != job.version for job in jobs.values()):
            yield "the versions are not those that the jobs report"

    def _settled_jobs(self) -> dict[str, pb.Job]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            jobs = _pages(self._stub.ListJobs, pb.ListJobsRequest(name="trained"), "jobs")
            if all(job.HasField("end_time") for job in jobs) or time.monotonic() > deadline:
                return {job.id: job for job in jobs}
            time.sleep(0.2)

    def _release_faults(self) -> Iterator[str]:
        events = _pages(self._stub.ListHistory, pb.ListHistoryRequest(name="served"), "events")
        history = [(event.action, event.versions[0]) for event in events]
        rest = iter(history)  # which may also hold changes whose acknowledgement was cut off
        if lost := next((change for change in self.changes if change not in rest), None):
            yield f"the change {lost} is lost"
        versions = _pages(self._stub.ListModels, pb.ListModelsRequest(name="served"), "models")
        deleted = {number for action, number in history if action == "delete"}
        if {info.version for info in versions} != {number for _, number in history} - deleted:
            yield "the versions are not those that the history leaves"
        last_move = [number for action, number in history if action in ("alias", "rollback")][-1]
        if [info.version for info in versions if info.aliases] != [last_move]:
            yield "the alias is not where it was last moved"
        for info in versions:
            if not self._answers_with(f"served:{info.version}", 0):
                yield f"served:{info.version} gives a wrong answer"


def is_cut_off(error: Exception) -> bool:
    return isinstance(error, grpc.RpcError) and error.code() == grpc.StatusCode.UNAVAILABLE


def _dataset(label: int) -> pb.Dataset:
    return pb.Dataset(features=_ROWS, targets=encode_column(_SIDES + label))


def _pages(call: Any, request: Any, field: str) -> list[Any]:
    items, request.page_size = [], 1000
    while True:
        page = call(request)
        items += getattr(page, field)
        if not page.next_page_token:
            return items
        request.page_token = page.next_page_token
