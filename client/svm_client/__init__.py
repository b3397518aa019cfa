"""The Python SDK of the SVM service."""

from svm_client.async_client import AsyncClient
from svm_client.client import Client, Job
from svm_client.downloaded import DownloadedModel
from svm_client.errors import (
    ConvergenceWarning,
    DeadlineError,
    InvalidInputError,
    JobCancelledError,
    LimitError,
    NotFoundError,
    ServerError,
    SvmError,
    UnavailableError,
)
from svm_client.jobs import AsyncJob
from svm_client.options import Options
from svm_client.records import ColumnInfo, JobStatus, ModelInfo

__all__ = [
    "AsyncClient",
    "AsyncJob",
    "Client",
    "ColumnInfo",
    "ConvergenceWarning",
    "DeadlineError",
    "DownloadedModel",
    "InvalidInputError",
    "Job",
    "JobCancelledError",
    "JobStatus",
    "LimitError",
    "ModelInfo",
    "NotFoundError",
    "Options",
    "ServerError",
    "SvmError",
    "UnavailableError",
]
