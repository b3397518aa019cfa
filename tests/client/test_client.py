"""The SDK against a real server."""

import asyncio
import dataclasses
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.svm import SVC

import svm_client
from svm_client import AsyncClient, Client, InvalidInputError, NotFoundError

EXACT = {"scale": "none", "tol": 1e-7}


def test_decision_values_are_scikit_learns(svm, iris):
    X, y = iris[0][50:], iris[1][50:]
    arguments = {"C": 3, "gamma": 0.4, "class_weight": {"virginica": 2}}
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    svm.train("sdk-exact", X, y, sample_weight=weights, **arguments, **EXACT)
    peer = SVC(**arguments, tol=1e-7).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(svm.decision_function("sdk-exact", X), peer.decision_function(X), atol=1e-4)


def test_the_label_is_the_argmax_of_the_decision_values(svm, iris, iris_model):
    for X in (iris[0], iris[0][:1], iris[0][:3]):
        values = svm.decision_function(iris_model.ref, X)
        assert values.shape == (len(X), 3)
        assert svm.predict(iris_model.ref, X).tolist() == iris_model.classes[values.argmax(1)].tolist()


@pytest.mark.parametrize("labels", [["no", "=yes"], [False, True], [-7, 2**60 + 1], [1.0, 2.0]])
def test_labels_come_back_as_they_went_in(svm, labels):
    X = [[0], [1], [8], [9]]
    info = svm.train("sdk-labels", X, np.repeat(labels, 2), class_weight={labels[0]: 2})
    for back in (svm.predict(info.ref, [[0], [9]]), svm.download(info.ref).predict([[0], [9]])):
        assert [(label, type(label)) for label in back.tolist()] == [(label, type(label)) for label in labels]


def test_model_info(svm, iris):
    X, y = iris[0][:100], iris[1][:100]
    info = svm.train("sdk-linear", X, pd.Series(y, name="species"), kernel="linear", C=10)
    assert info == svm.describe("sdk-linear")
    assert (info.task, info.target, info.n_rows, info.n_features) == ("classify", "species", 100, 4)
    assert (info.params["C"], info.converged, info.stop_reason) == (10, True, "converged")
    assert abs((datetime.now(UTC) - info.create_time).total_seconds()) < 600
    np.testing.assert_allclose(
        X @ info.coef[0] + info.intercept, svm.decision_function(info.ref, X), atol=1e-4
    )
    assert repr(info).startswith("<ModelInfo sdk-linear:1: classify, linear kernel, 100 rows × 4 features")
    with pytest.raises(dataclasses.FrozenInstanceError):
        info.version = 2


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name_on_the_server_and_in_process(svm, iris, iris_model, frame):
    X, y = iris
    columns = dict(zip("abcd", X.T.copy(), strict=True))
    info = svm.train("sdk-frame", frame(columns | {"species": y}), "species")
    assert [column.name for column in info.columns] == list("abcd")
    shuffled = frame({"note": ["x"] * len(X)} | dict(reversed(columns.items())))
    expected = svm.decision_function(iris_model.ref, X)
    np.testing.assert_allclose(svm.decision_function(info.ref, shuffled), expected, atol=1e-4)
    np.testing.assert_allclose(svm.download(info.ref).decision_function(shuffled), expected, atol=1e-4)


def test_a_downloaded_model(svm, iris, iris_model):
    X, model = iris[0], svm.download("sdk-iris")
    expected = svm.predict("sdk-iris", X).tolist()
    for rows in (X, X.tolist(), sparse.coo_matrix(X), X.astype(object)):
        assert model.predict(rows).tolist() == expected
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == expected
    assert model.support_vectors.shape == (iris_model.n_support, 4)
    for wrong in (X[:, :3], X[0], np.array([["a"] * 4])):
        with pytest.raises(InvalidInputError):
            model.predict(wrong)


def test_lists_follow_every_page(svm, iris, monkeypatch):
    monkeypatch.setattr("svm_client.calls._PAGE_SIZE", 2)
    trained = [svm.train("sdk-pages", *iris) for _ in range(5)]
    assert [info.version for info in svm.versions("sdk-pages")] == [1, 2, 3, 4, 5]
    assert "sdk-pages:5" in [info.ref for info in svm.models()]
    assert [job.id for job in svm.jobs("sdk-pages")] == [info.job_id for info in reversed(trained)]


def test_a_job_is_watched_to_its_model(svm, iris):
    job = svm.submit("sdk-job", *iris)
    *_, last = job.watch()
    assert (last.state, last.progress, last.version, last.done) == ("succeeded", 1, 1, True)
    assert svm.job(job.id).result(timeout=0) == job.result()


def test_a_job_outlasts_a_timeout_and_can_be_cancelled(svm, endless):
    job = svm.submit("sdk-cancel", **endless)
    with pytest.raises(TimeoutError, match="it goes on"):
        job.result(timeout=0.2)
    assert not job.refresh().done
    assert job.cancel().state == "cancelled"
    with pytest.raises(svm_client.JobCancelledError):
        job.result()


def test_a_model_that_did_not_converge_warns_at_the_callers_line(svm, endless):
    with pytest.warns(
        svm_client.ConvergenceWarning, match="sdk-slow:1 did not converge .time_limit"
    ) as caught:
        info = svm.train("sdk-slow", **endless, time_limit=0.2)
    assert caught[0].filename == __file__
    assert "NOT CONVERGED" in repr(info)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda svm: svm.predict("sdk-none", [[1]]), NotFoundError, "sdk-none"),
        (lambda svm: svm.download("sdk-iris:99"), NotFoundError, "99"),
        (lambda svm: svm.job("0" * 32), NotFoundError, "job"),
        (lambda svm: svm.predict("sdk-iris", [[1, 2]]), InvalidInputError, "4"),
        (lambda svm: svm.predict("sdk-iris", {"a": [1], "b": []}), InvalidInputError, "'b' has 0 values"),
        (lambda svm: svm.describe(3), InvalidInputError, "ref must be"),
        (lambda svm: svm.versions(""), InvalidInputError, "name must be"),
        (lambda svm: svm.train("../x", [[0], [1]], [0, 1]), InvalidInputError, "name"),
        (lambda svm: svm.train("sdk-bad", [[0], [1]], [0, 1], c=1), InvalidInputError, "did you mean C"),
        (lambda svm: svm.train("sdk-bad", [[0], [1]], [0, 1], C=-1), InvalidInputError, "C"),
        (lambda svm: svm.train("sdk-bad", [[0], [np.nan]], [0, 1]), InvalidInputError, "row"),
        (lambda svm: svm.train("sdk-bad", [[0], [1]], ["a", "a"]), InvalidInputError, "class"),
    ],
)
def test_failures_are_the_sdks_own(svm, iris_model, call, error, cause):
    with pytest.raises(error, match=cause):
        call(svm)


def test_threads_share_a_client(svm, iris, iris_model):
    with ThreadPoolExecutor(8) as pool:
        labels = list(pool.map(lambda row: svm.predict("sdk-iris", [row])[0], iris[0]))
    assert labels == svm.predict("sdk-iris", iris[0]).tolist()


def test_both_clients_have_the_same_calls():
    def calls(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert calls(Client) == calls(AsyncClient)
    assert calls(svm_client.Job) == calls(svm_client.AsyncJob)
    assert "sample_weight" in inspect.signature(Client.submit).parameters


def test_the_async_client(svm, server, iris):
    X, y = iris
    client = AsyncClient(server.address)  # before there is an event loop

    async def use():
        async with client:
            job = await client.submit("sdk-async", X, y)
            states = [status.state async for status in job.watch()]
            assert (states[-1], (await job.result()).version) == ("succeeded", 1)
            with pytest.raises(NotFoundError):
                await client.download("sdk-none")
            assert len((await client.download("sdk-async")).predict(X)) == len(X)
            assert list(svm.job(job.id).watch()) == [job.status]  # as in a notebook, whose loop is running
            return await asyncio.gather(*(client.predict("sdk-async", [row]) for row in X))

    assert np.concatenate(asyncio.run(use())).tolist() == svm.predict("sdk-async", X).tolist()


def test_cancelling_an_async_train_cancels_its_job(server, endless):
    async def use():
        async with AsyncClient(server.address) as client:
            training = asyncio.create_task(client.train("sdk-async-cancel", **endless))
            while not (jobs := await client.jobs("sdk-async-cancel")):
                await asyncio.sleep(0.01)
            training.cancel()
            with pytest.raises(asyncio.CancelledError):
                await training
            return (await jobs[0].refresh()).state

    assert asyncio.run(use()) == "cancelled"
