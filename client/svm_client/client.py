"""The blocking client: `Calls` and `AsyncJob`, run to their end on the calling thread."""

import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, Self, override

from numpy.typing import NDArray

from svm_client.calls import Calls
from svm_client.connection.credentials import Credentials, Pem
from svm_client.connection.session import DEFAULT_ADDRESS, DEFAULT_TIMEOUT, Session
from svm_client.connection.transport import BlockingTransport, iterate, run
from svm_client.jobs import AsyncJob, JobView
from svm_client.records import JobStatus
lazy from svm_client.connection.local import LocalServer

type _Method[**P, T] = Callable[Concatenate[Any, P], T]


def _blocking[**P, T](method: _Method[P, Coroutine[Any, Any, T]]) -> _Method[P, T]:
    """A method of `self._inner`, with its signature and documentation."""

    @wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(method(self._inner, *args, **kwargs))

    return call


def _giving_job[**P](method: _Method[P, AsyncJob]) -> _Method[P, Job]:
    @wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        return Job(method(self, *args, **kwargs))

    return call


class Job(JobView):
    """A training job. It goes on whether or not anyone is watching."""

    def __init__(self, inner: AsyncJob) -> None:
        self._inner = inner

    @property
    @override
    def status(self) -> JobStatus:
        return self._inner.status

    def watch(self) -> Iterator[JobStatus]:
        """The job as it stands, then each change until it ends. It resumes after a dropped connection."""
        return iterate(self._inner.watch())

    refresh = _blocking(AsyncJob.refresh)
    cancel = _blocking(AsyncJob.cancel)
    result = _blocking(AsyncJob.result)


class Client:
    """A connection to a server, which any number of threads may share.

    `timeout` is the seconds allowed to each call. Waiting for a job has no limit. `tls=True` trusts the
    public authorities, and `tls_ca` your own; `tls_cert` and `tls_key` are the client's, for mutual TLS.
    """

    def __init__(
        self,
        address: str | LocalServer = DEFAULT_ADDRESS,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: bool = False,
        tls_ca: Pem | None = None,
        tls_cert: Pem | None = None,
        tls_key: Pem | None = None,
    ) -> None:
        credentials = Credentials(token, tls, tls_ca, tls_cert, tls_key)
        self._inner = Calls(Session(BlockingTransport, address, timeout, credentials))

    @classmethod
    def local(cls, store: str | os.PathLike[str], *, timeout: float | None = DEFAULT_TIMEOUT) -> Self:
        """Starts a private server that keeps its models in the folder `store`, until the client closes."""
        return cls(LocalServer(store), timeout=timeout)

    @property
    def address(self) -> str:
        return self._inner.address

    train = _blocking(Calls.train)
    submit = _giving_job(_blocking(Calls.submit))
    predict = _blocking(Calls.predict)
    decision_function = _blocking(Calls.decision_function)
    predict_proba = _blocking(Calls.predict_proba)
    evaluate = _blocking(Calls.evaluate)
    compare = _blocking(Calls.compare)
    describe = _blocking(Calls.describe)
    models = _blocking(Calls.models)
    versions = _blocking(Calls.versions)
    job = _giving_job(_blocking(Calls.job))
    download = _blocking(Calls.download)
    export = _blocking(Calls.export)
    upload = _blocking(Calls.upload)
    set_alias = _blocking(Calls.set_alias)
    rollback = _blocking(Calls.rollback)
    remove_alias = _blocking(Calls.remove_alias)
    set_tags = _blocking(Calls.set_tags)
    delete = _blocking(Calls.delete)
    history = _blocking(Calls.history)
    close = _blocking(Calls.close)

    def predict_stream(self, ref: str, batches: Iterable[Any]) -> Iterator[NDArray[Any]]:
        """`predict` for each batch, in order. Another thread takes batches and sends them ahead."""
        return iterate(self._inner.predict_stream(ref, batches))

    def jobs(self, name: str | None = None) -> list[Job]:
        """All jobs, or those that train one name, newest first."""
        return [Job(job) for job in run(self._inner.jobs(name))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
