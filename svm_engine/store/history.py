"""One model name as its log leaves it."""

import logging
from collections import defaultdict

from svm_engine.errors import ConflictError, DamagedError, EngineError, NotFoundError
from svm_engine.store.blobs import Blobs
from svm_engine.store.changes import CHANGES, AliasMove, Change, Deletion, Tagging, Version
from svm_engine.store.log import Log

logger = logging.getLogger(__name__)


class History:
    """Keeps its part of `references`, where each reference that has a version is a key.

    An event that cannot be read may have been anything. So it uses up a number, and the newest version
    and the aliases are unknown until later events settle them. Numbered versions are still served.
    """

    def __init__(self, blobs: Blobs, name: str, references: dict[str, Version]) -> None:
        self.name = name
        self.log = Log(blobs, f"names/{name}", CHANGES, self._apply)
        self.changes: list[Change] = []
        self.versions: dict[int, Version] = {}
        self.by_job: dict[str, Version] = {}
        """Deleted versions too."""
        self.tags: dict[int, dict[str, str]] = {}
        self.aliases: dict[str, int] = {}
        self.last_number = 0
        self.damage = ""
        self._last_doubtful = 0
        self._earlier: defaultdict[str, list[int]] = defaultdict(list)
        self._references = references

    def version(self, pointer: int | str | None, field: str = "model") -> Version:
        """The version that has this number or alias; or with None, the newest."""
        suffix = "" if pointer is None else f":{pointer}" if isinstance(pointer, int) else f"@{pointer}"
        if version := self._references.get(self.name + suffix):
            return version
        raise self._absence(pointer, field)

    def before(self, alias: str) -> Version:
        """Where a rollback leads. It passes over versions that have been deleted."""
        if alias not in self._earlier:
            self.version(alias, "alias")
        for number in reversed(self._earlier.get(alias, [])):
            if number in self.versions and number != self.aliases.get(alias):
                return self.versions[number]
        raise ConflictError(
            f"alias: {self.name}@{alias} has no earlier version to go back to. Point it at one by number."
        )

    def _absence(self, pointer: int | str | None, field: str) -> EngineError:
        numbers = list(self.versions)
        published = pointer in {version.number for version in self.by_job.copy().values()}
        if self.damage and not published:
            return DamagedError(f"Part of the history of '{self.name}' cannot be read. {self.damage}")
        if published:
            return NotFoundError(f"{field}: {self.name}:{pointer} was deleted.")
        if not numbers:
            return NotFoundError(
                f"{field}: there is no model '{self.name}'. Train it first, or list the models."
            )
        if isinstance(pointer, int):
            return NotFoundError(
                f"{field}: '{self.name}' has no version {pointer}. Its newest is {numbers[-1]}."
            )
        known = ", ".join(sorted(self.aliases)[:10]) or "none"
        return NotFoundError(f"{field}: '{self.name}' has no alias '{pointer}'. Its aliases: {known}.")

    def _apply(self, change: Change | DamagedError) -> None:
        match change:
            case DamagedError():
                self._doubt(change)
                return
            case Version():
                self._publish(change)
            case AliasMove():
                self._move(change)
            case Tagging():
                self.tags[change.number] = change.tags
            case Deletion():
                self._delete(change.versions)
        self.changes.append(change)

    def _publish(self, version: Version) -> None:
        self.tags[version.number] = version.tags
        self.last_number = version.number
        self.versions[version.number] = self.by_job[version.job_id] = version
        self._references[f"{self.name}:{version.number}"] = self._references[self.name] = version

    def _move(self, move: AliasMove) -> None:
        earlier = self._earlier[move.alias]
        if move.action == "rollback":
            while earlier and earlier.pop() != move.number:
                pass
        elif move.alias in self.aliases:
            earlier.append(self.aliases[move.alias])
        self._point(move.alias, None if move.action == "unalias" else self.versions.get(move.number))

    def _point(self, alias: str, version: Version | None) -> None:
        if version:
            self.aliases[alias] = version.number
            self._references[f"{self.name}@{alias}"] = version
        elif self.aliases.pop(alias, None):
            del self._references[f"{self.name}@{alias}"]

    def _delete(self, numbers: list[int]) -> None:
        newest = max(self.versions.keys() - numbers, default=0)
        if newest > self._last_doubtful:
            self._references[self.name] = self.versions[newest]
        else:
            self._references.pop(self.name, None)
        for number in numbers:
            self._references.pop(f"{self.name}:{number}", None)
            self.versions.pop(number, None)
            self.tags.pop(number, None)

    def _doubt(self, error: DamagedError) -> None:
        logger.error("Part of the history of %s is lost. %s", self.name, error)
        self.damage = str(error)
        self.last_number = self._last_doubtful = self.last_number + 1
        self._references.pop(self.name, None)
        self._earlier.clear()
        for alias in list(self.aliases):
            self._point(alias, None)
