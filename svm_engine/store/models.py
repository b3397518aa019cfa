"""Changes the store's models: publishes versions, moves aliases, tags and deletes."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal

from svm_engine.errors import (
    ConflictError,
    DamagedError,
    EngineError,
    InvalidInputError,
    NotFoundError,
    quoted,
)
from svm_engine.model.report import Report
from svm_engine.store.catalog import Catalog
from svm_engine.store.changes import AliasMove, Change, Deletion, Origin, Tagging, Version
from svm_engine.store.history import History
from svm_engine.store.names import check_alias, checked_tags, job_id_for, parse_reference

logger = logging.getLogger(__name__)

_LONG_LISTS = {"intercept", "margin", "loss_curve", "columns", "trials"}


class Models(Catalog):
    """Each change is one event, decided against the very log that it joins, so no two can race."""

    def publish(self, name: str, origin: Origin, model_file: bytes) -> Version:
        """Makes a model the next version of a name. A job publishes once, however often it calls this."""
        if version := self.published_by(name, origin.job_id):
            return version
        summary = Report(**self.files.add(origin.job_id, model_file).report.model_dump(exclude=_LONG_LISTS))
        history, facts = self._kept(name), origin.model_dump(exclude={"time"})

        def next_version() -> Version | None:
            if origin.job_id in history.by_job:
                return None
            return Version(name=name, number=history.last_number + 1, summary=summary, **facts)

        history.log.append(next_version)
        return history.by_job[origin.job_id]

    def import_file(
        self, name: str, model_file: bytes, tags: Mapping[str, str], actor: str, request_id: str = ""
    ) -> Version:
        job_id = job_id_for("import", name, request_id)
        origin = Origin(action="import", actor=actor, job_id=job_id, tags=checked_tags(tags))
        with suppress(NotFoundError):
            if request_id and self.files.read(job_id) != model_file:
                raise InvalidInputError(
                    f"request_id: {quoted(request_id)} was used for this name with another file. "
                    "Give each different request its own."
                )
        return self.publish(name, origin, model_file)

    def set_alias(self, name: str, alias: str, number: int, actor: str) -> int:
        if number < 1:
            raise InvalidInputError(f"version: {number} is not a version. They count from 1.")
        return self._move(name, alias, "alias", actor, lambda history: history.version(number, "version"))

    def rollback(self, name: str, alias: str, actor: str) -> int:
        return self._move(name, alias, "rollback", actor, lambda history: history.before(alias))

    def remove_alias(self, name: str, alias: str, actor: str) -> None:
        self._move(name, alias, "unalias", actor, lambda history: history.version(alias, "alias"))

    def set_tags(self, reference: str, tags: Mapping[str, str], actor: str) -> dict[str, str]:
        """Adds or replaces tags, and removes those whose value is empty. Returns all of the version's."""
        name, pointer = parse_reference(reference)
        history, merged = self._current(name), dict[str, str]()

        def tagging() -> Tagging | None:
            nonlocal merged
            number = history.version(pointer).number
            merged = checked_tags({**history.tags[number], **tags})
            return (
                None if merged == history.tags[number] else Tagging(actor=actor, number=number, tags=merged)
            )

        history.log.append(tagging)
        return merged

    def delete(self, reference: str, actor: str) -> list[int]:
        """Deletes `name:3`, or every version of `name`, and returns their numbers."""
        name, pointer = parse_reference(reference)
        if isinstance(pointer, str):
            raise InvalidInputError(
                f"model: {reference} is an alias. Delete `name:3` or `name`, or else remove the alias."
            )
        history, doomed = self._current(name), list[Version]()

        def deletion() -> Deletion:
            doomed[:] = _deletable(history, pointer)
            return Deletion(actor=actor, versions=[version.number for version in doomed])

        history.log.append(deletion)
        try:
            for version in doomed:
                self.files.delete(version.job_id)
        except EngineError as error:
            logger.warning("The files of %s are left for the next clean-up. %s", reference, error)
        return [version.number for version in doomed]

    def _move(
        self,
        name: str,
        alias: str,
        action: Literal["alias", "rollback", "unalias"],
        actor: str,
        choose: Callable[[History], Version],
    ) -> int:
        check_alias(alias)
        history, number = self._current(name), 0

        def move() -> Change | None:
            nonlocal number
            target = choose(history)
            number = target.number
            if action != "unalias":
                self.files.load(target.job_id)
            unmoved = action == "alias" and history.aliases.get(alias) == number
            return None if unmoved else AliasMove(action=action, actor=actor, alias=alias, number=number)

        if action != "unalias":
            self.load(choose(history))  # the slow part, done before other writers of the name must wait
        history.log.append(move)
        return number


def _deletable(history: History, number: int | None) -> list[Version]:
    if history.damage:
        raise DamagedError(f"The aliases of '{history.name}' are unknown, so nothing goes. {history.damage}")
    named = history.version(number)
    for alias, target in history.aliases.items():
        if number in (None, target):
            raise ConflictError(
                f"model: the alias '{alias}' points at {history.name}:{target}. Move or remove it first."
            )
    return [named] if number else list(history.versions.values())
