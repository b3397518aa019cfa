"""Between messages and the engine's values."""

import numpy as np

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, decode_features, encode_column, encode_options, fill_numbers
from svm_engine.data import Dataset
from svm_engine.jobs.events import Failed, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.model.model import Model
from svm_engine.model.report import Report
from svm_engine.store.changes import Version
from svm_server.status import status_of

_SPELLED_OTHERWISE = {"classes", "params"}


def dataset_from(message: pb.Dataset) -> Dataset:
    return Dataset(
        features=decode_features(message.features),
        targets=decode_column(message.targets, "targets") if message.HasField("targets") else None,
        sample_weight=np.array(message.sample_weight) if message.sample_weight else None,
        groups=decode_column(message.groups, "groups") if message.HasField("groups") else None,
        target_name=message.targets.name,
    )


def job_message(job: Job) -> pb.Job:
    state, ending = job.state, job.ending
    message = pb.Job(
        id=job.id,
        name=job.submitted.name,
        state=pb.JobState.Value(f"JOB_STATE_{state.upper()}"),
        progress=job.progress,
    )
    message.create_time.FromDatetime(job.submitted.time)
    if job.start_time:
        message.start_time.FromDatetime(job.start_time)
    if ending:
        message.end_time.FromDatetime(ending.time)
    if isinstance(ending, Succeeded):
        message.version = ending.version
    elif isinstance(ending, Failed):
        code, message.error = status_of(ending.error())
        message.error_code = code.name
    return message


def summary_message(version: Version) -> pb.ModelInfo:
    return _info(version, version.summary)


def description_message(version: Version, model: Model) -> pb.ModelInfo:
    message = _info(version, model.report)
    for slope in () if (coef := model.coef) is None else coef:
        fill_numbers(message.coef.add(), "values", slope)
    return message


def _info(version: Version, report: Report) -> pb.ModelInfo:
    message = pb.ModelInfo(
        name=version.name,
        version=version.number,
        job_id=version.job_id,
        params=encode_options(report.params),
        **report.model_dump(exclude=_SPELLED_OTHERWISE),
    )
    message.create_time.FromDatetime(version.time)
    if classes := report.classes:
        message.classes.CopyFrom(
            encode_column(np.array(classes, object if type(classes[0]) is str else None))
        )
    return message
