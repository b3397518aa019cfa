"""Between messages and the engine's values."""

import numpy as np

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, decode_features, encode_column, encode_options, fill_numbers
from svm_engine.data import Dataset
from svm_engine.jobs.events import Failed, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.limits import MB, NUMBER_BYTES, Limits
from svm_engine.model.report import Report
from svm_engine.store.changes import Change, Version
from svm_engine.store.models import Models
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


def event_message(event: Change) -> pb.HistoryEvent:
    message = pb.HistoryEvent(
        actor=event.actor, action=event.action, versions=event.versions, alias=event.alias
    )
    message.time.FromDatetime(event.time)
    return message


def summary_message(version: Version, models: Models) -> pb.ModelInfo:
    return _placed(report_message(version.summary), version, models)


def description_message(version: Version, models: Models, limits: Limits) -> pb.ModelInfo:
    """Loads the model."""
    model = models.load(version)
    message = _placed(report_message(model.report), version, models)
    if (slopes := model.machines.slopes) is not None and slopes.size * NUMBER_BYTES > limits.answer_mb * MB:
        message.notes.append(
            "coef is too large for an answer (--max-answer-mb). Download the model to read it."
        )
    elif (coef := model.coef) is not None:
        for slope in coef:
            fill_numbers(message.coef.add(), "values", slope)
    return message


def report_message(report: Report) -> pb.ModelInfo:
    message = pb.ModelInfo(
        params=encode_options(report.params), **report.model_dump(exclude=_SPELLED_OTHERWISE)
    )
    if classes := report.classes:
        message.classes.CopyFrom(
            encode_column(np.array(classes, object if type(classes[0]) is str else None))
        )
    return message


def _placed(message: pb.ModelInfo, version: Version, models: Models) -> pb.ModelInfo:
    """Adds what the store knows of a model."""
    message.name, message.version = version.name, version.number
    message.job_id = version.job_id if version.action == "train" else ""
    message.data_fingerprint = version.fingerprint
    message.create_time.FromDatetime(version.time)
    message.aliases.extend(models.aliases_of(version))
    message.tags.update(models.tags_of(version))
    return message
