"""What tests share with each other and with the benchmarks. It imports neither."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
