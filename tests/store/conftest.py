import pytest

from svm_engine.model.file import dumps
from tests.harness.engine import blobs, fit


@pytest.fixture(scope="session")
def model_file():
    return dumps(fit(*blobs(0, apart=20)))
