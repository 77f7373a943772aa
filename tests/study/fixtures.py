"""Fixtures that the study's tests and the cluster's share."""

import psutil
import pytest

from tests.support.studies import kill, loopback_only


@pytest.fixture(scope="module", autouse=True)
def private_network():
    with loopback_only():
        yield


@pytest.fixture
def tidy():
    """End whatever a failed test started and left running."""
    before = set(psutil.Process().children(recursive=True))
    yield
    kill(set(psutil.Process().children(recursive=True)) - before)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    from wmocc.io.formats.parquet import write_parquet
    from wmocc.synthesis import simulate

    path = tmp_path_factory.mktemp("data") / "wafers.parquet"
    write_parquet(simulate(300), path)
    return path
