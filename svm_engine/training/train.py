"""Training, from end to end."""

import importlib
import time
from dataclasses import replace

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model.model import Model
from svm_engine.threads import blas_on_one_thread
from svm_engine.training import notes, plan, summary
from svm_engine.training.examples import Examples
from svm_engine.training.fitting import Fitter, Solved, settle
from svm_engine.training.options import Options
from svm_engine.training.scaling import Scaled, fit_transform
from svm_engine.training.tuning import holdout
from svm_engine.training.tuning.lattice import Lattice
from svm_engine.training.tuning.pieces import Study
from svm_engine.training.tuning.rules import applied
from svm_engine.training.tuning.search import Findings, search_grid, search_lattice


def train(dataset: Dataset, options: Options, control: Control) -> Model:
    if options.asks_for_descent:
        importlib.import_module("svm_engine.solvers.gradient")  # PyTorch's seconds to load are not the job's
    began = time.perf_counter()
    control = control.limited(options.time_limit, options.threads)
    with blas_on_one_thread():  # the job's threads are the control's to share out
        checked = plan.check(dataset, options)
        examples, params = checked.examples, checked.params
        scaled = fit_transform(examples.features, examples.weights, params, control.threads())
        if checked.folds is None:
            model, solved = _fit(scaled, examples, params, control)
            model = _judged(model, solved, scaled, examples, Findings())
        else:
            model = _cross_validated(Study(examples, params, checked.folds), checked, scaled, control)
    facts = {"target": dataset.target_name, "train_seconds": time.perf_counter() - began}
    return replace(model, report=model.report.model_copy(update=facts))


def _fit(scaled: Scaled, examples: Examples, params: Options, control: Control) -> tuple[Model, Solved]:
    fitter = Fitter(scaled, examples, params, control.threads())
    solved = fitter.solve(params.C, control)
    machines = fitter.machines(solved)
    report = summary.report_of(solved, machines, scaled.transform, examples, fitter.params)
    return Model(report, scaled.transform, machines), solved


def _cross_validated(study: Study, checked: plan.Plan, scaled: Scaled, control: Control) -> Model:
    """Searches, refits, then holds out folds. That order keeps what matters most if time runs out."""
    examples, params, findings = study.examples, study.params, Findings()
    searches = bool(checked.grid or checked.open_options)
    holds_out = params.probability or not searches
    searched = 0.0 if not searches else 0.7 if holds_out else 0.9  # of the progress
    fitted = searched + (1 - searched) / (1 + study.fold_count) if holds_out else 1.0
    if searches:
        spare = (params.time_limit or 0.0) * (0.6 if holds_out else 0.35)  # seconds for the steps after it
        early = replace(control.part(0.0, searched), deadline=control.deadline - spare)
        findings = _search(study, checked, scaled, early)
        control = replace(control, deadline=max(control.deadline, time.monotonic() + spare))
    model, solved = _fit(scaled, examples, applied(params, findings.best), control.part(searched, fitted))
    if holds_out:
        outcomes = holdout.hold_out(study, findings.best, control.part(fitted, 1.0))
        findings = holdout.with_scores(findings, study, outcomes)
        if params.probability:
            calibration, metrics = holdout.calibration_of(study, outcomes, model.machines, scaled.matrix)
            model = replace(model, calibration=calibration)
            findings = replace(findings, metrics=findings.metrics | metrics)
    findings = replace(findings, notes=[*findings.notes, *notes.notes_on_folds(examples, study.folds)])
    return _judged(model, solved, scaled, examples, findings)


def _search(study: Study, checked: plan.Plan, scaled: Scaled, control: Control) -> Findings:
    if checked.grid:
        return search_grid(study, checked.grid, control)
    lattice = Lattice(checked.open_options, settle(study.params, scaled, 1.0), study.examples)
    return search_lattice(study, lattice, control)


def _judged(model: Model, solved: Solved, scaled: Scaled, examples: Examples, findings: Findings) -> Model:
    predicted = (
        summary.predicted_classes(model, solved, scaled.matrix, examples) if examples.classes else None
    )
    metrics = summary.training_scores(solved, predicted, examples) | model.report.metrics | findings.metrics
    report = model.report.model_copy(update={"metrics": metrics, "trials": findings.trials})
    remarks = [*notes.notes_on(report, examples, predicted), *findings.notes]
    return replace(model, report=report.model_copy(update={"notes": remarks}))
