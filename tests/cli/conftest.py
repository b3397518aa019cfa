import pytest


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("SVM_SERVER", "SVM_LOCAL", "SVM_JSON"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
