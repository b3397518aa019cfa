"""Models to and from LIBSVM's files, against its own programs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from svm_engine.errors import InvalidInputError
from svm_engine.interchange import from_libsvm, to_libsvm
from svm_engine.model import file
from tests.harness.engine import blobs, fit, kernel_matrix, wave

KERNEL_FLAGS = "-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.4", "-t 3 -g 0.05 -r -0.2"
SMALL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
1 1:1 2:0.5
-1 2:-1
"""


def imported(*texts, **options):
    return file.loads(file.dumps(from_libsvm(*texts, **options)))


def assert_same_labels(model, X, theirs):
    """But for tied votes, which LIBSVM gives to the label that it met first."""
    scores = model.decision_function(X)
    clear = np.ones(len(theirs), bool)
    if scores.ndim == 2 and model.report.params["multiclass"] == "ovo":
        votes = np.sort(scores.round(), axis=1)
        clear = votes[:, -1] > votes[:, -2]
    assert clear.mean() > 0.8 and len(set(theirs)) > 1
    assert_array_equal(model.predict(X)[clear], theirs[clear])


def spread_out(X):
    return X * [1, 300, 0.01, 5][: X.shape[1]] + [0, -4000, 1, 0][: X.shape[1]]


@pytest.mark.parametrize("kernel", KERNEL_FLAGS)
@pytest.mark.parametrize("kind", ["-s 0 -c 3", "-s 1 -n 0.4"])
@pytest.mark.parametrize("labels", [[1, -1], [0, 1], [7, -3, 40, 2]])
def test_an_imported_classifier_gives_svm_predicts_labels(libsvm, kernel, kind, labels):
    X, codes = blobs(1, rows=300, classes=len(labels), apart=3)
    X, codes = spread_out(np.vstack([X[np.argsort(codes[:150])], X[150:]])), np.sort(codes[:150])
    files = libsvm.train(f"{kind} {kernel}", X[:150], np.array(labels)[codes], scaling="-l -1")
    assert f"label {' '.join(map(str, labels))}" in files[0]
    model = imported(*files)
    assert model.report.classes == sorted(labels)
    assert_same_labels(model, X[150:], libsvm.predict(*files, X[150:]))


@pytest.mark.parametrize("kernel", KERNEL_FLAGS)
@pytest.mark.parametrize("kind", ["-s 3 -p 0.05", "-s 4", "-s 2 -n 0.3"])
def test_imported_regressions_and_one_class_models(libsvm, kernel, kind):
    X, y = wave(2, rows=200)
    files = libsvm.train(f"{kind} {kernel}", X[:100] + 1, y[:100])
    assert_allclose(imported(*files).predict(X[100:] + 1), libsvm.predict(*files, X[100:] + 1), atol=1e-9)


def test_a_scaled_target_comes_back_in_its_own_units(libsvm):
    X, y = wave(3)
    X, y = spread_out(X), 500 + 40 * y
    files = libsvm.train("-s 3", X, y, scaling="-l 0 -u 2 -y -1 3")
    expected = y.min() + (libsvm.predict(*files, X) + 1) / 4 * np.ptp(y)
    assert_allclose(imported(*files).predict(X), expected, atol=1e-2)


def test_a_feature_that_never_varied_is_ignored_as_svm_scale_does(libsvm):
    X, y = wave(4)
    flat = X * [1, 0, 1] + [0, 5, 0]
    files = libsvm.train("-s 3", flat, y, scaling="-l -1")
    assert_allclose(imported(*files).predict(X), libsvm.predict(*files, X), atol=1e-4)


@pytest.mark.parametrize("zero_based", [False, True])
def test_sparse_vectors_and_either_index_base(libsvm, zero_based):
    X = sparse.random_array((100, 40), density=0.1, rng=5, format="csr")
    files = libsvm.train("-s 3 -p 0.01", X, X.sum(axis=1), zero_based=zero_based)
    model = imported(*files)
    assert sparse.issparse(model.support_vectors)
    assert_allclose(model.predict(X), libsvm.predict(*files, X, zero_based=zero_based), atol=1e-9)


def test_precomputed_kernels_in_both_directions(libsvm):
    X, y = blobs(6, rows=60, classes=3, apart=3)
    gram = kernel_matrix(X, X, gamma=0.3)
    numbered = np.column_stack([np.arange(1, 61), gram])
    files = libsvm.train("-t 4", numbered, y, zero_based=True)
    assert_same_labels(imported(*files, n_features=60), gram, libsvm.predict(*files, numbered, "", True))
    ours = fit(gram, y, kernel="precomputed")
    assert_same_labels(ours, gram, libsvm.predict(*to_libsvm(ours), numbered, "", True))


@pytest.mark.parametrize("labels", [[1, -1], [0, 1]])
def test_two_class_probabilities_are_kept_and_the_labels_do_not_move(libsvm, labels):
    X, codes = blobs(12, rows=300, classes=3)
    order = np.argsort(codes)
    X, y = X[order], np.array(labels)[codes[order] // 2]
    files = libsvm.train("-b 1", X, y)
    model, theirs = imported(*files), libsvm.predict(*files, X, "-b 1")
    assert_allclose(model.predict_proba(X), theirs[:, 1 + np.argsort(labels)], atol=1e-5)
    assert_same_labels(model, X, libsvm.predict(*files, X))
    assert_array_equal(model.predict(X) == 1, model.predict_proba(X)[:, 1] > model.report.params["threshold"])


@pytest.mark.parametrize("flags", ["-s 0 -b 1", "-s 3 -b 1"])
def test_other_probabilities_are_left_out_and_the_model_says_so(libsvm, flags):
    model = imported(*libsvm.train(flags, *blobs(13, classes=3)))
    assert model.calibration is None and "left out" in model.report.notes[-1]


def test_an_imported_model_claims_no_certificate():
    report = imported(SMALL).report
    assert (report.converged, report.stop_reason) == (False, "imported")
    assert report.duality_gap is None and report.objective is None and not report.metrics


def test_line_endings_and_a_byte_order_mark_change_nothing():
    assert file.dumps(imported("\ufeff" + SMALL.replace("\n", "\r\n\r\n"))) == file.dumps(imported(SMALL))


def test_features_past_the_last_one_mentioned_still_count_in_the_kernel(libsvm):
    model, X = SMALL.replace("c_svc", "epsilon_svr"), wave(7, width=4)[0]
    assert_allclose(imported(model, n_features=4).predict(X), libsvm.predict(model, None, X), atol=1e-12)
    with pytest.raises(InvalidInputError, match="must be from 2"):
        from_libsvm(model, n_features=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gamma 0.5\n", "", "line 8: gamma is missing"),
        ("gamma 0.5", "gamma nan", "line 3: 'nan' is not a finite number"),
        ("gamma 0.5", "gamma -1", "gamma above 0"),
        ("rbf", "cubic", "line 2: 'kernel_type cubic' is not a setting"),
        ("svm_type c_svc", "solver_type L2R_LR", "LIBLINEAR"),
        ("nr_class 2", "nr_class 1", "single class"),
        ("label 1 -1", "label 1 1", "line 7"),
        ("rho 0.25", "rho 1 2", "line 6: 1 values are expected"),
        ("nr_sv 1 1", "nr_sv 1 2", "does not add up"),
        ("1:1 2:0.5", "2:1 1:0.5", "line 10: '1' is not a whole number from 3"),
        ("2:-1", "99999999999:1", "line 11"),
        ("2:-1", "2:x", "line 11: 'x'"),
        ("-1 2:-1\n", "", "1 support vectors, but total_sv is 2"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(old, new, message):
    with pytest.raises(InvalidInputError, match=message):
        from_libsvm(SMALL.replace(old, new))


def test_any_damage_gives_a_working_model_or_a_clear_error():
    random, words = np.random.default_rng(17), SMALL.replace("\n", " \n ").split(" ")
    others = [*words, "", "0", "3", "-2", "0:1e30", "nu_svr", "one_class", "precomputed", "linear", "probA"]
    outcomes = set()
    for _ in range(1500):
        damaged = np.array(words, object)
        damaged[random.integers(len(words), size=2)] = random.choice(others, 2)
        try:
            model = imported(" ".join(damaged))
            outcomes.add(model.predict(np.ones((1, model.transform.width))).shape)
        except InvalidInputError:
            outcomes.add("refused")
    assert outcomes == {(1,), "refused"}


def test_a_file_cut_at_any_place_is_refused():
    for end in range(len(SMALL)):
        with pytest.raises(InvalidInputError):
            from_libsvm(SMALL[:end])


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ("1 1:0.5\n", 'line 1: "x" is expected'),
        ("x\n-1 1\n1 0 1\n", "uses feature 2, which the range file lacks"),
        ("x\n-1 1\n1 0 1\n2 3 3\n", "line 4: each range"),
        ("y\n0 1\n-1 1\nx\n-1 1\n1 0 1\n2 0 1\n", "the model is a classifier"),
    ],
)
def test_a_faulty_range_file_is_refused(ranges, message):
    with pytest.raises(InvalidInputError, match=message):
        from_libsvm(SMALL, ranges)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
def test_svm_predict_gives_an_exported_classifiers_labels(libsvm, kernel, classes, multiclass):
    X, y = blobs(8, rows=300, classes=classes, apart=3)
    X, y = spread_out(X), 5 - 3 * y
    model = fit(X[:150], y[:150], kernel=kernel, multiclass=multiclass, solver="smo")
    assert_same_labels(model, X[150:], libsvm.predict(*to_libsvm(model), X[150:]))


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "linear"}, {"nu": 0.4, "scale": "minmax"}, {"scale": "none"}, {"epsilon": 1e3}]
)
def test_an_exported_regression_answers_in_the_targets_units(libsvm, options):
    X, y = wave(9)
    X = spread_out(X)
    model = fit(X, 100 + 10 * y, tol=1e-8, **options)
    files = to_libsvm(model)
    assert (files.ranges is None) == (options.get("scale") == "none")
    assert_allclose(libsvm.predict(*files, X), model.predict(X), atol=2e-3)  # svm-scale keeps six digits
    assert_allclose(imported(*files, n_features=3).predict(X), model.predict(X), atol=1e-6)


@pytest.mark.parametrize("options", [{"probability": True}, {"threshold": 0.2, "kernel": "linear"}])
def test_exported_probabilities_and_thresholds(libsvm, options):
    X, y = blobs(14)
    model = fit(X, y, tol=1e-8, **options)
    assert_allclose(libsvm.predict(*to_libsvm(model), X, "-b 1")[:, 1:], model.predict_proba(X), atol=1e-4)
    assert_same_labels(model, X, libsvm.predict(*to_libsvm(model), X))


def test_an_export_for_features_that_count_from_zero(libsvm):
    X, y = wave(15)
    model = fit(X, y, scale="none", tol=1e-8)
    assert_allclose(libsvm.predict(*to_libsvm(model, index_base=0), X, "", True), model.predict(X), atol=1e-6)
    with pytest.raises(InvalidInputError, match="count from 0"):
        to_libsvm(fit(X, y), index_base=0)


def test_a_table_of_numbers_exports_but_one_with_categories_does_not(libsvm):
    X, y = blobs(16, width=2)
    table = {"a": X[:, 0], "unused": X[:, 0] + 1, "b": X[:, 1]}
    files = to_libsvm(model := fit(table, y, ignore=["unused"]))
    assert_array_equal(libsvm.predict(*files, X), model.predict(table))
    with pytest.raises(InvalidInputError, match="'kind' holds categories"):
        to_libsvm(fit(table | {"kind": np.array(["p", "q", "r"] * 40, object)}, y))


def test_an_exported_one_class_model(libsvm):
    X, _ = wave(10, rows=200)
    model = fit(X[:100], task="one_class", nu=0.3)
    assert_same_labels(model, X[100:], libsvm.predict(*to_libsvm(model), X[100:]))


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["no", "yes"], {}, "the label 'no'"),
        ([0, 2**40], {}, "32-bit"),
        ([0, 1], {"polynomial_features": 2}, "polynomial features"),
        ([0, 1, 2], {"probability": True}, "more than two classes"),
    ],
)
def test_what_the_format_cannot_express_is_refused(labels, options, message):
    X, y = blobs(11, classes=len(labels))
    model = fit(X, np.array(labels, object if labels[0] else None)[y], **options)
    with pytest.raises(InvalidInputError, match=message):
        to_libsvm(model)
