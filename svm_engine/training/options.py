"""The training options, and the checks that each must pass on its own. svm.proto explains them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidationError

from svm_engine.errors import InvalidInputError, quoted
from svm_engine.record import Record

Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
NotNegative = Annotated[Finite, Field(ge=0)]


def _must_be(description: str, **limits: Any) -> Any:
    return Field(default=None, description=description, **limits)


class Options(Record):
    """None stands for an option that was left out or, once they are resolved, that does not apply."""

    task: Literal["classify", "regress", "one_class"] | None = None
    solver: Literal["auto", "smo", "gd", "newton", "coordinate"] | None = None
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | None = None
    C: float | None = _must_be("a number above 0, or infinity for the hard margin", gt=0)
    gamma: Positive | Literal["scale", "auto"] | None = _must_be('a number above 0, "scale" or "auto"')
    degree: int | None = _must_be("a whole number from 1 to 100", ge=1, le=100)
    coef0: Finite | None = _must_be("a finite number")
    epsilon: NotNegative | None = _must_be("a finite number, 0 or more")
    nu: float | None = _must_be("above 0 and at most 1", gt=0, le=1)
    tol: Positive | None = _must_be("a finite number above 0")
    loss: Literal["hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"] | None = (
        None
    )
    multiclass: Literal["ovo", "ovr"] | None = None
    scale: Literal["auto", "standard", "minmax", "none"] | None = None
    polynomial_features: int | None = _must_be("a degree from 1 to 100", ge=1, le=100)
    class_weight: dict[str, NotNegative] | Literal["balanced"] | None = _must_be(
        '"balanced", or a finite weight of 0 or more for each label'
    )
    learning_rate: Positive | None = _must_be("a finite number above 0")
    max_iter: int | None = _must_be("a whole number above 0", ge=1)
    time_limit: Positive | None = _must_be("a number of seconds above 0")
    threads: int | None = _must_be("a whole number above 0", ge=1)
    seed: int | None = _must_be("a whole number, 0 or more", ge=0)
    ignore: list[str] | None = _must_be("a list of column names")
    categorical: list[str] | None = _must_be("a list of column names")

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
    def has_squared_loss(self) -> bool:
        return self.loss in ("squared_hinge", "squared_epsilon_insensitive")
