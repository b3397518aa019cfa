"""Run in tritonclient's own environment: `triton_caller.py ADDRESS`. Prints what it was told, as JSON."""

import json
import sys

import numpy as np
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

client = triton.InferenceServerClient(sys.argv[1], channel_args=[("grpc.enable_http_proxy", 0)])


def infer(model, arrays, **options):
    inputs = [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in arrays.items()
    ]
    try:
        result = client.infer(model, inputs, **options)
    except InferenceServerException as error:
        return error.status()
    response = result.get_response()
    outputs = {output.name: result.as_numpy(output.name).tolist() for output in response.outputs}
    return {"version": response.model_version, "id": response.id} | outputs


rows = np.array([[0, 1], [10, 9]])
columns = {"size": np.array([[0.0], [10.0]]), "colour": np.array(["blå", "röd"], object)}
told = {
    "live": client.is_server_live(),
    "ready": client.is_server_ready(),
    "server": client.get_server_metadata().name,
    "models": [client.is_model_ready(name) for name in ("inference-matrix", "inference-absent")],
    "metadata": client.get_model_metadata("inference-table", as_json=True),
    "types": [infer("inference-matrix", {"x": rows.astype(kind)})["predict"] for kind in "efdbBhHiIqQ"],
    "all": infer(
        "inference-matrix", {"x": rows / 1.0}, model_version="1", request_id="r", parameters={"k": 1}
    ),
    "chosen": infer(
        "inference-table", columns, model_version="live", outputs=[triton.InferRequestedOutput("predict")]
    ),
    "absent": infer("inference-absent", {"x": rows}),
}
print(json.dumps(told, default=bytes.decode))
