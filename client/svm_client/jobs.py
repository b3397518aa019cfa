"""Following a training job to its model."""

import math
import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import override

from svm_api import svm_pb2 as pb
from svm_client.connection.session import Session
from svm_client.errors import (
    ConvergenceWarning,
    DeadlineError,
    JobCancelledError,
    UnavailableError,
    error_for,
)
from svm_client.records import JobState, JobStatus, ModelInfo

_ADVICE = {
    "time_limit": "raise time_limit",
    "max_iter": "raise max_iter",
    "stalled": "scale the features, lower C or raise tol",
}


class JobView(ABC):
    """What is known of a job without asking the server."""

    @property
    @abstractmethod
    def status(self) -> JobStatus:
        """The job as last seen."""

    @property
    def id(self) -> str:
        return self.status.id

    @property
    def state(self) -> JobState:
        return self.status.state

    def __repr__(self) -> str:
        status = self.status
        return f"<{type(self).__name__} {status.id} of {status.name}: {status.state}, {status.progress:.0%}>"


class AsyncJob(JobView):
    """A training job. It goes on whether or not anyone is watching."""

    def __init__(self, session: Session, message: pb.Job) -> None:
        self._session = session
        self._see(message)

    @property
    @override
    def status(self) -> JobStatus:
        return self._status

    async def refresh(self) -> JobStatus:
        """The job as it stands now."""
        return self._see((await self._session.call("GetJob", pb.GetJobRequest(id=self.id))).job)

    async def cancel(self) -> JobStatus:
        """Stops the job, and gives it as it ended. One that has already ended is left as it is."""
        return self._see((await self._session.call("CancelJob", pb.CancelJobRequest(id=self.id))).job)

    def watch(self) -> AsyncGenerator[JobStatus]:
        """The job as it stands, then each change until it ends. It resumes after a dropped connection."""
        return self._watch(math.inf)

    async def result(self, timeout: float | None = None) -> ModelInfo:
        """Waits for the model. After `timeout` seconds it raises DeadlineError, and the job goes on."""
        await self._wait(timeout)
        status = self.status
        if status.state == "cancelled":
            raise JobCancelledError(f"job {status.id} was cancelled")
        if status.state == "failed":
            raise error_for(status.error_code, status.error)
        request = pb.DescribeRequest(model=f"{status.name}:{status.version}")
        info = ModelInfo.from_message((await self._session.call("Describe", request)).model)
        if not info.converged:
            _warn_of(info)
        return info

    async def _wait(self, timeout: float | None) -> None:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        if timeout is not None and not self.status.done:
            await self.refresh()  # so that even a timeout of 0 finds a job that has ended
        if self.status.done:
            return
        try:
            async for _ in self._watch(deadline):
                pass
        except DeadlineError:
            raise DeadlineError(
                f"job {self.id} is still {self.state} after {timeout} s; it goes on"
            ) from None

    async def _watch(self, deadline: float) -> AsyncGenerator[JobStatus]:
        session, request = self._session, pb.WatchJobRequest(id=self.id)
        last = retry = None
        while True:
            timeout = None if deadline == math.inf else max(0.0, deadline - time.monotonic())
            try:
                async with aclosing(session.stream("WatchJob", request, timeout)) as responses:
                    async for response in responses:
                        retry = None
                        if (status := self._see(response.job)) != last:
                            yield (last := status)
                        if status.done:
                            return
                failure = UnavailableError(f"the server stopped reporting on job {self.id}")
            except UnavailableError as error:
                failure = error
            retry = retry or session.retry(session.timeout or math.inf)
            await retry.pause_or_raise(failure)

    def _see(self, message: pb.Job) -> JobStatus:
        self._status = JobStatus.from_message(message)
        return self._status


def _warn_of(info: ModelInfo) -> None:
    gap = "" if info.duality_gap is None else f", duality gap {info.duality_gap:.1e}"
    advice = f"; {_ADVICE[info.stop_reason]}" if info.stop_reason in _ADVICE else ""
    warnings.warn(
        f"{info.ref} did not converge ({info.stop_reason}{gap}){advice}",
        ConvergenceWarning,
        skip_file_prefixes=(f"{Path(__file__).parent}{os.sep}",),
    )
