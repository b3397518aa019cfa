"""Training, from end to end."""

import functools
import time
from dataclasses import replace

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model import model as prediction
from svm_engine.model.model import Model
from svm_engine.solvers import linear
from svm_engine.training import plan, summary
from svm_engine.training.fitting import Fitter
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform

_libraries = functools.cache(ThreadpoolController)


def train(dataset: Dataset, options: Options, control: Control) -> Model:
    began = time.perf_counter()
    control = control.limited(options.time_limit, options.threads)
    with _libraries().limit(limits=1, user_api="blas"):  # the job's threads are the control's to share out
        checked = plan.check(dataset, options)
        examples = checked.examples
        scaled = fit_transform(examples.features, examples.weights, checked.params, control.threads())
        fitter = Fitter(scaled, examples, checked.params, control.threads())
        fit = fitter.fit(control)
        model = Model(
            summary.report_of(fit, scaled.transform, examples, fitter.params), scaled.transform, fit.machines
        )
        metrics = summary.training_scores(model, fit, scaled.matrix, examples)
    facts = {"metrics": metrics, "target": dataset.target_name, "train_seconds": time.perf_counter() - began}
    return replace(model, report=model.report.model_copy(update=facts))


def warm_up() -> None:
    """Compiles all that training runs, or loads it from the disk cache."""
    random = np.random.default_rng(0)
    dense = random.normal(size=(1000, 4))
    labels = (dense[:, 0] > 0).astype(np.int64)
    mostly_zeros = dense * (random.random(dense.shape) < 0.1)
    for features in (
        dense,
        dense.astype(np.float32),
        mostly_zeros.astype(np.float32),
        sparse.csr_array(mostly_zeros),
    ):
        for tol in 1e-1, 1e-11:
            train(
                Dataset(features, labels),
                Options(scale="none", tol=tol, time_limit=1e3, threads=1),
                Control(),
            )
    prediction.warm_up()
    linear.warm_up()
