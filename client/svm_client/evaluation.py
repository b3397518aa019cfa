"""Judging a model version on rows whose truth is known."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from svm_api.codec import Column
from svm_api.codec.errors import quoted
from svm_client import prediction, scores
from svm_client.connection.session import Session
from svm_client.errors import InvalidInputError, as_invalid_input
from svm_client.inputs.dataset import Dataset
from svm_client.records import ModelInfo

_MOST_STRANGERS = 1_000


@dataclass(eq=False, repr=False)
class Evaluation(dict[str, float]):
    """Scores by name, with what lies behind them. Rows whose truth is missing are left out."""

    model: ModelInfo
    errors: scores.Floats
    """For each row: 1 if its label was wrong and else 0, or the distance from its value."""
    labels: tuple[Any, ...] = ()
    """The model's classes, then any other true labels."""
    confusion: scores.Counts | None = None
    """True labels down and predicted ones across, in the order of `labels`."""
    positive: Any = None
    """Of two classes, the one that sensitivity and the like are about."""

    @property
    def by_class(self) -> dict[Any, dict[str, float]]:
        """For each label against the others: sensitivity, specificity, precision, f1 and rows."""
        if self.confusion is None:
            return {}
        columns = {**scores.scores_by_class(self.confusion), "rows": self.confusion.sum(axis=1)}
        return {
            label: {name: values.item(at) for name, values in columns.items()}
            for at, label in enumerate(self.labels)
        }


@dataclass(frozen=True)
class Comparison:
    """Two versions on the same rows: on how many each did better, and how easily luck gives that split."""

    first: Evaluation
    second: Evaluation
    first_better: int
    second_better: int
    p_value: float
    """Of the two-sided sign test, which for labels is McNemar's exact test."""

    @classmethod
    def of(cls, first: Evaluation, second: Evaluation) -> Self:
        a, b = first.model, second.model
        if (a.task == "regress") != (b.task == "regress") or len(first.errors) != len(second.errors):
            raise InvalidInputError(
                f"{a.ref} and {b.ref} predict different things, so they cannot be compared"
            )
        wins, losses = int((first.errors < second.errors).sum()), int((first.errors > second.errors).sum())
        return cls(first, second, wins, losses, scores.sign_test(wins, losses))


async def evaluate(session: Session, model: ModelInfo, X: Any, y: Any, positive: Any) -> Evaluation:
    classes = model.labels
    if positive is not None and (len(classes) != 2 or positive not in classes):
        has = f"the classes {quoted(classes)}" if classes else "no classes"
        raise InvalidInputError(
            f"positive must be one of two classes, not {quoted(positive)}: {model.ref} has {has}"
        )
    features, truth, known = _labelled(X, y)
    wanted = {"decision_values": len(classes) == 2, "probabilities": model.has_probabilities}
    answers = await prediction.ask(session, model.ref, features, **wanted)
    predicted = prediction.predictions(answers)[known]
    if not classes:
        return _judge_values(model, truth, predicted)

    result, actual = _judge_labels(model, truth, predicted)
    if wanted["decision_values"]:
        at = 1 if positive is None else classes.index(positive)
        _add_two_class_scores(result, at, actual, prediction.numbers(answers, "decision_values")[known])
    if wanted["probabilities"]:
        _add_log_loss(result, actual, prediction.numbers(answers, "probabilities")[known])
    result["rows"] = len(truth)
    return result


def _labelled(X: Any, y: Any) -> tuple[Any, Column, Column]:
    """The features, the truth where it is known, and where that is."""
    with as_invalid_input():
        dataset = Dataset.of(X, y)
    if (truth := dataset.targets) is None:
        raise InvalidInputError("y is None; give the true label or value of each row")
    known = truth != "" if truth.dtype == object else ~np.isnan(truth)
    if not known.any():
        raise InvalidInputError("y has no values to compare the predictions with")
    return dataset.features, truth[known], known


def _judge_values(model: ModelInfo, truth: Column, predicted: Column) -> Evaluation:
    if truth.dtype == object:
        raise InvalidInputError(f"y holds text such as {quoted(truth[0])}, but the model predicts numbers")
    result = Evaluation(model, np.abs(predicted - truth))
    result.update(scores.regression_scores(truth.astype(float), predicted), rows=len(truth))
    return result


def _judge_labels(model: ModelInfo, truth: Column, predicted: Column) -> tuple[Evaluation, Column]:
    """Also gives each true label's place in `labels`."""
    classes, present = model.labels, dict.fromkeys(truth.tolist())
    labels = tuple(dict.fromkeys([*classes, *present]))
    _check_labels(model, classes, list(present))
    place = {label: at for at, label in enumerate(labels)}
    actual, chosen = (np.array([place[label] for label in column.tolist()]) for column in (truth, predicted))
    count = len(labels)
    confusion = np.bincount(actual * count + chosen, minlength=count**2).reshape(count, count)
    result = Evaluation(model, (actual != chosen).astype(float), labels, confusion)
    result.update(scores.overall_scores(confusion))
    return result, actual


def _check_labels(model: ModelInfo, classes: list[Any], present: list[Any]) -> None:
    """Labels spelled another way, such as "1" for 1, would pass for a model that is always wrong."""
    known = set(classes)
    strangers = [label for label in present if label not in known]
    if len(strangers) == len(present):
        raise InvalidInputError(
            f"y holds labels such as {quoted(strangers[0])}, but none of {model.ref}'s: {quoted(classes)}"
        )
    if len(strangers) > _MOST_STRANGERS:
        raise InvalidInputError(
            f"y holds {len(strangers):,} labels that {model.ref} does not know, such as "
            f"{quoted(strangers[0])}; is it the right column?"
        )


def _add_two_class_scores(result: Evaluation, at: int, actual: Column, decisions: scores.Floats) -> None:
    result.positive = result.labels[at]
    result.update({name: value for name, value in result.by_class[result.positive].items() if name != "rows"})
    result.update(scores.ranking_scores(actual == at, decisions if at else -decisions))


def _add_log_loss(result: Evaluation, actual: Column, probabilities: scores.Floats) -> None:
    classes = probabilities.shape[1]
    chances = probabilities[np.arange(len(actual)), np.minimum(actual, classes - 1)]
    result["log_loss"] = scores.log_loss(np.where(actual < classes, chances, 0))
