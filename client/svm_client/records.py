"""What the server tells of models and jobs, as plain read-only values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from svm_api import codec
from svm_api import svm_pb2 as pb

type JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class ColumnInfo:
    """A column of a training table, and what was done with it. An "ignored" one need not be sent."""

    name: str
    kind: str
    treatment: str
    missing: int
    levels: tuple[str, ...]
    fill: float | None

    @classmethod
    def from_message(cls, message: pb.ColumnInfo) -> Self:
        fill = message.fill if message.HasField("fill") else None
        return cls(
            message.name, message.kind, message.treatment, message.missing, tuple(message.levels), fill
        )


@dataclass(frozen=True)
class Trial:
    """One cross-validated setting. One that was dropped early has fewer `fold_scores` than the others."""

    params: Mapping[str, float]
    score: float
    fold_scores: tuple[float, ...]

    @classmethod
    def from_message(cls, message: pb.Trial) -> Self:
        return cls(dict(sorted(message.params.items())), message.score, tuple(message.fold_scores))


@dataclass(frozen=True, repr=False)
class ModelInfo:
    """A model version. What does not apply to it is None. `svm.proto` describes each field."""

    name: str
    version: int
    create_time: datetime | None
    job_id: str
    task: str
    classes: NDArray[Any] | None = field(compare=False)
    target: str
    params: Mapping[str, Any]
    n_rows: int
    n_features: int
    columns: tuple[ColumnInfo, ...] = field(compare=False)
    n_support: int
    converged: bool
    stop_reason: str
    duality_gap: float | None
    objective: float | None
    train_seconds: float
    metrics: Mapping[str, float]
    intercept: NDArray[np.float64] | None = field(compare=False)
    coef: NDArray[np.float64] | None = field(compare=False)
    margin: NDArray[np.float64] | None = field(compare=False)
    loss_curve: NDArray[np.float64] | None = field(compare=False)
    rows_without_target: int
    trials: tuple[Trial, ...] = field(compare=False)
    notes: tuple[str, ...] = field(compare=False)
    aliases: tuple[str, ...] = field(compare=False)
    tags: Mapping[str, str] = field(compare=False)
    data_fingerprint: str

    @classmethod
    def from_message(cls, message: pb.ModelInfo) -> Self:
        classes = codec.decode_column(message.classes)
        return cls(
            name=message.name,
            version=message.version,
            create_time=_time(message, "create_time"),
            job_id=message.job_id,
            task=message.task,
            classes=classes if len(classes) else None,
            target=message.target,
            params=codec.decode_options(message.params),
            n_rows=message.n_rows,
            n_features=message.n_features,
            columns=tuple(map(ColumnInfo.from_message, message.columns)),
            n_support=message.n_support,
            converged=message.converged,
            stop_reason=message.stop_reason,
            duality_gap=message.duality_gap if message.HasField("duality_gap") else None,
            objective=message.objective if message.HasField("objective") else None,
            train_seconds=message.train_seconds,
            metrics=dict(sorted(message.metrics.items())),
            intercept=_array(message.intercept),
            coef=_array([row.values for row in message.coef]),
            margin=_array(message.margin),
            loss_curve=_array(message.loss_curve),
            rows_without_target=message.rows_without_target,
            trials=tuple(map(Trial.from_message, message.trials)),
            notes=tuple(message.notes),
            aliases=tuple(message.aliases),
            tags=dict(sorted(message.tags.items())),
            data_fingerprint=message.data_fingerprint,
        )

    @property
    def ref(self) -> str:
        """The reference to exactly this version, such as "spam:3"."""
        return f"{self.name}:{self.version}"

    @property
    def labels(self) -> list[Any]:
        """What `predict` can give: the classes, −1 and 1 for a one-class model, or none for a regression."""
        if self.classes is None:
            return [-1, 1] if self.task == "one_class" else []
        return list(self.classes.tolist())

    @property
    def has_probabilities(self) -> bool:
        return bool(self.params.get("probability"))

    @property
    def stopped_short(self) -> bool:
        """Whether training ended before it converged. Of an imported model, that is not known."""
        return not self.converged and self.stop_reason != "imported"

    def __repr__(self) -> str:
        facts = [
            self.task,
            f"{self.params.get('kernel')} kernel",
            f"{self.n_rows:,} rows × {self.n_features:,} features",
            f"{self.n_support:,} support vectors",
            f"NOT CONVERGED ({self.stop_reason})" if self.stopped_short else self.stop_reason,
            *([] if self.duality_gap is None else [f"gap {self.duality_gap:.1e}"]),
            *(f"{name} {score:.4g}" for name, score in self.metrics.items()),
        ]
        return f"<ModelInfo {self.ref}: {', '.join(facts)}>"


@dataclass(frozen=True)
class JobStatus:
    """A job at one moment. `progress` runs from 0 to 1; `version` is the one that it published."""

    id: str
    name: str
    state: JobState
    progress: float
    version: int | None
    error: str
    error_code: str
    create_time: datetime | None
    start_time: datetime | None
    end_time: datetime | None

    @classmethod
    def from_message(cls, message: pb.Job) -> Self:
        return cls(
            id=message.id,
            name=message.name,
            state=cast("JobState", pb.JobState.Name(message.state).removeprefix("JOB_STATE_").lower()),
            progress=message.progress,
            version=message.version or None,
            error=message.error,
            error_code=message.error_code,
            create_time=_time(message, "create_time"),
            start_time=_time(message, "start_time"),
            end_time=_time(message, "end_time"),
        )

    @property
    def done(self) -> bool:
        return self.state not in ("queued", "running")


@dataclass(frozen=True)
class HistoryEvent:
    """One thing that was done to a name. `actor` names the token that did it."""

    time: datetime | None
    actor: str
    action: str
    versions: tuple[int, ...]
    alias: str

    @classmethod
    def from_message(cls, message: pb.HistoryEvent) -> Self:
        return cls(
            _time(message, "time"), message.actor, message.action, tuple(message.versions), message.alias
        )


def _time(message: Any, name: str) -> datetime | None:
    return getattr(message, name).ToDatetime(UTC) if message.HasField(name) else None


def _array(values: Sequence[Any]) -> NDArray[np.float64] | None:
    return np.array(values) if values else None
