import logging

import pytest

from wmocc import WmoccError
from wmocc.io import read


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else bytes(content))
        return path

    return write


@pytest.fixture
def refusal():
    """The message with which a read is refused."""

    def message(paths, **options):
        with pytest.raises(WmoccError) as error:
            read(paths, **options)
        assert len(str(error.value).splitlines()) <= 2
        return str(error.value)

    return message


@pytest.fixture
def notes(caplog, monkeypatch):
    log = logging.getLogger("wmocc")
    monkeypatch.setattr(log, "propagate", True)
    monkeypatch.setattr(log, "handlers", [])
    caplog.set_level(logging.INFO, "wmocc")
    return caplog


@pytest.fixture(params=["csv", "arrow"])
def either_parser(request, monkeypatch):
    """Small text tables as they are read, and as they would be if they were long."""
    if request.param == "arrow":
        monkeypatch.setattr("wmocc.io.formats.delimited_cells._SMALL", 0)
