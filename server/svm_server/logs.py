"""One line for each event, as text or JSON, with the ids that tie events together."""

import json
import logging
import time
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, override

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
"""Tasks and threads inherit it, so a job's lines name the request that made the job."""

_FIELDS = ("request_id", "job_id", "method", "actor", "code", "seconds", "model", "version")
"""What a logger may pass as `extra`."""


def start_logging(form: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("svm_engine", "svm_server"):
        logging.getLogger(package).setLevel(level.upper())


class Ration:
    """Keeps a flood of bad calls from filling the disk with lines. The metrics still count them all."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._second = self._taken = 0

    def take(self) -> bool:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._taken = second, 0
        self._taken += 1
        return self._taken <= self._per_second


class _Text(logging.Formatter):
    @override
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={json.dumps(value)}" for name, value in _fields(record).items())
        return " ".join((_time(record), record.levelname, record.message, *fields))


class _Json(logging.Formatter):
    @override
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname, "message": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | _fields(record))


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    known = {"request_id": REQUEST_ID.get()} | vars(record)
    return {name: known[name] for name in _FIELDS if known.get(name) not in (None, "")}
