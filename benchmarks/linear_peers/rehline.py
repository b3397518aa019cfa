"""ReHLine, whose estimators have every loss but the squared ε-insensitive one."""

from typing import Any

from rehline import plq_Ridge_Classifier, plq_Ridge_Regressor

from benchmarks.linear_peers import CORES, TOL


def LinearSVC(loss: str, C: float) -> Any:
    name = loss.replace("_", " ")
    return plq_Ridge_Classifier({"name": name}, C=C, tol=TOL, multi_class="ovr", n_jobs=CORES)


def LinearSVR(loss: str, C: float, epsilon: float) -> Any:
    assert loss == "epsilon_insensitive"
    return plq_Ridge_Regressor({"name": "SVR", "epsilon": epsilon}, C=C, tol=TOL)
