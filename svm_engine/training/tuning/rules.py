"""Which requests for tuning, held-out scores and probabilities make sense, and their defaults."""

from collections.abc import Callable, Iterable

from svm_engine.errors import InvalidInputError
from svm_engine.training import defaults
from svm_engine.training.examples import Examples
from svm_engine.training.options import Options

type Setting = tuple[tuple[str, float], ...]
"""Values of the searched options, sorted by name."""

_REGRESSION_SCORES = "r2", "mae"


def applied(params: Options, setting: Iterable[tuple[str, float]]) -> Options:
    return params.but(**{name: int(value) if name == "degree" else value for name, value in setting})


def grid_of(options: Options) -> dict[str, list[float]]:
    """Empty unless a grid was given. Its names and values come checked and sorted."""
    if not isinstance(options.tune, dict):
        return {}
    for name, values in options.tune.items():
        if getattr(options, name) is not None:
            raise InvalidInputError(
                f"options.{name} is also in the grid of options.tune. Give it in one place."
            )
        for value in values:
            try:
                Options.parse({name: value})
            except InvalidInputError as error:
                raise InvalidInputError(f"options.tune: {str(error).removeprefix('options.')}") from None
    return {name: sorted(set(values)) for name, values in sorted(options.tune.items())}


def at_corner(options: Options, grid: dict[str, list[float]]) -> Options:
    """The grid's most demanding setting: if the engine accepts that one, it accepts them all."""
    hardest: dict[str, Callable[[list[float]], float]] = {"coef0": min}
    return applied(options, ((name, hardest.get(name, max)(values)) for name, values in grid.items()))


def open_options(given: Options, params: Options) -> list[str]:
    """What tune=True searches: those that apply to the model and were left out."""
    applies = {
        "C": params.C is not None,
        "degree": params.degree is not None,
        "epsilon": params.task == "regress" and params.nu is None,
        # Without coef0, a polynomial kernel's gamma only rescales C.
        "gamma": params.gamma is not None and not (params.degree and not params.coef0 and given.C is None),
    }
    if names := [name for name in applies if applies[name] and getattr(given, name) is None]:
        return names
    raise InvalidInputError(
        "options.tune: nothing is left to search, since an option that is given stays fixed. "
        "Leave out C or gamma, or give a grid."
    )


def resolve(options: Options, examples: Examples, *, has_groups: bool) -> Options:
    """Resolves as `defaults.resolve` does, then the options of cross-validation but the number of folds."""
    params = defaults.resolve(options, examples.task)
    params = params.but(tune=params.tune or None, probability=_wants_probability(params, examples) or None)
    asked = [name for name in ("tune", "cv", "probability") if getattr(params, name)]
    if not asked:
        if params.scoring or has_groups:
            raise InvalidInputError(
                f"{'options.scoring' if params.scoring else 'groups'} applies only to cross-validation. "
                "Give tune, cv or probability too, or leave it out."
            )
        return params
    if examples.task == "one_class":
        raise InvalidInputError(
            f"options.{asked[0]}: a one-class model has no targets to score held-out rows by. Leave it out."
        )
    scoring = params.scoring or ("accuracy" if examples.classes else "r2")
    if (scoring in _REGRESSION_SCORES) == bool(examples.classes):
        other, usual = ("regression", "accuracy") if examples.classes else ("classification", 'r2" or "mae')
        raise InvalidInputError(f'options.scoring: "{scoring}" is for {other}. Use "{usual}".')
    return params.but(scoring=scoring)


def _wants_probability(params: Options, examples: Examples) -> bool:
    if params.threshold is not None:
        if len(examples.classes) != 2:
            raise InvalidInputError(
                "options.threshold applies only to two classes. With more, class_weight favours one."
            )
        if params.probability is False:
            raise InvalidInputError("options.threshold needs probabilities. Leave out probability=False.")
        return True
    if params.probability and not examples.classes:
        raise InvalidInputError("options.probability applies only to classification. Leave it out.")
    return bool(params.probability)
