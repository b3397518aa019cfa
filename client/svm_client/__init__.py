"""The Python SDK of the SVM service."""

from svm_client.async_client import AsyncClient
from svm_client.client import Client, Job
from svm_client.downloaded import DownloadedModel
from svm_client.errors import (
    AccessError,
    ConflictError,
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
from svm_client.evaluation import Comparison, Evaluation
from svm_client.jobs import AsyncJob
from svm_client.options import Options
from svm_client.records import ColumnInfo, HistoryEvent, JobStatus, ModelInfo, Trial

__all__ = [
    "AccessError",
    "AsyncClient",
    "AsyncJob",
    "Client",
    "ColumnInfo",
    "Comparison",
    "ConflictError",
    "ConvergenceWarning",
    "DeadlineError",
    "DownloadedModel",
    "Evaluation",
    "HistoryEvent",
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
    "Trial",
    "UnavailableError",
]
