"""The stored record of a model name: one event for each thing that was done to it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, TypeAdapter

from svm_engine.model.report import Report
from svm_engine.store.log import Event


class Origin(Event):
    """Where a model comes from."""

    action: Literal["train", "import"] = "train"
    actor: str = ""
    job_id: str
    """Also the name of the model file. An import has one too, but no job."""
    fingerprint: str = ""
    tags: dict[str, str] = {}
    """As they were at first."""


class Version(Origin):
    """Publishes a model file under a name."""

    alias: ClassVar[str] = ""
    name: str
    number: int
    summary: Report
    """The report without its long lists, so that a listing opens no model file."""

    @property
    def versions(self) -> list[int]:
        return [self.number]


class AliasMove(Event):
    action: Literal["alias", "rollback", "unalias"]
    actor: str
    alias: str
    number: int
    """Where it goes; or, when it is removed, where it was."""

    @property
    def versions(self) -> list[int]:
        return [self.number]


class Tagging(Event):
    alias: ClassVar[str] = ""
    action: Literal["tag"] = "tag"
    actor: str
    number: int
    tags: dict[str, str]
    """All of the version's tags from now on."""

    @property
    def versions(self) -> list[int]:
        return [self.number]


class Deletion(Event):
    alias: ClassVar[str] = ""
    action: Literal["delete"] = "delete"
    actor: str
    versions: list[int]


type Change = Version | AliasMove | Tagging | Deletion

CHANGES: TypeAdapter[Change] = TypeAdapter(
    Annotated[Version | AliasMove | Tagging | Deletion, Field(discriminator="action")]
)
