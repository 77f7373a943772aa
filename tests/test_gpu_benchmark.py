"""A GPU is seldom at hand, so its benchmark must not wait for one to show that it is broken."""

import subprocess
import sys

from tests.support import ROOT


def test_its_trials_run_on_whatever_device_there_is():
    program = "from benchmarks.gpu import trial\n"
    program += "for way in ('stock', 'auto'): print(trial(None, 'conv', way, 8)[2])"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    stock, ours = map(float, printed.split())
    assert min(stock, ours) > 0.65  # flagging every wafer scores 0.634
