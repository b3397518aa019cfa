"""Reads the store's models: which version a reference means, and the model itself."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.model import file
from svm_engine.model.model import Model
from svm_engine.store.blobs import Blobs
from svm_engine.store.cache import ModelCache
from svm_engine.store.changes import AliasMove, Change, Deletion, Version
from svm_engine.store.history import History
from svm_engine.store.log import Lengths, lengths_in, replay_all
from svm_engine.store.model_files import ModelFiles, key_of
from svm_engine.store.names import check_name, parse_reference


class Catalog:
    def __init__(self, blobs: Blobs, cache_bytes: int) -> None:
        self.cache = ModelCache(cache_bytes)
        self.files = ModelFiles(blobs, self.cache)
        self._blobs = blobs
        self._references: dict[str, Version] = {}
        self._histories: dict[str, History] = {}
        self.catch_up()

    # These answer from memory.

    async def lookup(self, reference: str) -> Version:
        """`find` for an event loop, which it leaves only to ask for what another replica has just added."""
        if version := self._references.get(reference):
            return version
        return await asyncio.to_thread(self.find, reference) if self._blobs.shared else self.find(reference)

    def loaded(self, version: Version) -> Model | None:
        return self.cache.get(version.job_id)

    def aliases_of(self, version: Version) -> list[str]:
        aliases = self._histories[version.name].aliases.copy()
        return sorted(alias for alias, number in aliases.items() if number == version.number)

    def tags_of(self, version: Version) -> dict[str, str]:
        return self._histories[version.name].tags.get(version.number, {})

    def newest_versions(self) -> list[Version]:
        """One for each name, in the order of the names."""
        return [version for name in sorted(self._histories) if (version := self._references.get(name))]

    def histories(self) -> list[History]:
        return list(self._histories.values())

    # These may wait for storage.

    def find(self, reference: str) -> Version:
        if version := self._references.get(reference):
            return version
        name, pointer = parse_reference(reference)
        return self._current(name).version(pointer)

    def published_by(self, name: str, job_id: str) -> Version | None:
        return self._current(name).by_job.get(job_id)

    def versions(self, name: str) -> list[Version]:
        history = self._current(name)
        return list(history.versions.values()) or [history.version(None, "name")]

    def history(self, name: str) -> list[Change]:
        """Oldest first. It outlasts the name's versions."""
        history = self._current(name)
        return history.changes.copy() or [history.version(None, "name")]

    def load(self, version: Version) -> Model:
        with self._naming(version):
            return self.files.load(version.job_id)

    def export(self, version: Version) -> bytes:
        with self._naming(version):
            model_file = self.files.read(version.job_id)
            file.loads(model_file)  # never hand out a damaged file
        return model_file

    def catch_up(self, lengths: Lengths | None = None) -> list[Version]:
        """Reads these logs, or all. Returns the versions to which that has moved an alias."""
        lengths = lengths_in(self._blobs.names("names")) if lengths is None else lengths
        behind = {name: length for name, length in lengths.items() if self._kept(name).log.length < length}
        return [version for moved in replay_all(self._blobs, self._replay, behind) for version in moved]

    def _replay(self, name: str, length: int) -> list[Version]:
        history = self._kept(name)
        known = len(history.changes)
        history.log.replay(length)
        news = history.changes[known:]
        if any(isinstance(change, Deletion) for change in news):
            for version in history.by_job.copy().values():
                if version.number not in history.versions:
                    self.cache.drop(version.job_id)
        moved = {f"{name}@{change.alias}" for change in news if isinstance(change, AliasMove)}
        return list(filter(None, map(self._references.get, moved)))

    def _kept(self, name: str) -> History:
        return self._histories.get(name) or self._histories.setdefault(
            name, History(self._blobs, name, self._references)
        )

    def _current(self, name: str) -> History:
        """Up to date with the store. An unknown name gets an empty history that is not kept."""
        check_name(name)
        if name not in self._histories:
            trial = History(self._blobs, name, {})
            trial.log.catch_up()
            if not trial.log.length:
                return trial
        history = self._kept(name)
        history.log.catch_up()
        return history

    @contextmanager
    def _naming(self, version: Version) -> Iterator[None]:
        try:
            yield
        except (DamagedError, NotFoundError) as error:
            with suppress(DamagedError):
                self._current(version.name).version(version.number)  # it may just have been deleted
            raise DamagedError(
                f"The file of {version.name}:{version.number} is missing or damaged. Restore "
                f"{key_of(version.job_id)} from a backup, or use another version. ({error})"
            ) from error
