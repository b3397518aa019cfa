"""PredictStream gives what Predict would, in order."""

import asyncio
import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from svm_api import svm_pb2 as pb
from svm_api.codec import encode_features
from svm_server.backlog import backlogs
from tests.harness.calls import blobs, refusal, train
from tests.harness.server import PATIENCE

X, y = blobs()


def asking(model, features, **wanted):
    return pb.PredictStreamRequest(
        request=pb.PredictRequest(model=model, features=encode_features(features), **wanted)
    )


@pytest.fixture(scope="module", autouse=True)
def models(server):
    """The heavy one takes so long over a few rows that requests pile up behind it."""
    noise = np.random.default_rng(0)
    train(server, "stream-light", (X, np.array(["a", "b", "c"], object)[np.arange(60) % 3]), probability=True)
    train(server, "stream-heavy", (noise.normal(size=(3000, 300)), noise.integers(2, size=3000)))


def test_any_mixture_of_requests_gets_the_answers_of_single_calls(server):
    random, requests = np.random.default_rng(0), []
    for _ in range(30):
        model, width = [("stream-light", 2), ("stream-heavy:1", 300)][random.integers(2)]
        form = random.choice(
            [
                np.float64,
                np.float32,
                sparse.csr_array,
                lambda rows: {f"x{i}": x for i, x in enumerate(rows.T)},
            ]
        )
        wanted = {"decision_values": True, "probabilities": width == 2 and bool(random.integers(2))}
        requests += [
            asking(model, form(random.normal(size=(n, width))), **wanted) for n in random.integers(9, size=6)
        ]

    answers = list(server.stub.PredictStream(iter(requests), timeout=PATIENCE))

    for sent, answer in zip(requests, answers, strict=True):
        got, alone = answer.response, server.stub.Predict(sent.request)
        assert (got.name, got.version, got.predictions) == (alone.name, alone.version, alone.predictions)
        np.testing.assert_allclose(got.decision_values, alone.decision_values, atol=1e-4)
        np.testing.assert_allclose(got.probabilities, alone.probabilities, atol=1e-4)


def test_waiting_requests_are_computed_together_and_a_bad_one_ends_the_stream_in_its_place(server):
    rows = np.ones((20, 300))
    requests = [*[asking("stream-heavy", rows)] * 150, asking("stream-heavy", rows * np.nan)] * 2
    passes, answers = server.metric("svm_prediction_passes_total"), []
    message = refusal("INVALID_ARGUMENT", answers.extend, server.stub.PredictStream(iter(requests)))
    assert len(answers) == 150
    assert "row 0," in message
    assert server.metric("svm_prediction_passes_total") - passes < 150


def test_streams_that_share_a_model_each_get_their_own_answers_and_faults(server):
    def ask(rows):
        requests = (asking("stream-light", row[None], decision_values=True) for row in rows)
        answers = server.stub.PredictStream(requests, timeout=PATIENCE)
        return [answer.response.decision_values for answer in answers]

    many = np.random.default_rng(0).normal(size=(8, 200, 2))
    many[0, 100] = np.nan
    with ThreadPoolExecutor(len(many)) as threads:
        faulty, *sound = (threads.submit(ask, rows) for rows in many)
    assert "row 0," in refusal("INVALID_ARGUMENT", faulty.result)
    for rows, answers in zip(many[1:], sound, strict=True):
        whole = server.stub.Predict(asking("stream-light", rows, decision_values=True).request)
        np.testing.assert_allclose(np.ravel(answers.result()), whole.decision_values, atol=1e-4)


def test_a_lone_request_is_answered_at_once_and_follows_its_alias(server):
    outgoing = queue.SimpleQueue()
    stream = server.stub.PredictStream(iter(outgoing.get, None), timeout=PATIENCE)
    for version in (1, 2):
        train(server, "stream-moving")
        server.stub.SetAlias(pb.SetAliasRequest(name="stream-moving", alias="live", version=version))
        outgoing.put(asking("stream-moving@live", X[:1]))
        assert next(stream).response.version == version
    outgoing.put(None)
    assert list(stream) == []


def test_bytes_that_do_not_parse_end_the_stream_after_the_answers_before_them(server):
    call, answers = server.channel.stream_stream("/svm.v1.SvmService/PredictStream"), []
    sent = [asking("stream-light", X).SerializeToString()] * 3 + [b"\xff"]
    assert "not a svm.v1.PredictStreamRequest" in refusal(
        "INVALID_ARGUMENT", answers.extend, call(iter(sent))
    )
    assert len(answers) == 3


@pytest.mark.parametrize(("size", "most"), [(1, 256), (2**19, 2)])
def test_reading_ahead_is_bounded(size, most):
    async def source():
        for item in range(1000):
            yield item, size

    async def collect():
        return [backlog async for backlog in backlogs(source())]

    found = asyncio.run(collect())
    assert [item for backlog in found for item in backlog] == list(range(1000))
    assert max(map(len, found)) == most
