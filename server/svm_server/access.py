"""Who may call what. A token is held only as its digest, and no message ever quotes one."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from svm_engine.store.folder import create_file
from svm_server.settings import StartError

_OPEN_TO_READERS = {"Predict", "PredictStream", "Describe"}
_LINE = re.compile(r"(?P<name>[\w.@-]{1,64})\s+(?P<role>read|write)\s+(?P<token>[!-~]{16,})")


class Role(IntEnum):
    """Whoever may write may also read."""

    READ = 1
    WRITE = 2


class UnauthenticatedError(Exception):
    """The call has no token that the server knows."""


class ForbiddenError(Exception):
    """The token's role does not cover the call."""


def role_for(service: str, method: str) -> Role:
    """A method that is not listed needs the write role, so a new one is never open by mistake."""
    return Role.READ if service.startswith("inference.") or method in _OPEN_TO_READERS else Role.WRITE


@dataclass(frozen=True)
class _Holder:
    name: str
    role: Role
    digest: bytes


class Tokens:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._holders = _read(path)

    def reload(self) -> None:
        """If the file is now at fault, this raises and the earlier tokens stand."""
        self._holders = _read(self._path)

    def admit(self, metadata: Iterable[tuple[str, str | bytes]], needed: Role) -> str:
        """The name of the caller's token."""
        digest, found = _digest(_bearer(metadata)), None
        for holder in self._holders:  # every one, so that the time says nothing of which matched
            if hmac.compare_digest(holder.digest, digest):
                found = holder
        if found is None:
            raise UnauthenticatedError(
                "authorization: this server does not know the token. Ask for a new one."
            )
        if found.role < needed:
            raise ForbiddenError(
                f"authorization: the token '{found.name}' may only predict and describe. "
                "This call needs one with the write role."
            )
        return found.name


def create_tokens(path: Path) -> None:
    """Writes a random token of each role, for this user's eyes only, unless the file exists."""
    if path.exists():
        return
    lines = (f"{name} {secrets.token_hex(32)}\n".encode() for name in ("admin write", "reader read"))
    try:
        create_file(path, lines, drafts=path.parent, mode=0o600)
    except OSError as error:
        raise StartError(f"Cannot create --tokens {path}: {error.strerror}.") from error


def _bearer(metadata: Iterable[tuple[str, str | bytes]]) -> str:
    for key, value in metadata:
        if key == "authorization" and isinstance(value, str):
            scheme, _, token = value.partition(" ")
            if scheme.lower() == "bearer":
                return token.strip()
    raise UnauthenticatedError(
        "authorization: this server needs a token. Give it to the client, or send the metadata "
        "`authorization: Bearer TOKEN`."
    )


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def _read(path: Path) -> list[_Holder]:
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise StartError(f"Cannot read --tokens {path}: {error.strerror}.") from error
    holders: dict[bytes, _Holder] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line)):
            raise StartError(
                f"{path}, line {number}: write NAME ROLE TOKEN, where the role is read or write and the "
                "token is at least 16 ASCII characters without a space, as from `openssl rand -hex 32`."
            )
        if (digest := _digest(found["token"])) in holders:
            raise StartError(f"{path}, line {number}: this token is given twice. Give each line its own.")
        holders[digest] = _Holder(found["name"], Role[found["role"].upper()], digest)
    if not holders:
        raise StartError(f"{path} holds no token. Write one on each line, as NAME ROLE TOKEN.")
    return list(holders.values())
