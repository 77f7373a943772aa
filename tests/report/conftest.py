import numpy as np
import pytest


@pytest.fixture
def visit(page, tmp_path):
    """Write a page and open it. It must raise no error and ask for no other file."""
    path, problems = tmp_path / "page.html", []
    page.on("pageerror", problems.append)
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r))

    def visit(write, **arguments):
        write(path, **arguments)
        page.goto(path.as_uri())
        return page

    yield visit
    assert not problems


@pytest.fixture(scope="session")
def scores(wafers):
    """Made-up scores that are mostly right about `wafers` at a threshold of 0.5."""
    return np.exp(np.random.default_rng(0).normal(-2.5, 1, len(wafers)) + 3.5 * wafers.is_defective)
