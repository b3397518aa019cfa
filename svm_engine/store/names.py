"""Model names, and references to their versions."""

import re

from svm_engine.errors import InvalidInputError, quoted

# Lower case only, so that no two names meet on a file system that ignores case.
_NAME = "[a-z0-9][a-z0-9_.-]{0,63}"
_NAME_RULE = 'up to 64 lower-case letters, digits, "_", "-" and ".", starting with a letter or digit'
_REFERENCE = re.compile(f"({_NAME})(?::([1-9][0-9]{{0,8}}))?")


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise InvalidInputError(f"name: {quoted(name)} is not a model name. Use {_NAME_RULE}.")


def parse_reference(reference: str) -> tuple[str, int | None]:
    """The name, and the version's number if there is one."""
    if not (found := _REFERENCE.fullmatch(reference)):
        raise InvalidInputError(
            f"model: {quoted(reference)} is not a model reference. Write `name` or `name:3`; "
            f"versions count from 1, and a name is {_NAME_RULE}."
        )
    return found[1], int(found[2]) if found[2] else None
