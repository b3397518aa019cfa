"""A model in words."""

from collections.abc import Sequence

import numpy as np
lazy from rich.text import Text

from svm_cli.output import note_once, print_fields, print_list, print_table, styled
from svm_cli.words import MOST_LISTED, counted, listed, moment, number, pairs, score, score_title
from svm_client import ModelInfo, Trial

_MOST_COLUMNS = 100
_SHOWN_ELSEWHERE = ("task", "tune", "ignore", "categorical")
_ADVICE = {
    "time_limit": "Train again with a larger --time-limit.",
    "max_iter": "Train again with a larger --max-iter.",
    "stalled": "Train again with scaled features, a smaller -C or a larger --tol.",
}


def print_summary(model: ModelInfo) -> None:
    print_fields(_summary(model))
    print_list("Notes", model.notes)


def print_description(model: ModelInfo) -> None:
    record = {
        "Aliases": listed(model.aliases),
        "Tags": pairs(model.tags),
        "Created": moment(model.create_time),
        "Job": model.job_id,
        "Data fingerprint": model.data_fingerprint,
    }
    print_fields(_summary(model) | record)
    if model.columns:
        _print_columns(model)
    if model.coef is not None and model.intercept is not None and len(model.coef) == 1:
        _print_coefficients(model, model.coef[0], model.intercept[0])
    if model.trials:
        _print_trials(model)
    print_list("Notes", model.notes)


def warn_if_unconverged(model: ModelInfo) -> None:
    if model.stopped_short:
        advice = _ADVICE.get(model.stop_reason, "")
        note_once(f"Warning: {model.ref} did not converge ({model.stop_reason}). {advice}", style="yellow")


def convergence(model: ModelInfo) -> Text:
    if model.stopped_short:
        return styled(f"NOT CONVERGED ({model.stop_reason})", "bold yellow")
    return styled("converged", "green") if model.converged else styled("imported, no certificate")


def _summary(model: ModelInfo) -> dict[str, str | Text]:
    gap = "" if model.duality_gap is None else f", duality gap {model.duality_gap:.1e}"
    took = f", {model.train_seconds:.3g} s" if model.train_seconds else ""
    return {
        "Model": model.ref,
        "Task": model.task,
        "Target": model.target,
        "Classes": "" if model.classes is None else listed(model.classes.tolist()),
        "Data": _data(model),
        "Left out": listed(column.name for column in model.columns if column.kind == "ignored"),
        "Options": pairs(
            {name: value for name, value in model.params.items() if name not in _SHOWN_ELSEWHERE}
        ),
        "Tuned": _tuned(model),
        "Support vectors": f"{model.n_support:,}",
        "Margin": "" if model.margin is None else listed(map(number, model.margin.tolist())),
        "Training": convergence(model).append(gap + took, style="default not bold"),
        **{score_title(name): score(name, value) for name, value in model.metrics.items()},
    }


def _data(model: ModelInfo) -> str:
    filled = sum(column.missing for column in model.columns if column.kind != "ignored")
    facts = {
        counted(model.n_rows, "row"): model.n_rows,
        counted(model.n_features, "feature"): model.n_features,
        counted(filled, "missing value"): filled,
        f"{counted(model.rows_without_target, 'row')} without a target dropped": model.rows_without_target,
    }
    return ", ".join(fact for fact, count in facts.items() if count)


def _tuned(model: ModelInfo) -> str:
    if len(model.trials) < 2:
        return ""
    chosen = {name: model.params[name] for name in model.trials[0].params if name in model.params}
    return f"{pairs(chosen)}, the best of {len(model.trials):,} settings"


def _print_columns(model: ModelInfo) -> None:
    shown = model.columns[:_MOST_COLUMNS]
    rows = [(column.name, column.kind, f"{column.missing:,}", column.treatment) for column in shown]
    title = _title("Columns", "first", len(shown), len(model.columns))
    print_table(["Name", "Kind", "Missing", "Treatment"], rows, right={2}, title=title)


def _print_coefficients(model: ModelInfo, coef: Sequence[float], intercept: float) -> None:
    names = _feature_names(model)
    largest = sorted(np.argsort(-np.abs(coef))[:MOST_LISTED])
    rows = [(names[at] if len(names) == len(coef) else str(at + 1), number(coef[at])) for at in largest]
    title = _title("Coefficients", "largest", len(rows), len(coef))
    print_table(["Feature", "Value"], [*rows, ("(intercept)", number(intercept))], right={1}, title=title)


def _feature_names(model: ModelInfo) -> list[str]:
    names: list[str] = []
    for column in model.columns:
        if column.kind == "category":
            names += (f"{column.name}={level or '(missing)'}" for level in column.levels)
        elif column.kind != "ignored":
            names.append(column.name)
    return names


def _print_trials(model: ModelInfo) -> None:
    """The best first. Those that were dropped early were scored on fewer folds, so they come last."""
    scoring = model.params.get("scoring", "score")
    sign = 1 if scoring == "mae" else -1
    names = list(model.trials[0].params)

    def is_chosen(trial: Trial) -> bool:
        return len(model.trials) > 1 and trial.params.items() <= model.params.items()

    def rank(trial: Trial) -> tuple[bool, int, float]:
        return not is_chosen(trial), -len(trial.fold_scores), sign * trial.score

    ranked = sorted(model.trials, key=rank)[:MOST_LISTED]

    def row(trial: Trial) -> list[str]:
        folds = trial.fold_scores
        spread = score(scoring, float(np.std(folds))) if len(folds) > 1 else ""
        settings = (number(trial.params[name]) for name in names)
        return [
            *settings,
            score(scoring, trial.score),
            spread,
            str(len(folds)),
            "chosen" if is_chosen(trial) else "",
        ]

    headings = [*names, score_title(scoring), "±", "Folds", ""]
    title = _title("Cross-validation", "best", len(ranked), len(model.trials))
    print_table(headings, map(row, ranked), right=range(len(headings) - 1), title=title)


def _title(subject: str, which: str, shown: int, total: int) -> str:
    return subject if shown == total else f"{subject}: the {which} {shown} of {total:,}; --json gives all"
