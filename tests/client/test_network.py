"""Large data and failing connections, seen through a relay in front of a real server."""

import asyncio
import threading

import grpc
import numpy as np
import pytest
from scipy import sparse

import svm_client
from svm_client import AsyncClient, Client, InvalidInputError


def refuse(code):
    return lambda context, answer: context.abort(code, "from the relay")


def lose_the_answer(context, answer):
    answer()
    context.abort(grpc.StatusCode.UNAVAILABLE, "from the relay")


def drop_after_one_message(context, answer):
    yield next(answer())
    context.abort(grpc.StatusCode.UNAVAILABLE, "from the relay")


def end_after_one_message(context, answer):
    yield next(answer())


def stay_silent(context, answer):
    ended = threading.Event()
    context.add_callback(ended.set)
    ended.wait(60)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("svm_client.inputs.parts.PART_BYTES", 1_000)


def test_small_data_takes_one_call(relay, relayed, iris):
    relayed.train("sdk-small", *iris)
    relayed.predict("sdk-small", iris[0])
    assert [len(relay.requests[method]) for method in ("UploadDataset", "Train", "Predict")] == [0, 1, 1]


def test_data_past_grpcs_default_limit_gets_through(relayed):
    X = np.random.default_rng(0).normal(size=(200, 4_000))
    X[:100] += 1
    y = np.arange(200) < 100
    assert relayed.train("sdk-large", X, y).n_rows == 200
    np.testing.assert_array_equal(relayed.predict("sdk-large", X), y, strict=True)
    np.testing.assert_array_equal(relayed.download("sdk-large").predict(X), y)


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda X: dict(zip("abcd", X.T, strict=True))]
)
def test_data_in_parts_gives_the_same_model_and_answers(relay, relayed, iris, form, request):
    X, y, weights = form(iris[0]), iris[1], np.arange(150) % 3 + 1
    whole = relayed.decision_function(relayed.train("sdk-parts", X, y, sample_weight=weights).ref, X)
    request.getfixturevalue("small_parts")
    relay.faults["UploadDataset"].append(refuse(grpc.StatusCode.UNAVAILABLE))
    in_parts = relayed.decision_function(relayed.train("sdk-parts", X, y, sample_weight=weights).ref, X)
    assert len(relay.requests["UploadDataset"][1]) > 3
    assert len(relay.requests["Predict"]) > 3
    np.testing.assert_allclose(in_parts, whole, atol=1e-4)


def test_a_split_prediction_stays_with_one_version(svm, relay, relayed, iris, small_parts):
    X, y = iris
    expected = svm.predict(svm.train("sdk-pinned", X, y).ref, X)

    def then_publish_another(context, answer):
        first = answer()
        svm.train("sdk-pinned", X, y[::-1])
        return first

    relay.faults["Predict"].append(then_publish_another)
    assert relayed.predict("sdk-pinned", X).tolist() == expected.tolist()
    assert svm.predict("sdk-pinned", X).tolist() != expected.tolist()


def test_a_bad_row_in_a_later_part_can_be_found(svm, iris, iris_model, small_parts):
    X = iris[0].copy()
    X[100, 2] = np.inf
    with pytest.raises(InvalidInputError, match=r"row [78]\b.*after the first 93"):
        svm.predict("sdk-iris", X)


def test_the_async_client_uploads_and_both_name_a_bad_late_value(relay, relayed, iris, small_parts):
    X, y = iris
    spoiled = [*y[:-1], "\ud800"]

    async def use():
        async with AsyncClient(relay.address) as client:
            assert (await client.train("sdk-async-parts", X, y)).n_rows == 150
            with pytest.raises(InvalidInputError, match="Unicode"):
                await client.train("sdk-async-parts", X, spoiled)

    asyncio.run(use())
    with pytest.raises(InvalidInputError, match="Unicode"):
        relayed.train("sdk-async-parts", X, spoiled)
    assert len(relay.requests["Train"]) == 1


def test_a_train_whose_answer_is_lost_makes_one_version(relay, relayed, iris):
    relay.faults["Train"] += [lose_the_answer, lose_the_answer]
    relayed.train("sdk-once", *iris)
    assert len(relay.requests["Train"]) == 3
    assert len(relayed.jobs("sdk-once")) == 1
    assert relayed.train("sdk-once", *iris).version == 2


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (grpc.StatusCode.INTERNAL, svm_client.ServerError),
        (grpc.StatusCode.ABORTED, svm_client.ServerError),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, svm_client.LimitError),
    ],
)
def test_no_other_failure_is_retried(relay, relayed, code, error):
    relay.faults["Predict"].append(refuse(code))
    with pytest.raises(error, match="from the relay"):
        relayed.predict("sdk-iris", [[1, 2, 3, 4]])
    assert len(relay.requests["Predict"]) == 1


def test_a_watch_resumes_without_repeating_itself(svm, relay, relayed, endless):
    def cancel_first(context, answer):
        svm.job(job.id).cancel()
        return answer()

    job = relayed.submit("sdk-resume", **endless)
    relay.faults["WatchJob"] += [drop_after_one_message, end_after_one_message, cancel_first]
    seen = list(job.watch())
    assert (seen[-1].state, len(relay.requests["WatchJob"])) == ("cancelled", 3)
    assert len(set(seen)) == len(seen)


def test_a_broken_download_starts_again(relay, relayed, iris, iris_model):
    relay.faults["ExportModel"].append(drop_after_one_message)
    assert relayed.download("sdk-iris").predict(iris[0][:1]).tolist() == ["setosa"]


def test_a_silent_server_meets_the_deadline(relay):
    relay.faults["Describe"].append(stay_silent)
    with Client(relay.address, timeout=0.2) as svm, pytest.raises(svm_client.DeadlineError, match=r"0\.2 s"):
        svm.describe("sdk-iris")


def test_an_absent_server_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("svm_client.connection.session.RETRY_SECONDS", 0.2)
    address = f"unix:{tmp_path}/nothing"
    with Client(address) as svm, pytest.raises(svm_client.UnavailableError, match="nothing is unavailable"):
        svm.models()


def test_a_closed_client_says_so(server):
    with Client(server.address) as svm:
        svm.close()
    with pytest.raises(svm_client.SvmError, match="closed"):
        svm.models()
