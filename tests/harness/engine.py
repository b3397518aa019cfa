"""Training in process, and independent answers to hold it against."""

import numpy as np
from scipy.spatial.distance import cdist

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model import file
from svm_engine.training.options import Options
from svm_engine.training.train import train


def fit(X, y=None, sample_weight=None, groups=None, control=None, **options):
    """The model as it comes back from its file."""
    dataset = Dataset(X, None if y is None else np.asarray(y), sample_weight, groups)
    return file.loads(file.dumps(train(dataset, Options.parse(options), control or Control())))


def blobs(seed, rows=120, width=4, classes=2, apart=1.5):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    return random.normal(size=(rows, width)) + apart * random.normal(size=(classes, width))[y] / 2, y


def wave(seed, rows=120, width=3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width))
    return X, np.sin(X[:, 0]) + X[:, -1] / 2 + random.normal(size=rows) / 4


def kernel_matrix(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0, **_):
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "linear":
        return A @ B.T
    inner = gamma * (A @ B.T) + coef0
    return inner**degree if kernel == "poly" else np.tanh(inner)


def plain_values(model, X):
    """A two-class or regression model's values on its training rows, and its ‖w‖², in plain float64."""
    beta = model.dual_coef[0]
    values = kernel_matrix(X, X[model.support], **model.report.params) @ beta
    return values + model.intercept[0], beta @ values[model.support]


def plain_gap(model, X, y):
    params, beta = model.report.params, model.dual_coef[0]
    values, norm = plain_values(model, X)
    if model.report.task == "regress":
        primal = norm / 2 + params["C"] * (abs(y - values) - params["epsilon"]).clip(0).sum()
        dual = y[model.support] @ beta - params["epsilon"] * abs(beta).sum() - norm / 2
    else:
        margins = np.where(y == model.report.classes[1], values, -values)
        primal, dual = norm / 2 + params["C"] * (1 - margins).clip(0).sum(), abs(beta).sum() - norm / 2
        if margins.min() > 0:
            primal = min(primal, norm / 2 / margins.min() ** 2)
    return (primal - dual) / max(abs(primal), abs(dual))


def plain_violation(model, X, y):
    """The largest violation of the KKT conditions by a two-class model."""
    signs, beta = np.where(y == model.report.classes[1], 1.0, -1.0), np.zeros(len(y))
    beta[model.support] = model.dual_coef[0]
    slopes, bound = signs - plain_values(model, X)[0], signs * model.report.params["C"]
    return slopes[beta < bound.clip(min=0)].max() - slopes[beta > bound.clip(max=0)].min()
