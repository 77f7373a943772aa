"""Waiting for what another process does."""

import time

PATIENCE = 600  # seconds, for a busy machine


def wait_for(condition, process=None, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found
