"""The base of everything that the engine keeps as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that is checked when it is read."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)
