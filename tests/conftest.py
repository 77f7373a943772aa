import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import chromium

# Threads that spin while they wait make tiny models crawl on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("WMOCC_TEST_DATA"):
        pytest.skip("WMOCC_TEST_DATA does not name a folder of real wafer maps")
    return Path(os.environ["WMOCC_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def wafers():
    from wmocc.synthesis import simulate

    return simulate(1500)


@pytest.fixture(scope="session")
def detector(wafers):
    from wmocc import Detector

    return Detector(steps=100).fit(wafers)


@pytest.fixture(scope="session")
def detector_folder(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "detector"
    detector.save(folder)
    return folder


@pytest.fixture(scope="session")
def browser():
    with chromium.started() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    yield page
    page.close()
