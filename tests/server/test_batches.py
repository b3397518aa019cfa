import asyncio
from types import SimpleNamespace

import numpy as np

from svm_server.batches import Batcher, Question
from svm_server.predictor import Answer, Wanted


class Echo:
    """A predictor that answers each row with its only feature, and notes the rows of each pass."""

    def __init__(self):
        self.passes = []

    def small_rows(self, served):
        return 4

    async def answer(self, served, features, wanted):
        self.passes.append(features.ravel().tolist())
        return Answer(features.ravel(), None, None)


async def ask(batcher, *numbers, job_id="a"):
    questions = [Question("m", np.array([[number]]), Wanted()) for number in numbers]
    answers = await batcher.answers((SimpleNamespace(job_id=job_id), None), questions)
    return answers and [answer.predictions.item() for answer in answers]


def test_streams_share_a_pass_while_it_is_small_and_of_one_version():
    batcher = Batcher(predictor := Echo())

    async def streams():
        return await asyncio.gather(
            ask(batcher, 1), ask(batcher, 2, 3, job_id="b"), ask(batcher, 4, 5), ask(batcher, 6, 7)
        )

    assert asyncio.run(streams()) == [[1], [2, 3], [4, 5], [6, 7]]
    assert predictor.passes == [[1, 4, 5], [2, 3], [6, 7]]


def test_a_cancelled_stream_leaves_those_that_joined_it_to_ask_alone():
    batcher = Batcher(Echo())

    async def streams():
        first, second = asyncio.create_task(ask(batcher, 1)), asyncio.create_task(ask(batcher, 2))
        await asyncio.sleep(0)
        first.cancel()
        return await second, await ask(batcher, 3, 4)

    assert asyncio.run(streams()) == (None, [3, 4])
