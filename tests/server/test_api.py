import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, encode_features
from svm_engine.model.file import loads
from tests.harness.calls import blobs, dataset, predict, refusal, train, upload

FORMS = {
    "dense": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "sparse": csr_array,
    "table": lambda X: {f"x{n}": column for n, column in enumerate(X.T)},
}


def decision_values(server, model, X):
    request = pb.PredictRequest(model=model, features=encode_features(X), decision_values=True)
    return np.array(server.stub.Predict(request).decision_values)


def export(server, model):
    return [part.data for part in server.stub.ExportModel(pb.ExportModelRequest(model=model))]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("uploaded", [False, True])
def test_every_form_of_data_gives_scikit_learns_answer(server, form, uploaded):
    X, y = (part[50:] for part in load_iris(return_X_y=True))
    shape, name = FORMS[form], f"api-{form}-{uploaded:d}"
    data = shape(X), y
    if uploaded:
        answer = upload(
            server, [dataset(shape(X[at : at + 30]), y[at : at + 30]) for at in range(0, 100, 30)]
        )
        assert answer.rows == 100
        data = answer.dataset_id
    train(server, name, data, scale="none", gamma=0.5, tol=1e-6)
    expected = SVC(gamma=0.5, tol=1e-6).fit(X, y).decision_function(X)
    np.testing.assert_allclose(decision_values(server, name, shape(X)), expected, atol=1e-3)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-7, 2**60], [1.0, 3.0]], ids=str)
def test_labels_come_back_as_they_went_in(server, labels):
    X, y = blobs()
    info = train(server, "api-labels", (X, np.array(labels)[y])).model
    for found, expected in [
        (decode_column(info.classes), labels),
        (predict(server, "api-labels", X[:2]), labels),
    ]:
        assert [(type(label), label) for label in found.tolist()] == [(type(e), e) for e in expected]


def test_a_reference_picks_the_version_and_the_answer_names_it(server):
    X, y = blobs()
    train(server, "api-versions", (X, y))
    train(server, "api-versions", (X, 1 - y))
    for reference, version, labels in [("api-versions", 2, 1 - y), ("api-versions:1", 1, y)]:
        answer = server.stub.Predict(pb.PredictRequest(model=reference, features=encode_features(X)))
        assert (answer.name, answer.version) == ("api-versions", version)
        assert list(answer.predictions.integers) == labels.tolist()
        assert not answer.decision_values


def test_describe_gives_a_linear_models_slope_and_a_listing_leaves_it_out(server):
    X, y = blobs()
    answer = train(server, "api-linear", (X, y), kernel="linear", C=3)
    info = server.stub.Describe(pb.DescribeRequest(model="api-linear")).model
    assert info == answer.model
    assert (info.job_id, info.params.c, info.n_rows, info.n_features) == (answer.job.id, 3, 60, 2)
    by_hand = X @ info.coef[0].values + info.intercept[0]
    np.testing.assert_allclose(decision_values(server, "api-linear", X), by_hand, atol=1e-4)
    for field in ("coef", "intercept", "margin", "loss_curve"):
        info.ClearField(field)
    assert list(server.stub.ListModels(pb.ListModelsRequest(name="api-linear")).models) == [info]


def test_requests_answers_and_model_files_may_be_large(server):
    X, y = blobs(rows=200, columns=3000)
    assert X.nbytes > 4 << 20
    train(server, "api-wide", (X, y), C=0.01)
    parts = export(server, "api-wide")
    assert len(parts) > 1
    np.testing.assert_array_equal(loads(b"".join(parts)).predict(X), y)

    train(server, "api-long")
    X, y = blobs(rows=600_000)
    values = decision_values(server, "api-long", X)
    assert values.nbytes > 4 << 20
    assert np.mean((values > 0) == y) > 0.999


def pages(method, request, field):
    while True:
        answer = method(request)
        yield list(getattr(answer, field))
        if not answer.next_page_token:
            return
        request.page_token = answer.next_page_token


def test_lists_come_in_pages_that_new_items_do_not_shift(server):
    ids = [train(server, "api-pages").job.id for _ in range(5)]
    jobs = pages(server.stub.ListJobs, pb.ListJobsRequest(name="api-pages", page_size=2), "jobs")
    first = next(jobs)
    train(server, "api-pages")
    assert [[job.id for job in page] for page in (first, *jobs)] == [ids[:2:-1], ids[2:0:-1], ids[:1]]

    of_name = pages(server.stub.ListModels, pb.ListModelsRequest(name="api-pages", page_size=3), "models")
    assert [[info.version for info in page] for page in of_name] == [[1, 2, 3], [4, 5, 6]]

    train(server, "api-pages-too")
    singly = pages(server.stub.ListModels, pb.ListModelsRequest(page_size=1), "models")
    newest = [(info.name, info.version) for (info,) in singly]
    assert newest == sorted(set(newest))
    assert {("api-pages", 6), ("api-pages-too", 1)} <= set(newest)


def test_a_damaged_model_file_costs_that_version_alone(start_server):
    server, (X, y) = start_server("--cache-mb", 0), blobs()
    flipped, missing, _ = (train(server, "m").job.id for _ in range(3))
    path = server.store / "models" / f"{flipped}.safetensors"
    content = bytearray(path.read_bytes())
    content[-3] ^= 1
    path.write_bytes(content)
    (server.store / "models" / f"{missing}.safetensors").unlink()

    for reference in ("m:1", "m:2"):
        assert reference in refusal("DATA_LOSS", predict, server, reference, X)
        assert reference in refusal("DATA_LOSS", export, server, reference)
    np.testing.assert_array_equal(predict(server, "m", X), y)
    assert len(server.stub.ListModels(pb.ListModelsRequest(name="m")).models) == 3
