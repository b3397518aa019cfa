"""Which options apply to which model, and their defaults. One that cannot apply is refused, not ignored."""

import math
from typing import Any

from svm_engine.errors import InvalidInputError
from svm_engine.kernels.function import Kernel
from svm_engine.model.report import Task
from svm_engine.training.options import Options

_LOSSES = {
    "classify": ("hinge", "squared_hinge"),
    "regress": ("epsilon_insensitive", "squared_epsilon_insensitive"),
    "one_class": (),
}
TOLERANCES = {"smo": 1e-3, "gd": 1e-2, "newton": 1e-4, "coordinate": 1e-4}
EPSILON = 0.1


def resolve(options: Options, task: Task) -> Options:
    """Fills in all but what depends on the scaled data: gamma, epsilon, a linear model's solver, and tol."""
    kernel = options.kernel or "rbf"
    is_nu = task == "one_class" or options.nu is not None
    needs_smo = is_nu or math.inf == options.C
    if options.asks_for_descent and not needs_smo:
        options = options.but(solver="gd")
    # For each option: its default, whether it applies, and to what.
    rules: dict[str, tuple[Any, bool, str]] = {
        "C": (
            1.0,
            task == "regress" or not is_nu,
            "models without nu, which takes its place, and to regression",
        ),
        "gamma": ("scale", kernel in ("rbf", "poly", "sigmoid"), "the rbf, poly and sigmoid kernels"),
        "degree": (3, kernel == "poly", 'kernel="poly"'),
        "coef0": (0.0, kernel in ("poly", "sigmoid"), "the poly and sigmoid kernels"),
        "epsilon": (None, task == "regress" and not is_nu, "regression without nu, which takes its place"),
        "nu": (0.5, is_nu, ""),
        "loss": (next(iter(_LOSSES[task]), None), not is_nu, "models without nu"),
        "multiclass": (
            "ovr" if kernel == "linear" and not needs_smo else "ovo",
            task == "classify",
            "classification",
        ),
        "class_weight": (None, task == "classify", "classification"),
        "polynomial_features": (None, kernel != "precomputed", "features, not to a precomputed kernel"),
        "learning_rate": (None, options.solver == "gd", 'solver="gd"'),
        "max_iter": (None, options.solver == "gd", 'solver="gd"'),
        "scale": ("none" if kernel == "precomputed" else "auto", True, ""),
        "seed": (0, True, ""),
    }
    filled: dict[str, Any] = {"task": task, "kernel": kernel}
    for name, (default, applies, to_what) in rules.items():
        if getattr(options, name) is None:
            filled[name] = default if applies else None
        elif not applies:
            raise InvalidInputError(f"options.{name} applies only to {to_what}. Leave it out.")
    params = options.but(**filled)
    _check_together(params, task)
    params = params.but(solver=_solver(params, needs_smo))
    if params.device == "cuda":
        _check_gpu_can_solve(params)
    return params


def kernel_of(params: Options) -> Kernel:
    gamma = params.gamma if isinstance(params.gamma, float) else 1.0
    return Kernel(params.kernel or "rbf", gamma, params.degree or 1, params.coef0 or 0.0)


def _check_together(params: Options, task: Task) -> None:
    if params.loss and params.loss not in _LOSSES[task]:
        raise InvalidInputError(f'options.loss must be {" or ".join(_LOSSES[task])} for task="{task}".')
    if math.inf == params.C and task != "classify":
        raise InvalidInputError("options.C: the hard margin is for classification. Give a finite C.")
    if params.kernel == "precomputed" and params.scale != "none":
        raise InvalidInputError("options.scale: a precomputed kernel cannot be scaled. Leave it out.")
    if kernel_of(params).is_indefinite:
        check_bounded(params, "sigmoid, and poly with a negative coef0, are")


def check_bounded(params: Options, subject: str) -> None:
    """An indefinite kernel has an optimum only where the variables have bounds."""
    if math.inf == params.C or params.has_squared_loss or params.solver == "gd":
        raise InvalidInputError(
            f"options.kernel: {subject} indefinite. With a squared loss, the hard margin or "
            'solver="gd" that leaves no optimum. Use the defaults for those.'
        )


def _check_gpu_can_solve(params: Options) -> None:
    if params.kernel == "precomputed":
        raise InvalidInputError(
            'options.device: a precomputed kernel leaves a GPU nothing to do. Use "auto".'
        )
    if params.solver not in ("smo", "gd"):
        raise InvalidInputError(
            'options.device: a linear model needs solver="gd" or "smo" on a GPU. Give one, or use "auto".'
        )


def _solver(params: Options, needs_smo: bool) -> str:
    solver = params.solver or "auto"
    if solver in ("newton", "coordinate") and params.kernel != "linear":
        raise InvalidInputError(f'options.solver: "{solver}" is for kernel="linear". Use "smo" or "gd".')
    if needs_smo and solver not in ("auto", "smo"):
        raise InvalidInputError('options.solver: nu, one-class models and the hard margin need "smo".')
    return "smo" if solver == "auto" and (needs_smo or params.kernel != "linear") else solver
