"""Aliases, tags, deletion, history and import, over the wire."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_column, encode_features
from svm_engine.model import file
from tests.harness.calls import blobs, predict, refusal, train, train_request, versions
from tests.harness.server import wait_until

X, y = blobs()


def exported(server, model):
    return b"".join(part.data for part in server.stub.ExportModel(pb.ExportModelRequest(model=model)))


def imported(server, name, data, **first):
    parts = [
        pb.ImportModelRequest(name=name, data=data[:100], **first),
        pb.ImportModelRequest(data=data[100:]),
    ]
    return server.stub.ImportModel(iter(parts)).model


def move(server, name, **where):
    return server.stub.SetAlias(pb.SetAliasRequest(name=name, alias="live", **where)).version


def test_the_life_of_a_name(server):
    stub, name = server.stub, "catalogue-life"
    request = train_request(name, request_id="first")
    request.tags["team"] = "a"
    first = stub.Train(request).model
    second = imported(server, name, exported(server, name), tags={"from": "file"}, request_id="copy")
    assert imported(server, name, exported(server, name), request_id="copy").version == second.version == 2
    assert (bool(first.data_fingerprint), second.job_id) == (True, "")

    assert [
        move(server, name, version=1),
        move(server, name, version=2),
        move(server, name, rollback=True),
    ] == [1, 2, 1]
    assert stub.SetTags(pb.SetTagsRequest(model=f"{name}@live", tags={"team": "", "k": "v"})).tags == {
        "k": "v"
    }
    assert [(v.aliases, v.tags) for v in versions(server, name)] == [
        (["live"], {"k": "v"}),
        ([], {"from": "file"}),
    ]
    assert "live" in refusal("FAILED_PRECONDITION", stub.DeleteModel, pb.DeleteModelRequest(model=name))
    assert "move" in refusal("INVALID_ARGUMENT", move, server, name, rollback=False)
    assert move(server, name, remove=True) == 0
    assert stub.DeleteModel(pb.DeleteModelRequest(model=name)).versions == [1, 2]
    assert not stub.Train(request).HasField("model")

    head = stub.ListHistory(pb.ListHistoryRequest(name=name, page_size=5))
    tail = stub.ListHistory(pb.ListHistoryRequest(name=name, page_token=head.next_page_token))
    actions = [event.action for event in [*head.events, *tail.events]]
    assert actions == ["train", "import", "alias", "alias", "rollback", "tag", "unalias", "delete"]


def test_paging_goes_on_after_the_last_version_shown_is_deleted(server):
    name = "catalogue-paged"
    for _ in range(3):
        train(server, name)
    token = server.stub.ListModels(pb.ListModelsRequest(name=name, page_size=2)).next_page_token
    server.stub.DeleteModel(pb.DeleteModelRequest(model=f"{name}:2"))
    rest = server.stub.ListModels(pb.ListModelsRequest(name=name, page_token=token)).models
    assert [model.version for model in rest] == [3]


def test_an_alias_moves_under_load_and_each_answer_is_one_versions(server):
    name, seen = "catalogue-moving", set()
    for labels in (y, 1 - y):
        train(server, name, (X, labels))
    move(server, name, version=1)
    request = pb.PredictRequest(model=f"{name}@live", features=encode_features(X))

    with ThreadPoolExecutor(5) as threads:
        moves = threads.submit(lambda: [move(server, name, version=1 + n % 2) for n in range(40)])

        def ask(_):
            while not moves.done():
                answer = server.stub.Predict(request)
                np.testing.assert_array_equal(
                    decode_column(answer.predictions), y if answer.version == 1 else 1 - y
                )
                seen.add(answer.version)

        list(threads.map(ask, range(4)))
        moves.result()
    assert seen == {1, 2}


def test_probabilities_are_given_when_the_model_has_them(server):
    request = pb.PredictRequest(model="catalogue-odds", features=encode_features(X), probabilities=True)
    train(server, request.model)
    assert "probability" in refusal("INVALID_ARGUMENT", server.stub.Predict, request)
    train(server, request.model, probability=True)
    probabilities = np.reshape(server.stub.Predict(request).probabilities, (60, 2))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), y)


@pytest.mark.parametrize("fault", ["cut short", "cannot be described"])
def test_a_bad_file_is_never_published(server, fault):
    train(server, "catalogue-source")
    data = exported(server, "catalogue-source")
    model = file.loads(data)
    absurd = replace(model, report=model.report.model_copy(update={"n_rows": 2**40}))
    bad = data[:-1] if fault == "cut short" else file.dumps(absurd)
    assert refusal("INVALID_ARGUMENT", imported, server, "catalogue-bad", bad).startswith("data:")
    refusal("NOT_FOUND", predict, server, "catalogue-bad", X)


def test_a_server_is_ready_only_once_its_released_versions_are_loaded(start_server):
    first = start_server()
    for _ in range(3):
        train(first, "m")
    move(first, "m", version=2)
    first.stop()
    second = start_server(store=first.store)
    wait_until(lambda: second.metric("svm_ready"))
    assert second.metric("svm_loaded_models") == 1
