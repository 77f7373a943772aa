"""The system's Chromium, so that Playwright need fetch none."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def started():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
