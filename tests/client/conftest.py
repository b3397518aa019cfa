from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from sklearn.datasets import load_iris

from svm_api import svm_pb2 as pb
from svm_api.svm_pb2_grpc import SvmServiceStub, add_SvmServiceServicer_to_server
from svm_client import Client


@pytest.fixture(scope="session")
def svm(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="session")
def iris():
    data = load_iris()
    return data.data, data.target_names[data.target]


@pytest.fixture(scope="session")
def iris_model(svm, iris):
    return svm.train("sdk-iris", *iris)


@pytest.fixture(scope="session")
def endless():
    """Arguments for a job that outlasts any test: random labels, to be fitted exactly."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 4)), rng.integers(2, size=20_000)
    return {"X": X, "y": y, "C": 1e6, "gamma": 2, "tol": 1e-9, "threads": 1}


class Relay:
    """Passes calls on to a real server, and keeps their requests.

    Each function queued in `faults[method]` takes the place of one call. It gets the context, and a function
    that gives the server's answer.
    """

    def __init__(self, channel):
        self._stub = SvmServiceStub(channel)
        self.requests, self.faults = defaultdict(list), defaultdict(list)
        self._server = grpc.server(ThreadPoolExecutor(4))  # with gRPC's default limit of 4 MB
        add_SvmServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def __getattr__(self, method):
        uploads = pb.DESCRIPTOR.services_by_name["SvmService"].methods_by_name[method].client_streaming

        def handle(request, context):
            self.requests[method].append(request := list(request) if uploads else request)
            fault = self.faults[method].pop(0) if self.faults[method] else lambda _, answer: answer()
            try:
                return fault(
                    context, lambda: getattr(self._stub, method)(iter(request) if uploads else request)
                )
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return handle

    def stop(self):
        self._server.stop(None).wait()


@pytest.fixture
def relay(server):
    with grpc.insecure_channel(server.address) as channel:
        running = Relay(channel)
        yield running
        running.stop()


@pytest.fixture
def relayed(relay):
    with Client(relay.address) as client:
        yield client
