"""`predict_stream`, through both clients."""

import asyncio
import itertools
import queue
import threading

import numpy as np
import pytest

from svm_client import AsyncClient, InvalidInputError


@pytest.fixture(params=["blocking", "asyncio"])
def stream(request, svm, server):
    """Gives the answers as lists, and the failure that followed them."""

    def blocking(ref, batches, answers):
        answers.extend(svm.predict_stream(ref, batches))

    async def awaited(ref, batches, answers):
        async with AsyncClient(server.address) as client:
            async for answer in client.predict_stream(ref, batches):
                answers.append(answer)

    def use(ref, batches):
        answers, failure = [], None
        try:
            if request.param == "blocking":
                blocking(ref, batches, answers)
            else:
                asyncio.run(awaited(ref, batches, answers))
        except Exception as error:
            failure = error
        return [answer.tolist() for answer in answers], failure

    return use


def test_batches_of_any_size_are_answered_in_order(svm, stream, iris, iris_model, monkeypatch):
    random = np.random.default_rng(0)
    batches = [random.choice(iris[0], size) for size in random.integers(1, 60, size=50)]
    expected = [svm.predict("sdk-iris", batch).tolist() for batch in batches]
    monkeypatch.setattr("svm_client.inputs.parts.PART_BYTES", 800)
    assert stream("sdk-iris", batches) == (expected, None)
    assert stream("sdk-iris", []) == ([], None)


@pytest.mark.parametrize(("bad", "cause"), [([[1, 2]], "4"), ([1, 2, 3, 4], "must be rows")])
def test_a_bad_batch_fails_after_the_answers_before_it(stream, iris, iris_model, bad, cause):
    good = [iris[0][:1]] * 20
    answers, failure = stream("sdk-iris", [*good, bad, *good * 50])
    assert answers == [["setosa"]] * 20
    assert isinstance(failure, InvalidInputError) and cause in str(failure)


def test_a_failure_of_the_callers_source_is_raised_as_it_is(stream, iris, iris_model):
    answers, failure = stream("sdk-iris", (iris[0][: 1 // count] for count in (1, 0)))
    assert (answers, type(failure)) == ([["setosa"]], ZeroDivisionError)


def test_an_answer_does_not_wait_for_the_next_batch(svm, iris, iris_model):
    waiting = queue.Queue()
    answers = svm.predict_stream("sdk-iris", iter(waiting.get, None))
    for row in 0, 149:
        waiting.put(iris[0][[row]].tolist())
        assert next(answers).tolist() == [iris[1][row]]
    waiting.put(None)
    assert list(answers) == []


def test_leaving_early_stops_an_endless_source(svm, iris, iris_model):
    stopped = threading.Event()

    def endless():
        try:
            yield from itertools.repeat(iris[0][:1])
        finally:
            stopped.set()

    for _ in svm.predict_stream("sdk-iris", endless()):
        break
    assert stopped.wait(60)


def test_an_alias_that_moves_inside_a_batch_leaves_it_to_one_version(svm, monkeypatch):
    for version in 1, 2:
        svm.train("sdk-moving", [[0], [9]], [version, 0])
    svm.set_alias("sdk-moving", "live", 1)
    monkeypatch.setattr("svm_client.inputs.parts.PART_BYTES", 32)
    answered, session = threading.Event(), svm._inner._session
    real = session.stream

    async def moving_after_each_part(requests):
        async for request in requests:
            yield request
            answered.wait(60)
            svm.set_alias("sdk-moving", "live", 2)

    async def interrupted(method, requests, timeout):
        async for response in real(method, moving_after_each_part(requests), timeout):
            answered.set()
            yield response

    monkeypatch.setattr(session, "stream", interrupted)
    assert [each.tolist() for each in svm.predict_stream("sdk-moving@live", [[[0], [0]]])] == [[2, 2]]
