"""Runs ONNX Runtime in its own environment, which has an older Python.

`python -m benchmarks.onnx_process` answers each request on its input: a line of JSON that names a model
file and gives its inputs. The answer has the outputs, and the seconds of a call if `seconds` allows any.
"""

import functools
import json
import sys
from typing import Any

import numpy as np
import onnxruntime

from benchmarks.onnx_peer import typical_seconds

TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32, "tensor(string)": object}


@functools.cache
def open_session(path: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def answer(model: str, inputs: dict[str, Any], threads: int = 1, seconds: float = 0) -> dict[str, Any]:
    session = open_session(model, threads)
    feed = {each.name: np.array(inputs[each.name], TYPES[each.type]) for each in session.get_inputs()}
    outputs = zip(session.get_outputs(), session.run(None, feed), strict=True)
    result: dict[str, Any] = {"outputs": {output.name: values.tolist() for output, values in outputs}}
    if seconds:
        first = [session.get_outputs()[0].name]
        result["seconds"] = typical_seconds(lambda: session.run(first, feed), seconds)
    return result


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply = answer(**json.loads(line))
        except Exception as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
