"""Asking about any number of rows."""

from typing import Any

from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_client.connection.session import Session
from svm_client.errors import InvalidInputError, as_invalid_input
from svm_client.inputs.features import as_features, count_rows
from svm_client.inputs.parts import plan_parts, take_rows


async def ask(
    session: Session, ref: str, X: Any, *, decision_values: bool
) -> tuple[list[pb.PredictResponse], int]:
    """The answers for X's parts, all from the version that gave the first; and the number of rows."""
    answers: list[pb.PredictResponse] = []
    with as_invalid_input():
        features = as_features(X)
        for rows in plan_parts(features):
            model = f"{answers[0].name}:{answers[0].version}" if answers else ref
            part = codec.encode_features(take_rows(features, rows))
            request = pb.PredictRequest(model=model, features=part, decision_values=decision_values)
            try:
                answers.append(await session.call("Predict", request))
            except InvalidInputError as error:
                if not answers:
                    raise
                raise InvalidInputError(f"{error} (rows are counted after the first {rows.start})") from None
    return answers, count_rows(features)
