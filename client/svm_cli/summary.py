"""A model in words."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
lazy from rich.text import Text

from svm_cli.output import note, print_fields, print_table, styled
from svm_client import ModelInfo

_MOST_LISTED = 30
_ADVICE = {
    "time_limit": "Train again with a larger --time-limit.",
    "max_iter": "Train again with a larger --max-iter.",
    "stalled": "Train again with scaled features, a smaller -C or a larger --tol.",
}


def print_summary(model: ModelInfo) -> None:
    print_fields(_summary(model))


def print_description(model: ModelInfo) -> None:
    print_fields(_summary(model) | {"Created": moment(model.create_time), "Job": model.job_id})
    if model.columns:
        rows = [(column.name, column.kind) for column in model.columns]
        print_table(["Name", "Kind"], rows, title="Columns")
    if model.coef is not None and model.intercept is not None and len(model.coef) == 1:
        _print_coefficients(model, model.coef[0], model.intercept[0])


def warn_if_unconverged(model: ModelInfo) -> None:
    if not model.converged:
        advice = _ADVICE.get(model.stop_reason, "")
        note(f"Warning: {model.ref} did not converge ({model.stop_reason}). {advice}", style="yellow")


def convergence(model: ModelInfo) -> Text:
    return (
        styled("converged", "green")
        if model.converged
        else styled(f"NOT CONVERGED ({model.stop_reason})", "bold yellow")
    )


def scores(metrics: Mapping[str, float]) -> dict[str, str]:
    return {name.replace("_", " ").capitalize(): _score(name, value) for name, value in metrics.items()}


def plain_label(label: Any) -> Any:
    """Whole labels are floats only because their column had gaps."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def moment(time: datetime | None) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M") if time else ""


def _summary(model: ModelInfo) -> dict[str, str | Text]:
    gap = "" if model.duality_gap is None else f", duality gap {model.duality_gap:.1e}"
    fields: dict[str, str | Text] = {
        "Model": model.ref,
        "Task": model.task,
        "Target": model.target,
        "Classes": ""
        if model.classes is None
        else _listed([str(plain_label(c)) for c in model.classes.tolist()]),
        "Data": f"{model.n_rows:,} rows, {model.n_features:,} features",
        "Options": " ".join(
            f"{name}={_number(value)}" for name, value in model.params.items() if name != "task"
        ),
        "Support vectors": f"{model.n_support:,}",
        "Margin": ""
        if model.margin is None
        else _listed([_number(width) for width in model.margin.tolist()]),
        "Training": convergence(model).append(
            f"{gap}, {model.train_seconds:.3g} s", style="default not bold"
        ),
        **scores(model.metrics),
    }
    return {name: value for name, value in fields.items() if value}


def _print_coefficients(model: ModelInfo, coef: Sequence[float], intercept: float) -> None:
    names = [column.name for column in model.columns]
    largest = sorted(np.argsort(-np.abs(coef))[:_MOST_LISTED])
    rows = [(names[at] if len(names) == len(coef) else str(at + 1), _number(coef[at])) for at in largest]
    title = (
        "Coefficients" if len(rows) == len(coef) else f"The {len(rows)} largest of {len(coef):,} coefficients"
    )
    print_table(["Feature", "Value"], [*rows, ("(intercept)", _number(intercept))], right={1}, title=title)


def _score(name: str, value: float) -> str:
    if name == "rows":
        return f"{value:,}"
    return (
        f"{value:.2%}"
        if name.endswith("accuracy")
        else f"{value:.4f}"
        if abs(value) >= 0.01
        else f"{value:.4g}"
    )


def _number(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
