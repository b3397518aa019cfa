"""Sends malformed requests and damaged model files, and fails on any crash, hang or INTERNAL."""

import argparse
import collections
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from random import Random

import grpc
from google.protobuf.message import Message

from benchmarks import report
from benchmarks.malformed import valid
from benchmarks.malformed.files import damaged_file
from benchmarks.malformed.messages import damaged_message
from benchmarks.service import start_server
from svm_api import svm_pb2 as pb
from svm_api.svm_pb2_grpc import SvmServiceStub
from svm_server.inference import inference_pb2 as oip

HANG_SECONDS = 120
CALLERS = 4
FILES = "a model file"
WEIGHTS = {FILES: 15, "Predict": 25, "ModelInfer": 15, "PredictStream": 10, "Train": 8, "UploadDataset": 5}
FAIR_ANSWERS = {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"}
METHODS = {
    method.name: method
    for file in (pb.DESCRIPTOR, oip.DESCRIPTOR)
    for service in file.services_by_name.values()
    for method in service.methods
}


class Caller:
    def __init__(self, channel: grpc.Channel) -> None:
        self.faults: list[str] = []
        self._channel, self._stub = channel, SvmServiceStub(channel)
        jobs = [self._stub.Train(valid.training(name, name)).job for name in valid.MODELS]
        self._stub.Train(valid.training("dense"))
        self._requests = valid.requests(jobs[0].id)
        self._files = {
            name: b"".join(part.data for part in self._stub.ExportModel(pb.ExportModelRequest(model=name)))
            for name in valid.MODELS
        }
        self._answers = self._predict_all()

    def try_case(self, case: int) -> tuple[str, str]:
        """The target and the status. A case's number is all it takes to make it again."""
        random, targets = Random(case), [FILES, *METHODS]
        [target] = random.choices(targets, [WEIGHTS.get(name, 1) for name in targets])
        if target == FILES:
            return target, self._try_file(case, random)
        good = random.choice(self._requests[target])
        messages = [damaged_message(good, random)]
        if METHODS[target].client_streaming:
            messages += [good.SerializeToString()] * random.randrange(3)
            random.shuffle(messages)
        return target, self._send(case, target, messages)

    def check_aftermath(self) -> None:
        """Jobs that nobody waited for must end well too, and the first models must answer as they did."""
        request = pb.ListJobsRequest(page_size=1000)
        while True:
            page = self._stub.ListJobs(request)
            for job in page.jobs:
                *_, last = self._stub.WatchJob(pb.WatchJobRequest(id=job.id), timeout=HANG_SECONDS)
                if (last.job.error_code or "OK") not in FAIR_ANSWERS:
                    self.faults.append(f"job {job.id}: {last.job.error}")
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        if self._predict_all() != self._answers:
            self.faults.append("a model that nothing changed answers differently")

    def _try_file(self, case: int, random: Random) -> str:
        """A file that is accepted must then serve, or refuse fairly."""
        recipe, name = random.choice(valid.MODELS), f"case-{case}"
        upload = pb.ImportModelRequest(name=name, data=damaged_file(self._files[recipe], random))
        if (status := self._send(case, "ImportModel", [upload.SerializeToString()])) == "OK":
            uses: dict[str, Message] = {
                "Predict": valid.prediction(recipe, name),
                "ModelMetadata": oip.ModelMetadataRequest(name=name),
                "ListModels": pb.ListModelsRequest(name=name),
                "DeleteModel": pb.DeleteModelRequest(model=name),
            }
            for method, request in uses.items():
                self._send(case, method, [request.SerializeToString()])
        return status

    def _send(self, case: int, method: str, messages: list[bytes]) -> str:
        path = f"/{METHODS[method].containing_service.full_name}/{method}"
        call: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(path)
        try:
            list(call(iter(messages), timeout=HANG_SECONDS))
        except grpc.RpcError as error:
            if error.code().name not in FAIR_ANSWERS:
                self.faults.append(f"case {case}, {method}: {error.code().name}: {error.details()}")
            return error.code().name
        return "OK"

    def _predict_all(self) -> list[pb.PredictResponse]:
        return [self._stub.Predict(valid.prediction(name, name)) for name in valid.MODELS]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.malformed", description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    given = parser.parse_args(arguments)
    # Some damage makes a valid job that would take for ever. The server's own limit must end it.
    with (
        start_server("--log-level", "warning", "--max-job-seconds", "3") as server,
        grpc.insecure_channel(server.client.address, [("grpc.enable_http_proxy", 0)]) as channel,
        ThreadPoolExecutor(CALLERS) as threads,
    ):
        caller, start = Caller(channel), time.perf_counter()
        cases = range(given.first, given.first + given.cases)
        counts = collections.Counter(threads.map(caller.try_case, cases, buffersize=1000))
        try:
            caller.check_aftermath()
        except grpc.RpcError as error:
            caller.faults.append(f"afterwards: {error.code().name}: {error.details()}")
    targets, codes = (sorted(set(column)) for column in zip(*counts, strict=True))
    print(report.table([{"Damaged": t} | {code: f"{counts[t, code]:,}" for code in codes} for t in targets]))
    print(
        f"\n{given.cases:,} cases in {time.perf_counter() - start:.0f} s, with {len(caller.faults)} faults."
    )
    print(*caller.faults[:50], report.machine(), sep="\n")
    return bool(caller.faults)


if __name__ == "__main__":
    sys.exit(main())
