from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from svm_engine.errors import DamagedError
from svm_engine.model import file
from tests.harness.engine import blobs, fit


@pytest.fixture(scope="module")
def model():
    return fit(*blobs(0, classes=3))


def test_a_model_is_written_the_same_way_twice(model):
    assert file.dumps(file.loads(file.dumps(model))) == file.dumps(model)


def test_any_changed_or_missing_byte_is_noticed(model):
    data, random = file.dumps(model), np.random.default_rng(0)
    for at in random.integers(len(data), size=300):
        with pytest.raises(DamagedError):
            file.loads(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :])
        with pytest.raises(DamagedError):
            file.loads(data[:at])


def test_parts_that_do_not_fit_are_refused_whatever_the_checksum(model):
    machines = model.machines
    weights = machines.dual_coef
    beyond = sparse.csr_array((weights.data, weights.indices + 1000, weights.indptr), weights.shape)
    for change in (
        {"dual_coef": beyond},
        {"vectors": machines.vectors[:, :2]},
        {"intercepts": np.full(3, np.nan)},
    ):
        with pytest.raises(DamagedError):
            file.loads(file.dumps(replace(model, machines=replace(machines, **change))))


def test_a_later_format_asks_for_a_later_release(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT", 2)
        data = file.dumps(model)
    with pytest.raises(DamagedError, match="later release"):
        file.loads(data)


@pytest.mark.parametrize(
    "change",
    [
        {"params": {"multiclass": "ovo", "colour": 1}},
        {"params": {"multiclass": "ovo", "C": "10"}},
        {"params": {"multiclass": "ovo", "seed": 2**40}},
        {"params": {"multiclass": "ovo", "kernel": "linear"}},
        {"params": {"multiclass": "ovo", "probability": True}},
        {"params": {}},
        {"classes": [1, 1, 2]},
        {"classes": [1, 2, 2**70]},
        {"n_rows": 2**40},
        {"n_support": 1},
    ],
)
def test_a_report_that_does_not_fit_is_refused(model, change):
    with pytest.raises(DamagedError):
        file.loads(file.dumps(replace(model, report=model.report.model_copy(update=change))))


def test_a_calibration_that_does_not_fit_is_refused():
    model = fit(*blobs(0, classes=3), probability=True)
    for change in {"gains": np.ones(2)}, {"biases": None}, {"shifts": np.full(3, np.inf)}, {"gains": None}:
        with pytest.raises(DamagedError):
            file.loads(file.dumps(replace(model, calibration=replace(model.calibration, **change))))
