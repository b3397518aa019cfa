"""What is drawn, read back from the figure and held against scikit-learn's model of the same data."""

import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris, make_moons
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVR, OneClassSVM

from svm_client import Client, InvalidInputError, SvmError, plots

X, Y = make_moons(80, noise=0.2, random_state=0)
X = X * [100, 0.1] + [5000, 0]  # so that a slip between raw and scaled units shows
IRIS = load_iris()
EXACT = {"scale": "standard", "tol": 1e-7}


@pytest.fixture(scope="module")
def svm(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="module")
def picture(svm):
    def train_and_draw(X, y=None, kind=None, **options):
        return plots.draw(svm, svm.train("picture", X, y, **options).ref, X, y, kind=kind).axes[0]

    return train_and_draw


def peer(estimator, X, y=None):
    return make_pipeline(StandardScaler(), estimator.set_params(tol=1e-6)).fit(X, y)


def outlines(ax, level):
    """The points of each class's boundary (level 0) or margin (level 1)."""
    sets = [each for each in ax.collections if isinstance(each, ContourSet) and not each.filled]
    return [np.concatenate(each.allsegs[0]) for each in sets if each.levels[0] == level]


def named(ax, start):
    [artist] = [each for each in (*ax.collections, *ax.lines) if each.get_label().startswith(start)]
    return artist


def assert_rings(ax, label, points):
    assert sorted(named(ax, label).get_offsets().tolist()) == sorted(points.tolist())


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_boundary_margins_and_support_vectors_are_the_models(picture, kernel, form):
    ax, wanted = picture(form(X), Y, kernel=kernel, **EXACT), peer(SVC(kernel=kernel), X, Y)

    for points, value in zip(outlines(ax, 0) + outlines(ax, 1), (0, 0, -1, 1), strict=True):
        assert wanted.decision_function(points) == pytest.approx(value, abs=5e-3)
    assert_rings(ax, "support vectors", X[wanted[-1].support_])


def test_a_calibrated_model_keeps_its_margins_and_moves_its_boundary(svm, picture):
    ax, wanted = picture(X, Y, threshold=0.8, **EXACT), peer(SVC(), X, Y)

    assert svm.predict_proba("picture", outlines(ax, 0)[0])[:, 1] == pytest.approx(0.8, abs=5e-3)
    assert wanted.decision_function(outlines(ax, 1)[1]) == pytest.approx(1, abs=5e-3)
    assert_rings(ax, "support vectors", X[wanted[-1].support_])


def test_each_of_three_classes_has_a_margin_against_the_others(picture):
    rows = IRIS.data[:, 2:] + np.random.default_rng(0).normal(0, 0.01, (150, 2))
    ax = picture(rows, IRIS.target, **EXACT)
    wanted = peer(SVC(decision_function_shape="ovo"), rows, IRIS.target)

    favours = {0: ([0, 1], [1, 1]), 1: ([0, 2], [-1, 1]), 2: ([1, 2], [-1, -1])}
    for points, (pairs, signs) in zip(outlines(ax, 1), favours.values(), strict=True):
        assert (wanted.decision_function(points)[:, pairs] * signs).min(axis=1) == pytest.approx(1, abs=0.01)
    assert_rings(ax, "support vectors", rows[wanted[-1].support_])


def test_a_one_class_model_has_a_frontier_and_no_margin(picture):
    ax, wanted = picture(X, task="one_class", nu=0.2, **EXACT), peer(OneClassSVM(nu=0.2), X)

    assert wanted.decision_function(outlines(ax, 0)[1]) == pytest.approx(0, abs=5e-3)
    assert not outlines(ax, 1)
    assert_rings(ax, "support vectors", X[wanted[-1].support_])


def test_other_rows_are_not_called_support_vectors(svm):
    svm.train("picture", X, Y, **EXACT)
    moved = X + np.array([3, 0])
    ax, wanted = plots.draw(svm, "picture", moved[::-1], Y[::-1]).axes[0], peer(SVC(), X, Y)

    assert_rings(ax, "on or past the margin", moved[(2 * Y - 1) * wanted.decision_function(moved) <= 1.01])


def test_a_caller_who_may_not_download_gets_the_margins_that_can_be_known(svm, picture, monkeypatch):
    def refuse(ref):
        raise SvmError("not allowed")

    monkeypatch.setattr(svm, "download", refuse)

    assert len(outlines(picture(X, Y), 1)) == 2
    calibrated = picture(X, Y, probability=True)
    assert outlines(calibrated, 0) and not outlines(calibrated, 1)


def test_columns_are_found_by_name(svm):
    svm.train("picture", {"mass": X[:, 0], "length": X[:, 1]}, Y)
    ax = plots.draw(svm, "picture", {"label": Y, "Length": X[:, 1], "mass": X[:, 0]}, "label").axes[0]

    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass", "length")
    assert_rings(ax, "1", X[Y == 1])


@pytest.mark.parametrize(("estimator", "options"), [(SVR, {"epsilon": 0.2}), (NuSVR, {"nu": 0.4})])
def test_the_tube_passes_through_the_free_support_vectors(picture, estimator, options):
    x, y = X[:, :1], np.sin(X[:, 0] / 40) + X[:, 1]
    ax, wanted = picture(x, y, **options, **EXACT), peer(estimator(**options), x, y)

    along, curve = named(ax, "prediction").get_data()
    assert curve == pytest.approx(wanted.predict(along[:, None]), abs=1e-3)
    support = wanted[-1].support_
    epsilon = np.abs(y - wanted.predict(x))[support].min()
    edges = [line.get_ydata() - curve for line in ax.lines if line.get_linestyle() == "--"]
    assert np.mean(edges, axis=1) == pytest.approx([-epsilon, epsilon], abs=1e-3)
    assert_rings(ax, "support vectors", np.column_stack([x, y])[support])


def test_a_wide_classifier_gets_a_confusion_matrix(picture):
    ax = picture(IRIS.data, IRIS.target, C=0.1, **EXACT)

    wanted = confusion_matrix(IRIS.target, peer(SVC(C=0.1), IRIS.data, IRIS.target).predict(IRIS.data))
    cells = {
        text.get_position()[::-1]: int(text.get_text()) for text in ax.texts if text.get_text().isdigit()
    }
    assert cells == {cell: count for cell, count in np.ndenumerate(wanted) if count}


def test_a_wide_regression_gets_predicted_against_true(picture):
    rows, y = load_diabetes(return_X_y=True)
    ax, wanted = picture(rows, y, epsilon=5, C=30, **EXACT), peer(SVR(epsilon=5, C=30), rows, y)

    drawn = np.array(named(ax, "rows").get_offsets())
    assert drawn == pytest.approx(np.column_stack([y, wanted.predict(rows)]), abs=1e-2)
    assert f"R² {wanted.score(rows, y):.3f}" in ax.texts[0].get_text()


def test_a_wide_one_class_model_gets_its_decision_values(svm, picture):
    outliers, inliers = (patch.get_data() for patch in picture(IRIS.data, task="one_class").patches)

    assert (
        outliers.values.sum() == (svm.predict("picture", IRIS.data) == -1).sum() == 150 - inliers.values.sum()
    )
    assert outliers.edges[1:][outliers.values > 0].max() <= 0


def test_the_heat_map_holds_every_score_and_frames_the_best(svm):
    grid = {"C": [0.01, 1, 100], "gamma": [0.01, 2]}
    info = svm.train("picture", X, Y, tune=grid)
    ax = plots.draw(svm, info.ref).axes[0]

    scores = {(trial.params["C"], trial.params["gamma"]): trial.score for trial in info.trials}
    assert ax.images[0].get_array().tolist() == [[scores[C, g] for g in grid["gamma"]] for C in grid["C"]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0.01", "1", "100"]
    best = grid["gamma"].index(info.params["gamma"]), grid["C"].index(info.params["C"])
    assert tuple(ax.patches[0].get_center()) == best


@pytest.mark.parametrize("options", [{"tune": {"C": [10, 0.01, 1]}}, {"cv": 3}])
def test_fewer_than_two_options_give_a_line(svm, options):
    info = svm.train("picture", X, Y, **options)

    trials = sorted(info.trials, key=lambda trial: trial.params.get("C", 0))
    line = named(plots.draw(svm, info.ref).axes[0], "mean")
    assert list(line.get_ydata()) == [trial.score for trial in trials]


@pytest.mark.filterwarnings("ignore::svm_client.ConvergenceWarning")
def test_the_loss_curve_stands_beside_the_model_and_admits_to_not_converging(svm):
    info = svm.train("picture", X, Y, solver="gd", learning_rate=0.01, max_iter=5)
    plane, loss = plots.draw(svm, info.ref, X, Y).axes

    assert named(loss, "objective").get_xydata().tolist() == [[*step] for step in enumerate(info.loss_curve)]
    assert "not converged" in plane.get_title("left")
    own = Figure().subplots()
    assert plots.draw(svm, info.ref, X, Y, ax=own).axes == [own]


@pytest.mark.parametrize("kind", ["boundary", "confusion", "decisions"])
def test_labels_stay_text(picture, kind):
    labels = np.array(["$\\frac{ to $", "_cheap\n"])
    ax = picture({"$x^$": X[:, 0], "$y$": X[:, 1]}, labels[Y], kind=kind)

    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    assert ">$\\frac{ to $" in file.getvalue() and ">_cheap\\n" in file.getvalue()


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ((), None, "give rows"),
        ((IRIS.data,), None, "give y"),
        ((IRIS.data, IRIS.target), "boundary", "two numeric features"),
        ((IRIS.data, IRIS.target), "pie", "kind must be one of"),
        ((IRIS.data, IRIS.target.astype(str)), None, "labels such as '0'"),
        ((IRIS.data[:, :2], IRIS.target), None, "takes 4 columns"),
    ],
)
def test_what_cannot_be_drawn_is_explained(svm, arguments, kind, message):
    svm.train("picture", IRIS.data, IRIS.target)
    with pytest.raises(InvalidInputError, match=message):
        plots.draw(svm, "picture", *arguments, kind=kind)


def test_the_command_writes_a_picture_of_a_file(svm, server, tmp_path):
    svm.train("picture", {"a": X[:, 0], "b": X[:, 1], "side": Y}, "side")
    np.savetxt(tmp_path / "rows.csv", np.column_stack([Y, X]), delimiter=",", header="side,a,b", comments="")
    command = [sys.executable, "-m", "svm_cli", "plot", "picture", "rows.csv", "--server", server.address]

    subprocess.run([*command, "--out", "rows.png"], cwd=tmp_path, check=True)
    refused = subprocess.run([*command, "--out", "rows.csv"], cwd=tmp_path, capture_output=True, text=True)

    plots.draw(svm, "picture", X, Y).savefig(tmp_path / "wanted.png")
    assert np.array_equal(imread(tmp_path / "rows.png"), imread(tmp_path / "wanted.png"))
    assert refused.returncode == 1 and "--out must end in .png" in refused.stderr


def test_matplotlib_is_imported_only_to_draw():
    script = "import sys, svm_cli.main; from svm_client.plots import draw; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
