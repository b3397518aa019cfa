"""Model names, aliases and tags, and references to versions."""

import hashlib
import re
import uuid
from collections.abc import Mapping

from svm_engine.errors import InvalidInputError, quoted

# Lower case only, so that no two names meet on a file system that ignores case.
_NAME = "[a-z0-9][a-z0-9_.-]{0,63}"
_NAME_RULE = 'up to 64 lower-case letters, digits, "_", "-" and ".", starting with a letter or digit'
_REFERENCE = re.compile(f"({_NAME})(?::([1-9][0-9]{{0,8}})|@({_NAME}))?")
_MOST_TAGS, _LONGEST_TAG_KEY, _LONGEST_TAG_VALUE = 64, 128, 1024

JOB_ID = re.compile("[0-9a-f]{20}")


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise InvalidInputError(f"name: {quoted(name)} is not a model name. Use {_NAME_RULE}.")


def check_alias(alias: str) -> None:
    if not re.fullmatch(_NAME, alias):
        raise InvalidInputError(f"alias: {quoted(alias)} is not an alias. Use {_NAME_RULE}.")


def parse_reference(reference: str) -> tuple[str, int | str | None]:
    """The name, and the version's number or alias if there is one."""
    if not (found := _REFERENCE.fullmatch(reference)):
        raise InvalidInputError(
            f"model: {quoted(reference)} is not a model reference. Write `name`, `name:3` or `name@alias`; "
            f"versions count from 1, and a name is {_NAME_RULE}."
        )
    return found[1], int(found[2]) if found[2] else found[3]


def checked_tags(given: Mapping[str, str]) -> dict[str, str]:
    """Those that have a value."""
    tags = {key: value for key, value in given.items() if value}
    if len(tags) > _MOST_TAGS:
        raise InvalidInputError(f"tags: a version can have {_MOST_TAGS}, not {len(tags)}. Remove some.")
    for key, value in tags.items():
        if not 0 < len(key) <= _LONGEST_TAG_KEY or len(value) > _LONGEST_TAG_VALUE:
            raise InvalidInputError(
                f"tags: {quoted(key)} does not fit. A key has 1 to {_LONGEST_TAG_KEY} characters, "
                f"and a value up to {_LONGEST_TAG_VALUE}."
            )
    return dict(sorted(tags.items()))


def job_id_for(action: str, name: str, request_id: str) -> str:
    """A retry gets the same id on any server, so the first to store it decides what it stands for."""
    if not request_id:
        return uuid.uuid4().hex[:20]
    return hashlib.sha256(f"{action}:{name}:{request_id}".encode()).hexdigest()[:20]
