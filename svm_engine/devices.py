"""Where kernel values are computed: on the CPU, or on a GPU when there is one and the work repays it."""

import functools
from ctypes.util import find_library

lazy import torch

from svm_engine.errors import InvalidInputError

GPU = "cuda"
"""PyTorch's name for it."""
TRAINING_WORK = 1e12  # multiply-adds: seconds on a CPU, which is what starting PyTorch and CUDA takes
PREDICTION_WORK = 1e10  # less, as a server starts them once for all its calls
_MOST_VALUES = 2**30  # the GPU holds the rows dense, in both precisions


@functools.cache
def has_gpu() -> bool:
    return find_library("cuda") is not None and torch.cuda.is_available()  # no driver, no slow import


def uses_gpu(device: str | None, work: float, values: int) -> bool:
    """To train, with about `work` multiply-adds over a matrix of that many `values`, zeros included."""
    if device == "cuda":
        require_gpu(values)
        return True
    return device != "cpu" and work >= TRAINING_WORK and _can_hold(values)


def predicts_on_gpu(work: float, values: int) -> bool:
    return work >= PREDICTION_WORK and _can_hold(values)


def require_gpu(values: int) -> None:
    if not has_gpu():
        raise InvalidInputError('options.device: there is no CUDA GPU here. Use "auto" or "cpu".')
    if values > _MOST_VALUES:
        raise InvalidInputError(
            f'options.device: a GPU takes up to {_MOST_VALUES:,} values, zeros included. Use "auto".'
        )


def _can_hold(values: int) -> bool:
    return values <= _MOST_VALUES and has_gpu()
