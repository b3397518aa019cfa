"""The training options as a caller gives them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError

from svm_engine.errors import InvalidInputError, quoted
from svm_engine.model.params import Params, must_be

Searchable = Literal["C", "gamma", "epsilon", "degree", "coef0", "nu"]
Grid = Annotated[
    dict[Searchable, Annotated[list[float], Field(min_length=1, max_length=1000)]], Field(min_length=1)
]


class Options(Params):
    """A model records no `tune`, but the setting that the search found."""

    tune: bool | Grid | None = must_be(
        f"True, or a grid with 1 to 1,000 numbers for each of some of {', '.join(get_args(Searchable))}"
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if name not in cls.model_fields:
                raise InvalidInputError(f"options: there is no option {quoted(name)}.") from None
            field = cls.model_fields[name]
            wanted = field.description or "one of " + ", ".join(get_args(get_args(field.annotation)[0]))
            raise InvalidInputError(f"options.{name} must be {wanted}, not {quoted(given[name])}.") from None

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def asks_for_descent(self) -> bool:
        """By name, or by giving one of its options and no other solver."""
        is_implied = bool(self.learning_rate or self.max_iter) and self.solver in (None, "auto")
        return self.solver == "gd" or is_implied

    @property
    def has_squared_loss(self) -> bool:
        return self.loss in ("squared_hinge", "squared_epsilon_insensitive")
