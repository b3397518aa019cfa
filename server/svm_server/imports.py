"""What a model file from outside must pass before it is published, and so stays for good."""

from contextlib import suppress

import numpy as np
from scipy import sparse

from svm_engine.data import Features
from svm_engine.errors import DamagedError, InvalidInputError
from svm_engine.limits import Limits
from svm_engine.model import file
from svm_engine.model.model import Model
from svm_server.convert import report_message


def check_import(model_file: bytes, limits: Limits) -> None:
    """A checksum only shows that a file is as its writer made it, so the model is also tried out."""
    try:
        model = file.loads(model_file)
    except DamagedError as error:
        raise InvalidInputError(f"data: {error}") from error
    limits.check_model(model)
    try:
        report_message(model.report)
        with suppress(InvalidInputError):  # a clear refusal of this one row is no fault
            model.answer(_blank_row(model))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InvalidInputError(f"data: the model in this file does not work: {str(error)[:200]}") from error


def _blank_row(model: Model) -> Features:
    if columns := model.report.columns:
        return {column.name: np.zeros(1) for column in columns}
    return sparse.csr_array((1, model.transform.width))
