"""scikit-learn estimators that train on the service and predict in this process."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from svm_client import fitting
from svm_client.errors import InvalidInputError

_MATRIX = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The options are those of `Client.train`. None leaves one to the service.

    The steps of solver="gd" are left out, since scikit-learn takes a `max_iter` to apply to every solver.
    """

    C: float | None = None
    kernel: str | None = None
    gamma: float | Literal["scale", "auto"] | None = None
    degree: int | None = None
    coef0: float | None = None
    nu: float | None = None
    loss: str | None = None
    tol: float | None = None
    solver: str | None = None
    scale: str | None = None
    polynomial_features: int | None = None
    tune: bool | Mapping[str, Iterable[float]] | None = None
    cv: int | None = None
    scoring: str | None = None
    ignore: Iterable[str] | None = None
    categorical: Iterable[str] | None = None
    time_limit: float | None = None
    threads: int | None = None
    device: str | None = None
    seed: int | None = None
    server: fitting.Server = None
    name: str | None = None

    def _fit(self, task: str, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise InvalidInputError("every sample weight is zero; give some rows a weight above it")
        options = self.get_params(deep=False)
        server, name = options.pop("server"), options.pop("name")
        options |= {"task": task, "sample_weight": sample_weight, "groups": groups}
        self.info_, self.model_ = fitting.fit(server, name, X, y, **options)

    def _checked(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        if _is_table(X):
            X, y = validate_data(self, X, y, skip_check_array=True)
            return X, column_or_1d(y, warn=True)
        X, y = validate_data(self, X, y, **_MATRIX)
        return X, y

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if _is_table(X) and hasattr(self, "feature_names_in_"):
            return validate_data(self, X, reset=False, skip_check_array=True)
        return validate_data(self, X, reset=False, **_MATRIX)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """Linear models: the slopes in X's own units, shaped as scikit-learn shapes them."""
        if (coef := self.model_.coef) is None:
            raise AttributeError('coef_ exists only with kernel="linear"')
        return np.asarray(coef if self.model_.report.classes else coef[0])

    @property
    def intercept_(self) -> NDArray[np.float64]:
        return np.asarray(self.model_.intercept)

    @property
    def support_(self) -> NDArray[np.int64]:
        """Each support vector's row of X."""
        return np.asarray(self.model_.support)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class SVMClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A classifier. `server` is an address; without one, a private server does the training.

    Given a `name`, each fit also stays on the server as that name's next version.
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    multiclass: str | None = None
    probability: bool | None = None
    threshold: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self._fit("classify", X, y, sample_weight, groups)
        self.classes_ = np.array(self.model_.report.classes, dtype=y.dtype)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._rows(X)
        return self.model_.predict(rows).astype(self.classes_.dtype, copy=False)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Two classes: (n,), positive for the second. More: (n, classes), whose argmax is the label."""
        rows = self._rows(X)
        return self.model_.decision_function(rows)

    @available_if(lambda self: bool(self.probability) or self.threshold is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)


@dataclass(kw_only=True, eq=False, repr=False)
class SVMRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A regression. `server` and `name` are as for SVMClassifier."""

    epsilon: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y = self._checked(X, y)
        self._fit("regress", X, y.astype(np.float64), sample_weight, groups)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._rows(X)
        return self.model_.predict(rows)


def _is_table(X: Any) -> bool:
    """A data frame with named columns goes to the service as it is, with its text and its gaps."""
    names = getattr(X, "column_names", None) if hasattr(X, "num_rows") else getattr(X, "columns", None)
    return names is not None and all(isinstance(name, str) for name in names)
